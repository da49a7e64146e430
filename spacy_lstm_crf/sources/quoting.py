"""Cutting the lines of a CSV file into records, so that a stray quote harms only its own line."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .chunks import Broken
from .limits import MAX_RECORD_LINES, MAX_ROW_CHARS


def csv_reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    return csv.reader(lines, delimiter=delimiter, **dialect)


class Records:
    """Iterate over each record's lines and its cells, which are `None` if its quotes are wrong.

    `blocks` are lists of lines with their endings. `are_apart` says that lines which quotes have
    joined are really a row each.
    """

    def __init__(
        self,
        blocks: Iterable[list[Any]],
        delimiter: str,
        *,
        skip_spaces: bool,
        are_apart: Callable[[list[str]], bool],
    ) -> None:
        self.waiting: deque[str | Broken] = deque()  # what is left of the last block
        self._blocks = iter(blocks)
        self._are_apart = are_apart
        lines = iter(self._next_line, None)
        self._reader = csv_reader(lines, delimiter, strict=True, skipinitialspace=skip_spaces)
        self._taken: list[Any] = []
        self._n_chars = 0
        # The lines that a stray quote swallowed are read again, each alone. Were each free to
        # swallow the rest in its turn, the time would grow with their square.
        self._n_alone = 0

    def __iter__(self) -> Iterator[tuple[list[Any], list[str] | None]]:
        while self._fill():
            self._taken, self._n_chars = [], 0
            try:
                cells = next(self._reader)
            except csv.Error:
                cells = None
            self._n_alone = max(0, self._n_alone - 1)
            if len(self._taken) > 1 and (cells is None or self._are_apart(self._taken)):
                self.waiting.extendleft(reversed(self._taken[1:]))
                self._n_alone = len(self._taken) - 2
                self._taken, cells = self._taken[:1], None
            yield self._taken, cells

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
