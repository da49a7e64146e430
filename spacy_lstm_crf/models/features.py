"""From words' texts to the encoder's inputs. Nothing of a token is used but its text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import NAMES, ORTH
from spacy.lang.lex_attrs import word_shape
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..nn.inputs import Words
from ..nn.settings import EncoderSettings
from .compact_vectors import CompactVectors
from .vectors import centred_vectors

# A longer word is known by its two ends.
MAX_WORD_LENGTH = 40

_WINDOW_STEP = 0x5851F42D4C957F2D
_DIGIT = re.compile(r"\d")
_ASCII_CLASSES = bytes.maketrans(
    (ascii_lowercase + ascii_uppercase + digits).encode(), b"x" * 26 + b"X" * 26 + b"0" * 10
)


def shared_vocab(docs: Sequence[Doc]) -> Vocab:
    """A vocab that knows all the docs' words. Docs that were unpickled each bring their own."""
    vocab = docs[0].vocab
    for doc in docs:
        if doc.vocab is not vocab:
            for token in doc:
                vocab.strings.add(token.text)
    return vocab


class WordReader(NamedTuple):
    """Describes words as one encoder needs them."""

    settings: EncoderSettings
    vector_mean: ndarray
    vector_attr: int  # the attribute of a word that its vector is filed under
    compact_vectors: CompactVectors | None = None  # in place of the vocab's

    def describe(self, vocab: Vocab, orths: ndarray) -> Words:
        """The words whose texts have the hashes `orths` in `vocab`."""
        strings: Any = vocab.strings
        texts: list[str] = list(map(strings.__getitem__, orths.view("uint64").tolist()))
        if self.settings.normalize_unicode:
            texts = _composed(texts)
        zeroed = _zeroed(texts)
        vector_texts = texts
        if self.vector_attr != ORTH:
            name = NAMES[self.vector_attr].lower() + "_"
            vector_texts = [getattr(vocab[text], name, text) for text in texts]
        if self.compact_vectors:
            vectors = self.compact_vectors.look_up(vector_texts, zeroed)
        else:
            vectors = centred_vectors(vocab, vector_texts, zeroed, self.vector_mean)
        return Words(
            keys=self._keys(zeroed),
            lowers=_hashes(map(str.lower, texts)),
            shapes=_hashes(map(shape_of, texts)),
            chars=numpy.frombuffer("".join(zeroed).encode("utf-32-le"), "<u4").astype("int64"),
            char_lengths=numpy.fromiter(map(len, zeroed), "int64", len(zeroed)),
            vectors=vectors,
        )

    def count_keys(self, by_text: Mapping[str, int]) -> dict[int, int]:
        """How often each of `Words.keys` occurs, given how often each text does."""
        texts = _composed(by_text) if self.settings.normalize_unicode else by_text
        counts: Counter[int] = Counter()
        for key, count in zip(self._keys(_zeroed(texts)).tolist(), by_text.values(), strict=True):
            counts[key] += count
        return dict(counts)

    def _keys(self, zeroed: list[str]) -> ndarray:
        return _hashes(zeroed if self.settings.cased_words else map(str.lower, zeroed))


def _composed(texts: Iterable[str]) -> list[str]:
    return [unicodedata.normalize("NFC", text) for text in texts]


def _zeroed(texts: Iterable[str]) -> list[str]:
    """Each text with 0 for its digits, and without its middle if it is very long."""
    half = MAX_WORD_LENGTH // 2
    short = [t if len(t) <= MAX_WORD_LENGTH else t[:half] + t[-half:] for t in texts]
    return [text if text.isalpha() else _DIGIT.sub("0", text) for text in short]


def _hashes(texts: Iterable[str]) -> ndarray:
    return numpy.fromiter(map(get_string_id, texts), "uint64").view("int64")


def shape_of(text: str) -> str:
    """spaCy's `word_shape`, which is slow, and the same for many short words."""
    if text.isascii() and len(text) <= MAX_WORD_LENGTH:
        return _ascii_shape(text.encode().translate(_ASCII_CLASSES))
    return word_shape(text)


@lru_cache(maxsize=10_000)
def _ascii_shape(classes: bytes) -> str:
    return word_shape(classes.decode())


def mention_keys(lowers: ndarray, windows: ndarray) -> ndarray:
    """A key for each token, shared by the same lower-cased word in the same window."""
    # The step is large because spaCy gives some words, such as "mark", small consecutive ids.
    offsets = numpy.arange(len(windows) - 1) * _WINDOW_STEP
    return lowers + offsets.repeat(windows[1:] - windows[:-1])
