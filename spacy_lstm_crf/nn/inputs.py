"""What the encoder reads. Everything is a host array."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy
from numpy import ndarray


@dataclass
class Words:
    """Distinct words, with what can be known of each from its spelling."""

    keys: ndarray  # (words,) hash of the word as the embedding table knows it
    lowers: ndarray  # (words,) hash of the lower-cased word, by which its mentions are found
    shapes: ndarray  # (words,) hash of the word's shape
    chars: ndarray  # (characters,) code points, word after word
    char_lengths: ndarray  # (words,)
    vectors: ndarray  # (words, vector width) centred static vectors; zeros where there is none
    counts: ndarray | None = None  # (words,) how often each key is in the training data, if known
    is_rare: ndarray | None = None  # (words,) whether training has met the key in one text only


@dataclass
class Text:
    """Tokens, in segments that the BiLSTM reads one by one."""

    words: Words
    word_ids: ndarray  # (tokens,) index into `words`
    segment_lengths: ndarray  # (segments,)
    mentions: ndarray  # (tokens,) the same number for the same word in the same window


class KeyIndex(NamedTuple):
    """Sorted int64 keys, and the row of each in an embedding table."""

    keys: ndarray
    rows: ndarray

    def find(self, keys: ndarray) -> ndarray:
        """The row of each key, or 0 for an unknown one."""
        if not len(self.keys):
            return numpy.zeros(len(keys), "int64")
        places = numpy.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return self.rows[places] * (self.keys[places] == keys)


def final_states(lengths: ndarray) -> ndarray:
    """Each sequence's last forward and backward state, among (positions * 2) states."""
    ends = lengths.cumsum()
    return numpy.stack([2 * (ends - 1), 2 * (ends - lengths) + 1], axis=1).ravel()
