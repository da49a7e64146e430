"""What the encoder reads. Everything is a host array."""

from dataclasses import dataclass

from numpy import ndarray


@dataclass
class Words:
    """Distinct words, with what can be known of each from its spelling."""

    keys: ndarray  # (words,) hash of the lower-cased word with its digits zeroed
    shapes: ndarray  # (words,) hash of the word's shape
    chars: ndarray  # (characters,) code points, word after word
    char_lengths: ndarray  # (words,)
    vectors: ndarray  # (words, vector width) centred static vectors; zeros where there is none


@dataclass
class Text:
    """Tokens, in segments that the BiLSTM reads one by one."""

    words: Words
    word_ids: ndarray  # (tokens,) index into `words`
    segment_lengths: ndarray  # (segments,)
    mentions: ndarray  # (tokens,) the same number for the same word in the same window
