"""Splitting the lines of a file of tokens into cells, where a quote may be a token."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from ...sources.csv_tables import Cells

Item = TypeVar("Item")

SAMPLE_LINES = 2000  # A file's format is recognised from this many lines.
_MAX_LINES_IN_ROW = 100
_SPACES = re.compile(r"[ \t]+")  # Other kinds of space belong to the cell.
_SPREADSHEET_QUOTES = re.compile(r'(?:^|\t)"(?:O|""|,)"(?:\t|$)')


def split_lines(lines: list[str], separator: str) -> dict[int, Cells]:
    """The cells of each row, by the number of its first line. A blank row has no cells.

    Quotes are read as in CSV, except between spaces, and between tabs unless a spreadsheet wrote
    the file. A line whose quotes are not valid CSV is split as if they were ordinary characters.
    """
    has_quoting = separator not in " \t" or (
        separator == "\t"
        and any('"' in line and _SPREADSHEET_QUOTES.search(line) for line in lines)
    )

    @cache  # Most lines recur, and so share their cells.
    def split_plainly(line: str) -> Cells:
        lacks_tabs = separator == "\t" and "\t" not in line
        if separator == " " or lacks_tabs:
            return split_at_spaces(line)
        return _stripped(line.split(separator))

    rows = {}
    index = 0
    while index < len(lines):
        line = lines[index]
        cells, n_lines = split_plainly(line), 1
        # In `1,",O` the quote is the token, and must not swallow the rows up to the next one.
        if has_quoting and '"' in line and not (line.count('"') == 1 and '"' in cells[:-1]):
            following = (each + "\n" for each in lines[index : index + _MAX_LINES_IN_ROW])
            reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=True)
            with suppress(csv.Error):
                cells, n_lines = _stripped(next(reader)), reader.line_num
        rows[index + 1] = cells
        index += n_lines
    return rows


def split_at_spaces(line: str) -> Cells:
    """The cells between runs of spaces and tabs."""
    return tuple(_SPACES.split(line.strip(" \t"))) if line.strip() else ()


def most(items: Iterable[Item], test: Callable[[Item], object]) -> bool:
    """Whether over half of the items pass `test`."""
    counts = Counter(items)
    return 2 * sum(number for item, number in counts.items() if test(item)) > counts.total()


def _stripped(cells: list[str]) -> Cells:
    stripped = tuple(cell.strip() for cell in cells)
    return stripped if any(stripped) else ()
