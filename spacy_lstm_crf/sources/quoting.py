"""Splitting the lines of a CSV file into records, so that a stray quote harms only its own line."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .limits import MAX_ROW_CHARS

MAX_RECORD_LINES = 100_000

_BAD_QUOTE = "a quote is not closed, or has text after it: double each quote in a cell"


class Broken(NamedTuple):
    """A record that could not be read, and why."""

    raw: str
    cause: str


class RecordSplitter:
    """Iterate over the number of each record's first line, and its cells or else `Broken`.

    `blocks` are lists of lines with their endings. `width` is the header's, or 0 if there is none.
    """

    def __init__(
        self,
        blocks: Iterable[Sequence[str | Broken]],
        separator: str,
        width: int,
        skip_spaces: bool,
        has_quote_tokens: bool,
    ) -> None:
        self.waiting: deque[str | Broken] = deque()  # What is left of the last block.
        self._blocks = iter(blocks)
        self._separator, self._width, self._has_quote_tokens = separator, width, has_quote_tokens
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
        lines = iter(self._next_line, None)
        self._reader = csv.reader(
            lines, delimiter=separator, strict=True, skipinitialspace=skip_spaces
        )
        self._taken: list[Any] = []
        self._n_chars = 0
        # The lines that a stray quote swallowed are read again, each alone. If each could swallow
        # the rest in its turn, the time would be quadratic.
        self._n_alone = 0

    def __iter__(self) -> Iterator[tuple[int, list[str] | Broken]]:
        number = 1
        while self._fill():
            self._taken, self._n_chars = [], 0
            try:
                cells = next(self._reader)
            except csv.Error:
                cells = None
            self._n_alone = max(0, self._n_alone - 1)
            if len(self._taken) > 1 and (cells is None or self._are_separate_rows(self._taken)):
                self.waiting.extendleft(reversed(self._taken[1:]))
                self._n_alone = len(self._taken) - 2
                self._taken, cells = self._taken[:1], None
            yield number, self._without_quoting(self._taken[0]) if cells is None else cells
            number += len(self._taken)

    def _are_separate_rows(self, lines: list[str]) -> bool:
        """Whether lines that quotes have joined into one record are really a row each."""
        first = lines[0].split(self._separator)
        is_lone_quote = lines[0].count('"') == 1 and '"' in map(str.strip, first[:-1])
        if self._has_quote_tokens and is_lone_quote:
            return True
        n_tabs = (self._width or len(first)) - 1 if self._separator == "\t" else 0
        return n_tabs > 0 and all(line.count("\t") == n_tabs for line in lines if line.strip())

    def _without_quoting(self, line: str | Broken) -> list[str] | Broken:
        """Most programs write TSV with no quoting, so there a line with all its cells is sound."""
        if isinstance(line, Broken):
            return line
        raw = line.rstrip("\r\n")
        is_whole = self._separator == "\t" and raw.count("\t") == self._width - 1
        return raw.split("\t") if is_whole else Broken(raw, _BAD_QUOTE)

    def _fill(self) -> bool:
        while not self.waiting and (block := next(self._blocks, None)) is not None:
            self.waiting.extend(block)
        return bool(self.waiting)

    def _next_line(self) -> str:
        too_long = len(self._taken) >= MAX_RECORD_LINES or self._n_chars > MAX_ROW_CHARS
        if (self._taken and self._n_alone) or too_long or not self._fill():
            raise csv.Error
        line = self.waiting.popleft()
        self._taken.append(line)
        if isinstance(line, Broken):
            raise csv.Error
        self._n_chars += len(line)
        return line
