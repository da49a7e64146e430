"""Rows that are not like the rest: comments, tokens with the separator inside, broken lines."""

import re

from ...sources.tables import Row
from ..problems import count, quote
from ..records import Reading
from ..tags import OUTSIDE, split_tag
from .cells import is_labelled_tag, is_tag
from .layout import Layout

METADATA = re.compile(r"#\s*[\w. ]{1,40} = ")
_REMARK = re.compile(r"#+ ")


class Fitter:
    """Fits each row to the layout, or says why it does not."""

    def __init__(self, layout: Layout, separator: str, has_header: bool, reading: Reading):
        self._layout, self._separator, self._reading = layout, separator, reading
        self._tags = layout.columns[layout.tag]
        self._pads = has_header and separator != " "
        self._width = len(layout.columns)
        self.joined = 0

    def is_comment(self, row: Row, line: str, *, in_sentence: bool) -> bool:
        """A line that opens with `#` is a token if it has a tag in the tag's place."""
        if not line.startswith("#"):
            return False
        if METADATA.match(line) or (_REMARK.match(row[0]) and not self._has_tag(row)):
            return True
        if self._layout.word != 0:  # then the mark is in an id, as in #12, or opens a comment
            return row[0] == "#" or len(row) != self._width or not self._has_tag(row)
        if len(row) == self._width:
            is_bare = row[0] != "#" and not self._tags.has_prefixed_tags
            # Between tabs, a missing or mistyped tag is a token's, but `#source<tab>URL` is not.
            is_token = self._separator != " " and (in_sentence or not row[self._layout.tag])
            if is_token or is_bare or self._has_tag(row):
                return False
        elif row[0] != "#" and (row[-1] == "O" or is_labelled_tag(row[-1])):
            return False
        # Inside a sentence, a lone word is a hashtag that has lost its tag.
        return not in_sentence or line[1:2] in ("", " ", "\t", "#") or len(line.split()) > 2

    def fit(self, row: Row, line: str, number: int) -> Row:
        extra = len(row) - self._width
        if extra == 0 or (extra > 0 and not any(row[self._width :])):
            return row
        fitted = self._lengthen(row, line) if extra < 0 else self._shorten(row, number)
        if fitted is None:
            raise self._reading.error(
                number,
                f"{quote(line)} has {count(len(row), 'column')} where other lines have "
                f"{self._width}. Mend the line, or pass --separator if that was guessed wrongly.",
            )
        return fitted

    def _lengthen(self, row: Row, line: str) -> Row | None:
        if self._pads or (self._layout.word < len(row) and self._has_tag(row)):
            return row + ("",) * (self._width - len(row))
        lacks_word = self._layout.word == 0 and len(row) + 1 == self._width and line[0] in " \t"
        return ("", *row) if lacks_word and is_tag(row[self._layout.tag - 1]) else None

    def _shorten(self, row: Row, number: int) -> Row | None:
        word = self._layout.word
        if self._separator != " " and row[word] and self._has_tag(row):
            cause = f"{quote(row[self._width :])} is beyond the last column"
            self._reading.report(number, "extra cells", cause, "left that out")
            return row
        end = word + len(row) - self._width + 1
        joined = (*row[:word], self._separator.join(row[word:end]), *row[end:])
        two_rows = any(map(is_labelled_tag, row[word + 1 : end])) or "O" in row[word + 1 : end - 1]
        if self._separator == "\t" or two_rows or not self._has_tag(joined):
            return None
        self.joined += 1
        return joined

    def _has_tag(self, row: Row) -> bool:
        if self._layout.tag >= len(row):
            return False
        cell = row[self._layout.tag]
        if cell in OUTSIDE or cell in self._tags.counts:
            return True
        return split_tag(cell) is not None and (len(cell) > 1 or not self._tags.prefixed)
