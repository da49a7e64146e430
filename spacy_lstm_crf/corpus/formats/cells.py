"""Lines into rows of cells, for column files and spreadsheets alike."""

import re
import sys
from collections.abc import Iterable

from ...sources.tables import Row, Table, split_at_spaces, split_rows
from ..tags import OUTSIDE, split_tag

CONTINUED: Row = ("\n",)  # stands for the further lines of a quoted cell
SAMPLE_LINES = 2000
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def is_tag(cell: str) -> bool:
    """Whether a cell is a tag by its look alone."""
    return cell in OUTSIDE[:2] or split_tag(cell) is not None


def is_labelled_tag(cell: str) -> bool:
    """Whether it is one like `B-PER`, which no word is likely to be."""
    return cell[:2] in ("B-", "I-", "S-", "L-") and is_tag(cell)


def rows_by_line(lines: list[str], separator: str) -> list[Row]:
    """One row for each line of a file of tokens. The row of a blank line is empty."""
    if separator in ",;|":
        table = [CONTINUED] * len(lines)
        dialect = Table(separator, is_spaced=True)
        for number, row in split_rows(lines, dialect, has_quote_tokens=True):
            table[number - 1] = _stripped(row) if any(map(str.strip, row)) else ()
        return table
    rows = {}
    for line in set(lines):
        has_tabs = separator == "\t" and ("\t" in line or line.startswith(("#", '"#')))
        rows[line] = _stripped(line.split("\t")) if has_tabs else split_at_spaces(line)
    if separator == "\t" and _has_spreadsheet_quotes(set(rows.values())):
        rows = {line: tuple(map(_unquote, row)) for line, row in rows.items()}
    return [rows[line] if any(rows[line]) else () for line in lines]


def _stripped(cells: Iterable[str]) -> Row:
    return tuple(sys.intern(cell.strip()) for cell in cells)


def _has_spreadsheet_quotes(rows: set[Row]) -> bool:
    """In most tab-separated files a quote is a token; a spreadsheet writes it as four."""
    cells = {cell for row in rows if len(row) > 1 for cell in row if cell.startswith('"')}
    return all(map(_QUOTED.fullmatch, cells)) and any(
        cell in ('"O"', '"_"') or '""' in cell[1:-1] for cell in cells
    )


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def rows_of(lines: list[str], pattern: str) -> list[Row]:
    """Cells for a format that has tabs, in a file that may have been saved with something else.

    `pattern` matches the start of a typical line, and its first group is the separator.
    """
    matches = filter(None, map(re.compile(pattern).match, lines))
    separator = next((match[1] for match in matches), "\t")
    return [() if row is CONTINUED else row for row in rows_by_line(lines, separator)]
