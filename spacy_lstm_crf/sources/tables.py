"""The one table reader: finding a table's separator and header, and splitting its rows.

Raw text, annotation and term lists all use it. They differ only in how they recognise a header.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from .messages import FileError
from .quoting import Broken, RecordSplitter

Row = tuple[str, ...]
RowTest = Callable[[Row], bool]

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " ", "bar": "|"}
SEPARATOR_NAMES = {separator: name for name, separator in SEPARATORS.items()}
CSV_SEPARATORS = ",;\t|"
MAX_HEADER_ROW = 50
# Bars also join several values in one cell, and splitting at spaces splits at tabs too. So these
# two separators have to win clearly.
_WEIGHTS = {"|": 0.5, " ": 0.8}
_SPACES = re.compile(r"[ \t]+")  # Other kinds of space belong to the cell.
# A column's name has a letter and a few words, and does not end like a sentence or a caption.
_COLUMN_NAME = re.compile(r"(?=.*[^\W\d])(\S+ ){0,3}\S*[^\s.!?:]")


@dataclass(frozen=True)
class Table:
    """How a table is written. If it has no header, `columns` is empty and `header_line` is 0."""

    separator: str = ","
    columns: Row = ()
    header_line: int = 0
    is_spaced: bool = False  # A space follows each separator, as in files typed by hand.

    def is_body(self, line: int, cells: Sequence[str]) -> bool:
        """Whether a row is data: not a title, an empty row, or the header of a joined file."""
        if line <= self.header_line or not any(map(str.strip, cells)):
            return False
        may_be_header = len(cells) == len(self.columns) > 1 and self.columns[-1] in cells[-1]
        return not (may_be_header and _unique_names(cells) == self.columns)

    def fields(self, cells: Sequence[str]) -> dict[str, str]:
        """A row's cells by their columns' names. Raises `ValueError` if there are too many."""
        if any(cells[len(self.columns) :]):
            raise ValueError(
                f"{len(cells)} cells under {len(self.columns)} columns: "
                f"put quotes around a text that has {self.separator!r} in it"
            )
        padded = [*cells, *[""] * (len(self.columns) - len(cells))]
        # Spreadsheets save unused columns with no name and no values. pandas' index has no name.
        return {
            name or f"column_{number}": cell
            for number, (name, cell) in enumerate(zip(self.columns, padded, strict=False), 1)
            if name or cell
        }


def find_table(
    head: Sequence[str], separators: Iterable[str], is_header: RowTest, is_data: RowTest | None
) -> Table:
    """Choose among `separators` and find the header, from a file's first lines.

    If `is_data` can recognise the table's rows, the separator that yields most of them wins.
    Otherwise the separator is the one that yields a row for which `is_header` is true, and failing
    that, the one that splits most lines. Of equals, the first in `separators` wins.
    """
    ranked = []
    first, *others = separators
    for separator in [first, *(one for one in others if any(one in line for line in head))]:
        rows = [pair for pair in split_rows(head, Table(separator)) if any(map(str.strip, pair[1]))]
        table = _with_header(rows[:MAX_HEADER_ROW], separator, is_header, is_data)
        is_spaced = table.is_spaced or (not table.columns and bool(rows) and _is_spaced(rows[0][1]))
        table = Table(separator, table.columns, table.header_line, is_spaced)
        body = [tuple(map(_bare, row)) for _, row in rows if not row[0].startswith("# ")]
        split = [row for row in body if len(row) > 1]
        share = (len(split) + sum(map(is_data or any, split))) / max(1, 2 * len(body))
        score = share * _WEIGHTS.get(separator, 1)
        width = len(table.columns)
        by_header = width > 0, width > 1 and share > 0.5, -table.header_line, width
        rank = (score, *by_header) if is_data else (*by_header, 0 if width else score)
        ranked.append((rank, table))
    return max(ranked, key=lambda pair: pair[0])[1]


def find_header(rows: Sequence[Row], is_header: RowTest, is_data: RowTest | None) -> int | None:
    """The index of the header among `rows`, or `None`. The rows above a header are a title."""
    above_data = list(takewhile(lambda row: not (is_data and is_data(row)), rows[:MAX_HEADER_ROW]))
    for index, row in enumerate(above_data):
        if not (any(row) and is_header(row)):
            continue
        if not is_data and _continues_table(row, above_data[:index]):
            return None
        # A title such as "Words and tags" can pass for a header, but then the real one follows.
        below = above_data[index + 1 : None if is_data else index + 3]
        rivals = [one for one in below if one != row and are_names(one) and is_header(one)]
        if is_data:
            is_title = any(len(one) != len(row) or _filled(one) >= _filled(row) for one in rivals)
        else:
            is_title = any(_filled(one) > _filled(row) for one in rivals)
        if not is_title:
            return index
    return None


def is_plausible(table: Table, head: Sequence[str]) -> bool:
    """Whether a file that is not named as a table surely is one, and not prose with commas."""
    if len(table.columns) < 2:
        return False
    header = head[table.header_line - 1].strip()
    rows = [row for line, row in split_rows(head, table) if table.is_body(line, row)]
    if not rows:
        return table.header_line == 1 and " " not in header
    # Prose has a space after each comma. Rows typed that way show by a column of numbers.
    if table.separator in ",;" and f"{table.separator} " in header and '"' not in header:
        has_numbers = any(all(map(str.isdigit, cells)) for cells in zip(*rows, strict=False))
        if not (has_numbers and are_names(table.columns)):
            return False
    return 2 * sum(len(row) == len(table.columns) for row in rows) >= len(rows)


def split_rows(
    lines: Sequence[str], table: Table, *, has_quote_tokens: bool = False
) -> Iterator[tuple[int, Row]]:
    """Yield each row of a file that is in memory, with the number of its first line.

    A line whose quotes are not CSV's is split as a script would have joined it. With
    `has_quote_tokens`, a cell that is only a quote is a token, and opens no quoted cell.
    """
    if table.separator == " ":
        yield from enumerate(map(split_at_spaces, lines), 1)
        return
    block = [line.rstrip("\r\n") + "\n" for line in lines]
    for number, record in split_records([block], table, has_quote_tokens=has_quote_tokens):
        cells = record.raw.split(table.separator) if isinstance(record, Broken) else record
        yield number, tuple(cells)


def split_records(
    blocks: Iterable[Sequence[str | Broken]], table: Table, *, has_quote_tokens: bool = False
) -> RecordSplitter:
    """The records in a stream of blocks of lines."""
    return RecordSplitter(
        blocks, table.separator, len(table.columns), table.is_spaced, has_quote_tokens
    )


def read_table(lines: Sequence[str], table: Table, name: str) -> list[tuple[int, dict[str, str]]]:
    """Each row of the file `name` as a record, with its line. Raises `FileError` at a bad one."""
    records = []
    for line, row in split_rows(lines, table):
        if table.is_body(line, row):
            try:
                records.append((line, table.fields(row)))
            except ValueError as error:
                raise FileError(name, line, f"there are {error}.") from None
    return records


def split_at_spaces(line: str) -> Row:
    return tuple(map(sys.intern, _SPACES.split(line.strip(" \t\r\n")))) if line.strip() else ()


def are_names(cells: Iterable[str]) -> bool:
    """Whether each cell that is not empty could be the name of a column."""
    return all(_COLUMN_NAME.fullmatch(cell.strip()[:200]) for cell in cells if cell.strip())


def _with_header(
    rows: list[tuple[int, Row]], separator: str, is_header: RowTest, is_data: RowTest | None
) -> Table:
    by_line = {line: tuple(map(_bare, row)) for line, row in rows}
    lines = sorted({*by_line, *(line - 1 for line in by_line)})  # Gaps are kept as empty rows.
    index = find_header([by_line.get(line, ()) for line in lines], is_header, is_data)
    if index is None:
        return Table(separator)
    line = lines[index]
    return Table(separator, _unique_names(by_line[line]), line, _is_spaced(dict(rows)[line]))


def _continues_table(row: Row, above: Sequence[Row]) -> bool:
    """Whether a row that passes for a header is data, in a table that began above it."""
    adjoining = list(takewhile(any, reversed(above)))
    if len(row) == 1:
        return len(adjoining) > 2 or any(one[0].isidentifier() for one in adjoining)
    least = max(2, _filled(row) - 1)  # pandas leaves its index unnamed.
    full = [one for one in above if len(one) == len(row) and _filled(one) >= least]
    has_numbers = any(map(str.isdigit, row))
    # A row with a gap after its first cell groups the columns of a header with two rows.
    headers = [one for one in full if one in adjoining and _filled(one[1:]) >= _filled(row[1:])]
    return bool(full) and (has_numbers or any(map(are_names, headers)))


def _unique_names(cells: Iterable[str]) -> Row:
    """Give each column a name of its own: the second `note` is `note_2`."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(_bare, cells):
        seen[name] += 1
        names.append(f"{name}_{seen[name]}" if name and seen[name] > 1 else name)
    return tuple(names)


def _bare(cell: str) -> str:
    """A cell without padding, or the quotes that were read as text because they follow a space."""
    return cell.lstrip("\ufeff").strip().strip('"')


def _is_spaced(row: Row) -> bool:
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _filled(row: Row) -> int:
    return sum(map(bool, row))
