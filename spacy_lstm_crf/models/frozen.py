"""Prediction on the CPU: what the modules in `nn/` compute, with weights packed for the kernels.

Nothing here uses PyTorch, which a server need not have, and whose threads do not survive a fork.
"""

from collections.abc import Iterator

import numpy
from numpy import ndarray
from spacy.vocab import Vocab

from ..crf.transitions import Transitions
from ..kernels.context import apply_context
from ..kernels.coupled import run_coupled
from ..kernels.lstm import run_forward, sort_sequences
from ..kernels.matmul import Affine, aligned_empty, make_scratch, pack
from ..kernels.unique import add_keys, empty_slots, find_keys, number_keys
from ..nn.inputs import Words, final_states
from .cuts import CutText, chunks
from .features import WordReader, mention_keys
from .vectors import vectors_state
from .weights import Arrays
from .word_table import WordTable

_NOT_SAVED = numpy.empty((0, 0, 0), "float32")
# With more tokens than this, their states fall out of the CPU's cache between the layers.
_STATES_AT_ONCE = 2048


def _within(arrays: Arrays, module: str) -> Arrays:
    """One module's weights, by its own names for them."""
    prefix = module + "."
    return {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}


class _Recurrence:
    def __init__(self, lstm: Arrays, int8: bool) -> None:
        self.width = lstm["recurrent"].shape[1]
        self.is_coupled = (
            lstm["recurrent"].shape[2] == 3 * self.width and not lstm["peepholes"].size
        )
        self.recurrent = [pack(each, int8=int8 and self.is_coupled) for each in lstm["recurrent"]]
        self.peepholes = [] if self.is_coupled else list(map(pack, lstm["peepholes"]))

    def __call__(self, table: ndarray, rows: ndarray, lengths: ndarray) -> ndarray:
        table = numpy.ascontiguousarray(table).reshape(len(table), 2, -1)
        states = aligned_empty((len(rows), 2, self.width), numpy.float32)
        sequences = sort_sequences(lengths)
        if self.is_coupled:
            run_coupled(table, rows, sequences, self.recurrent, states)
        else:
            scratch = make_scratch(self.recurrent[0])
            for direction, weights in enumerate(zip(self.recurrent, self.peepholes, strict=True)):
                run_forward(
                    table, rows, sequences, direction, *weights, states, _NOT_SAVED, scratch
                )
        return states.reshape(len(rows), -1)


def _affine(layer: Arrays, int8: bool = False) -> Affine:
    return Affine(layer["weight"], layer["bias"], int8=int8)


class _Embedding:
    """A table whose keys are found by hashing, which is quicker than `KeyIndex`'s search."""

    def __init__(self, table: Arrays) -> None:
        keys, rows = table["_extra_state"]
        self.weight, self._n_keys = table["weight"], len(keys)
        self._slots = empty_slots(len(keys))
        add_keys(self._slots, numpy.array(keys), 0)
        self._rows = numpy.append(rows, 0)  # Unknown keys are numbered past the end, and get row 0.

    def find(self, keys: ndarray) -> ndarray:
        return self._rows.take(find_keys(self._slots, keys, self._n_keys)[0], mode="clip")


class _Chars:
    def __init__(self, chars: Arrays, int8: bool) -> None:
        self.embedding = _Embedding(_within(chars, "embed"))
        self.table = numpy.ascontiguousarray(_affine(_within(chars, "lstm"))(self.embedding.weight))
        self.recur = _Recurrence(_within(chars, "lstm"), int8)

    def __call__(self, words: Words) -> ndarray:
        states = self.recur(self.table, self.embedding.find(words.chars), words.char_lengths)
        finals = states.reshape(2 * len(states), -1)[final_states(words.char_lengths)]
        return finals.reshape(len(words.keys), -1)


class _Context:
    def __init__(self, context: Arrays, int8: bool) -> None:
        weight, bias = context["weight"], context["bias"]
        self.own = Affine(weight[:, : len(bias)], bias, int8=int8)
        offered = weight[:, len(bias) :]
        self.offered = Affine(offered, int8=int8) if offered.size else None
        self.is_rough = int8

    def __call__(self, states: ndarray, lowers: ndarray, windows: ndarray) -> ndarray:
        if self.offered:
            mentions = number_keys(mention_keys(lowers, windows))
        else:  # No token has another mention, so the second matrix is never used.
            mentions = numpy.arange(len(states))
        return apply_context(states, mentions, self.own, self.offered or self.own, self.is_rough)


class FrozenEncoder:
    """Computes what `nn.encoder.Encoder` does, but each word's pre-activations only once."""

    def __init__(self, arrays: Arrays, reader: WordReader) -> None:
        settings, words = reader.settings, _within(arrays, "words")
        self.reader, int8 = reader, settings.use_int8
        self.embeddings = [_Embedding(_within(words, name)) for name in ("embed", "shapes")]
        self.chars = _Chars(_within(words, "chars"), int8) if settings.include_chars else None
        weight, vector_weight = arrays["lstm.weight"], arrays["vector_weight"]
        if settings.tune_vectors:
            projection = words["vector_projection"]
            vector_weight = numpy.einsum("vw,wg->vg", projection, weight[: projection.shape[1]])
        if len(vector_weight):
            vector_weight = Affine(vector_weight)(words["whitening"])
        self.input = Affine(numpy.vstack([weight, vector_weight]), arrays["lstm.bias"], int8=int8)
        self.table = WordTable(self.input.width)
        self.recur = _Recurrence(_within(arrays, "lstm"), int8)
        self.context = _Context(_within(arrays, "context"), int8)
        upper = [_within(arrays, f"upper.{level}") for level in range(settings.depth - 1)]
        self.upper = [(_affine(lstm, int8), _Recurrence(lstm, int8)) for lstm in upper]

    def _preactivations(self, words: Words, out: ndarray) -> None:
        pairs = zip(self.embeddings, (words.keys, words.shapes), strict=True)
        parts = [table.weight.take(table.find(keys), axis=0) for table, keys in pairs]
        if self.chars:
            parts.append(self.chars(words))
        self.input(numpy.concatenate([*parts, words.vectors], axis=1), out)

    def __call__(self, vocab: Vocab, text: CutText) -> Iterator[ndarray]:
        """The states of the text's tokens, a few windows at a time."""

        def fill(orths: ndarray, out: ndarray) -> ndarray:
            words = self.reader.describe(vocab, orths)
            self._preactivations(words, out)
            return words.lowers

        table, rows, lowers = self.table.lookup(text.orths, vectors_state(vocab), fill)
        for windows in chunks(text.windows, _STATES_AT_ONCE):
            part, tokens = text.part(windows), slice(windows[0], windows[-1])
            lengths = part.segments[1:] - part.segments[:-1]
            states = self.recur(table, rows[tokens], lengths)
            for layer, recur in self.upper:
                states += recur(layer(states), numpy.arange(len(states)), lengths)
            yield self.context(states, lowers[tokens], part.windows)


class FrozenHead:
    """Computes what `nn.head.Head` does."""

    def __init__(self, arrays: Arrays) -> None:
        self.emit = _affine(arrays)
        stacked = arrays["transitions"].reshape(-1, *arrays["transitions"].shape[-2:])
        self.transitions = [Transitions(scores) for scores in stacked]
        self.emit_by_crf = [self.emit]
        if len(stacked) > 1:
            parts = (numpy.hsplit(arrays[name], len(stacked)) for name in ("weight", "bias"))
            self.emit_by_crf = list(map(Affine, *parts))
