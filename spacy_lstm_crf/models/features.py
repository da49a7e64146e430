"""From Docs' columns to the encoder's inputs."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy
from numpy import ndarray
from spacy.attrs import ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..nn.inputs import Words
from .vectors import centred_vectors

# A longer word is known by its two ends.
MAX_WORD_LENGTH = 40

_WINDOW_STEP = 0x5851F42D4C957F2D
_DIGIT = re.compile(r"\d")


def shared_vocab(docs: Sequence[Doc]) -> Vocab:
    """A vocab that knows all the docs' words. Docs that were unpickled each bring their own."""
    vocab = docs[0].vocab
    for doc in docs:
        if doc.vocab is not vocab:
            for token in doc:
                vocab.strings.add(token.text)
    return vocab


def _spell(vocab: Vocab, orths: Iterable[int]) -> tuple[list[str], list[str]]:
    """Each word's text, and the same with its digits zeroed."""
    strings, half = vocab.strings, MAX_WORD_LENGTH // 2
    texts = [strings[orth] for orth in orths]
    short = [t if len(t) <= MAX_WORD_LENGTH else t[:half] + t[-half:] for t in texts]
    return texts, [text if text.isalpha() else _DIGIT.sub("0", text) for text in short]


def _keys(zeroed: list[str]) -> ndarray:
    return numpy.array([get_string_id(text.lower()) for text in zeroed], "uint64").view("int64")


def describe_words(vocab: Vocab, orths: ndarray, shapes: ndarray, vector_mean: ndarray) -> Words:
    texts, zeroed = _spell(vocab, orths.view("uint64").tolist())
    return Words(
        keys=_keys(zeroed),
        shapes=shapes,
        chars=numpy.frombuffer("".join(zeroed).encode("utf-32-le"), "<u4").astype("int64"),
        char_lengths=numpy.fromiter(map(len, zeroed), "int64", len(zeroed)),
        vectors=centred_vectors(vocab, texts, zeroed, vector_mean),
    )


def count_words(docs: Sequence[Doc]) -> dict[int, int]:
    """How often each of `Words.keys` occurs."""
    by_orth = Counter(orth for doc in docs for orth in doc.to_array(ORTH).tolist())
    keys = _keys(_spell(shared_vocab(docs), by_orth)[1]).tolist()
    counts: Counter[int] = Counter()
    for key, count in zip(keys, by_orth.values(), strict=True):
        counts[key] += count
    return dict(counts)


def mention_keys(lowers: ndarray, windows: ndarray) -> ndarray:
    """A key for each token, shared by the same lower-cased word in the same window."""
    # The step is large because spaCy gives some words, such as "mark", small consecutive ids.
    offsets = numpy.arange(len(windows) - 1) * _WINDOW_STEP
    return lowers + offsets.repeat(windows[1:] - windows[:-1])
