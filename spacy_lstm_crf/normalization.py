"""Reading untidy text: normal forms of it, each with a map back to the original offsets.

Each of the three forms does what the one before it does, and more:

    compose: NFC, and a plain space for a no-break or thin one
    clean:   without invisible characters; this is what the model reads
    fold:    ASCII for other dashes, quotes, digits and full-width forms, and single whitespace;
             this is what the rules and redaction read
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate

from .writing_systems import UNUSUAL_SPACES

# Soft hyphens, zero-width characters, direction marks and the byte order mark. After an Arabic or
# Indic letter, the two zero-width joiners are part of the spelling.
INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
    r"(?<![\u0620-\u06ff\u0900-\u0dff][\u200c\u200d])"
)
# Holds the place of a character that is dropped. No valid text has half of a surrogate pair.
_GAP = "\udfff"
_UNUSUAL_SPACE = re.compile(f"[{UNUSUAL_SPACES}]")
# Everything but ASCII, the commonest letters, and the punctuation that ends a Chinese or Japanese
# clause. A colon or a question mark is folded only among other full-width forms.
_FOLDABLE = re.compile(
    r"[^\0-\x7f\xc0-\u024f\u0370-\u052f\u3041-\u30ff\u3400-\u9fff\uac00-\ud7ff，；！]"
    r"(?<![^\uff01-\uff5e][：？])"
)
# What is typed for a hyphen between digits: a raised dot, or the Japanese long vowel mark.
_DIGIT_SEPARATOR = re.compile(r"[ー・·•](?<=[0-9].)(?=[0-9])")
# The marks that start a quoted line of a mail count as whitespace.
_WHITESPACE_RUN = re.compile(rf"\s(?:(?<=\n)[> ]+|[\s{_GAP}]+)+")
_LOOKALIKES = {
    **dict.fromkeys("−˗⁃─━", "-"),
    **dict.fromkeys("‘’‛ʼ′´", "'"),
    **dict.fromkeys("“”„", '"'),
}


class Normalized:
    """A normal form of a text.

    original: The text as it was given.
    respelled: A character for each of the original's, with `_GAP` for those that are dropped.
    """

    def __init__(self, original: str, respelled: str) -> None:
        self.original, self._respelled = original, respelled
        self.text = unicodedata.normalize("NFC", respelled.replace(_GAP, ""))

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` is in the original, without dropped characters at its edges."""
        if self.text == self._respelled:
            return start, end
        ours, theirs = self._decomposed_offsets
        start, end = bisect_left(theirs, ours[start]), bisect_left(theirs, ours[end])
        return bisect_right(theirs, theirs[start]) - 1, end

    @cached_property
    def _decomposed_offsets(self) -> list[list[int]]:
        # Both forms decompose to the same length, so a place in that identifies a place in each.
        forms = self.text, self._respelled
        return [[0, *accumulate(map(_decomposed_length, form))] for form in forms]


@lru_cache(maxsize=20_000)
def _decomposed_length(char: str) -> int:
    return 0 if char == _GAP else len(unicodedata.normalize("NFD", char))


def compose(text: str) -> Normalized:
    """`text` in NFC, with plain spaces in place of no-break and thin ones."""
    return Normalized(text, text if text.isascii() else _UNUSUAL_SPACE.sub(" ", text))


def clean(text: str) -> Normalized:
    """`text` composed, and without invisible characters."""
    return Normalized(text, INVISIBLE.sub(_GAP, _UNUSUAL_SPACE.sub(" ", text)))


def visible(text: str) -> str:
    """What `clean` makes of `text`, but with its accents as they are."""
    return INVISIBLE.sub("", _UNUSUAL_SPACE.sub(" ", text))


def fold(text: str) -> Normalized:
    """`text` cleaned, with ASCII for its variants, and one character for each run of whitespace."""
    respelled = text
    if not text.isascii():
        respelled = _FOLDABLE.sub(lambda match: _fold(match[0]), INVISIBLE.sub(_GAP, text))
        respelled = _DIGIT_SEPARATOR.sub("-", respelled)
    # All whitespace but the plain space counts as unprintable, and so does a gap.
    if "  " in respelled or not respelled.isprintable():
        respelled = _WHITESPACE_RUN.sub(_collapse, respelled)
    return Normalized(text, respelled)


@lru_cache(maxsize=4096)
def _fold(char: str) -> str:
    category = unicodedata.category(char)
    if category == "Nd":
        return str(unicodedata.decimal(char))
    if category == "Pd":
        return "-"
    if category == "Zs":
        return " "
    if char in _LOOKALIKES:
        return _LOOKALIKES[char]
    compatible = unicodedata.normalize("NFKC", char)
    # A superscript or a circled number is no digit of the number beside it.
    return compatible if len(compatible) == 1 and category != "No" else char


def _collapse(run: re.Match) -> str:
    """A line break or a tab is kept, so that a pattern still stops at the end of its field."""
    kept = next((char for char in "\n\t" if char in run[0]), " ")
    return kept.ljust(len(run[0]), _GAP)
