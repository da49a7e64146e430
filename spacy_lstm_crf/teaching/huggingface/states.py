"""A transformer's hidden states for raw text, projected and kept on disk, for `pretrain`.

The target for a word is the state of its first subword. It is standardised, projected on the
principal axes, and each axis is scaled by `eigenvalue ** -0.25`, so that a few large ones do not
take up the whole loss. If the teacher is a tagger, its probabilities are a second target.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ...errors import InputError
from ...files import digest, replacing
from .loading import is_tagger, read_config, read_tokenizer, revision
from .tags import visible_words

if TYPE_CHECKING:
    from .tagger import Passage, PretrainedTagger

_MOST_AXES = 192
_AXIS_POWER = -0.25


class TeacherTargets(NamedTuple):
    """What the encoder learns to predict for one doc. Whitespace tokens have rows of zeros."""

    doc: Doc
    states: ndarray  # (tokens, axes)
    tag_probs: ndarray  # (tokens, tags), with no columns if the teacher is no tagger


def read_shard(path: Path, vocab: Vocab) -> Iterator[TeacherTargets]:
    """Yield each doc of a file that `StateWriter` wrote, with its targets."""
    with numpy.load(path) as shard:
        docs, states, tag_probs = shard["docs"].tobytes(), shard["states"], shard["tag_probs"]
    end = 0
    for doc in DocBin().from_bytes(docs).get_docs(vocab):
        start, end = end, end + len(doc)
        yield TeacherTargets(doc, states[start:end], tag_probs[start:end])


class StateWriter:
    """Has the teacher read batches of docs, and writes a shard in `folder` for each.

    A shard is named by all that it depends on, so one that an earlier run wrote is used as it is.
    The projection is fitted to the first batch.

    layer: The layer whose states are the targets, from 1. The default is at 2/3 of the depth, as
        the last layers of a language model are specialised in predicting masked words.
    """

    def __init__(
        self, name: str, folder: Path, *, layer: int | None, gpu_id: int, threads: int
    ) -> None:
        config = read_config(name)
        read_tokenizer(name)
        depth = config.num_hidden_layers
        self.layer = max(1, round(depth * 2 / 3)) if layer is None else layer
        if not 1 <= self.layer <= depth:
            raise InputError(f"--layer must be from 1 to {depth} for {name}, not {layer}.")
        self._is_tagger = is_tagger(config)
        self._name, self._folder, self._gpu_id, self._threads = name, folder, gpu_id, threads
        self._teacher_key = digest(revision(name), self.layer)
        self._first: Path | None = None

    @cached_property
    def _tagger(self) -> "PretrainedTagger":
        from .tagger import PretrainedTagger

        tags = None if self._is_tagger else ["O"]
        return PretrainedTagger(self._name, tags=tags, gpu_id=self._gpu_id, int8=True)

    def write(self, docs: Sequence[Doc]) -> Path:
        """Return the shard for `docs`, and write it first if it does not exist."""
        words = [[token.text for token in doc] for doc in docs]
        key = digest(self._first.name if self._first else self._teacher_key, words)
        path = self._folder / f"{key}.npz"
        if not path.exists():
            arrays = self._read(docs)
            with replacing(path, kind="states") as partial, partial.open("wb") as file:
                numpy.savez(file, **arrays)  # type: ignore[arg-type]
        self._first = self._first or path
        return path

    def _read(self, docs: Sequence[Doc]) -> dict[str, ndarray]:
        passages: list[Passage] = []
        places, n_tokens = [], 0
        for doc in docs:
            visible, words, breaks = visible_words(doc)
            passages += self._tagger.passages(words, breaks)
            places.append(n_tokens + visible)
            n_tokens += len(doc)
        rows = numpy.concatenate(self._tagger.states(passages, self.layer, threads=self._threads))
        states, logits = numpy.hsplit(rows, [-len(self._tagger.tags)])
        if self._first:
            with numpy.load(self._first) as first:
                mean, projection = first["mean"], first["projection"]
            arrays = {}
        else:
            mean, projection = fit_projection(states)
            arrays = {"mean": mean, "projection": projection}
        probs = numpy.exp(logits - logits.max(axis=1, keepdims=True))
        probs = probs / probs.sum(axis=1, keepdims=True) if self._is_tagger else probs[:, :0]
        for name, values in {"states": (states - mean) @ projection, "tag_probs": probs}.items():
            arrays[name] = numpy.zeros((n_tokens, values.shape[1]), "float16")
            arrays[name][numpy.concatenate(places)] = values
        saved = DocBin(attrs=["ORTH", "SENT_START"], docs=docs).to_bytes()
        return arrays | {"docs": numpy.frombuffer(saved, "uint8")}


def fit_projection(states: ndarray) -> tuple[ndarray, ndarray]:
    """The mean and the matrix that turn `states` into targets with a mean square of 1."""
    mean, deviation = states.mean(axis=0), states.std(axis=0) + 1e-6
    standard = (states - mean) / deviation
    variances, axes = numpy.linalg.eigh((standard.T @ standard / len(states)).astype("float64"))
    variances, axes = variances[::-1][:_MOST_AXES].clip(min=1e-4), axes[:, ::-1][:, :_MOST_AXES]
    scales = variances**_AXIS_POWER
    scales /= numpy.sqrt((variances * scales**2).mean())
    return mean, (axes * scales / deviation[:, None]).astype("float32")
