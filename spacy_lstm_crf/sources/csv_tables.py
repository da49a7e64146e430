"""Tables in CSV or TSV: finding the header, and splitting the rows with the `csv` module.

Raw text, annotation and term lists all use this. They differ only in how they recognise a header.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from .limits import MAX_ROW_CHARS
from .messages import FileError, count

Cells = tuple[str, ...]

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " ", "bar": "|"}
SEPARATOR_NAMES = {separator: name for name, separator in SEPARATORS.items()}
MAX_HEADER_ROW = 50
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
# A column's name has a letter and a few words, and does not end like a sentence or a caption.
_COLUMN_NAME = re.compile(r"(?=.*[^\W\d])(\S+ ){0,2}\S*[^\s.!?:]")


class BadQuoting(str):
    """The lines that a stray quote swallowed, in the place of a record's cells."""


@dataclass(frozen=True)
class Table:
    """How a table is written. If it has no header, `columns` is empty and `header_line` is 0."""

    separator: str
    columns: Cells = ()
    header_line: int = 0
    is_spaced: bool = False  # A space follows each separator, as in files typed by hand.
    is_plain_tsv: bool = False  # Each line is a row, so a quote does not have to be closed.

    def records(self, lines: Iterable[str]) -> Iterator[tuple[int, Cells | BadQuoting]]:
        """Yield the records under the header, each with the number of its first line.

        `lines` are all of the file's, with their endings. Empty rows are passed over, and so is
        the header where it recurs, as it does in files that were joined.
        """
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
        taken: list[str] = []

        def take() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        options = {"delimiter": self.separator, "skipinitialspace": self.is_spaced}
        reader = csv.reader(take(), strict=True, **options)  # type: ignore[arg-type]
        rows = (split_line(line, "\t") for line in take()) if self.is_plain_tsv else reader
        number = 1
        while True:
            try:
                record: Cells | BadQuoting = tuple(next(rows))
            except csv.Error:
                raw = "".join(taken).rstrip("\r\n")
                is_tsv_line = self.separator == "\t" and len(taken) == 1
                record = split_line(raw, "\t") if is_tsv_line else BadQuoting(raw)
            except StopIteration:
                return
            is_header = len(record) > 1 and tuple(map(_bare, record)) == self.columns
            if number > self.header_line and any(map(str.strip, record)) and not is_header:
                yield number, record
            number += len(taken)
            taken.clear()

    def fields(self, record: Cells | BadQuoting) -> dict[str, str]:
        """A record's cells by their columns' names. Raises `ValueError` if they do not fit."""
        if isinstance(record, BadQuoting):
            raise ValueError("a quote is not closed, or has text after it: double it in its cell")
        width = len(self.columns)
        if any(record[width:]) or any(self.columns[len(record) :]):
            raise ValueError(
                f"{count(len(record), 'cell')} under {count(width, 'column')}: "
                f"put quotes around a text that has {self.separator!r} or a line break in it"
            )
        # Spreadsheets save unused columns with no name and no values. pandas' index has no name.
        return {
            name or f"column_{number}": cell
            for number, (name, cell) in enumerate(zip(self.columns, record, strict=False), 1)
            if name or cell
        }


def find_table(
    lines: Sequence[str], separators: Iterable[str], is_header: Callable[[Cells], bool]
) -> Table | None:
    """Find the header among the first of a file's `lines`, or return `None` if it has none.

    The header is the first row that passes `is_header`, and the rows above it are a title. Of the
    `separators` that give a header, the one that gives the most columns is taken.
    """
    tables = filter(None, (_with_header(lines, each, is_header) for each in separators))
    return max(tables, key=lambda table: len(table.columns), default=None)


def read_table(
    lines: Sequence[str], table: Table, name: str, *, pad_short_rows: bool = False
) -> list[tuple[int, dict[str, str]]]:
    """Each row of the file `name` as a record, with its line. Raises `FileError` at a bad one."""
    records = []
    for number, record in table.records(line + "\n" for line in lines):
        if pad_short_rows and isinstance(record, tuple):
            record += ("",) * (len(table.columns) - len(record))
        try:
            records.append((number, table.fields(record)))
        except ValueError as error:
            raise FileError(name, number, f"{error}.") from None
    return records


def split_line(line: str, separator: str) -> Cells:
    """The cells of one line. Quotes that are not as CSV has them are ordinary characters."""
    line = line.rstrip("\r\n")
    if separator == "\t":
        cells = line.split("\t")
        return tuple(c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells)
    try:
        return tuple(
            next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
        )
    except csv.Error:
        return tuple(line.split(separator))


def _with_header(
    lines: Sequence[str], separator: str, is_header: Callable[[Cells], bool]
) -> Table | None:
    title: list[Cells] = []
    for number, record in islice(Table(separator).records(lines), MAX_HEADER_ROW):
        cells = () if isinstance(record, BadQuoting) else tuple(map(_bare, record))
        if not (cells and is_header(cells)):
            if cells and not cells[0].startswith(("# ", "sep=")):
                title.append(tuple(filter(None, cells)))
            continue
        # Under a row that is as wide as this one and could be a header, this one is data. A title
        # is always as wide as a single column, so there a blank line has to set it off.
        wide = [row for row in title if len(row) >= sum(map(bool, cells))]
        is_set_off = len(cells) == len(wide) == 1 and not _bare(lines[number - 2])
        if not is_set_off and any(_are_names(row) or not _are_names(cells) for row in wide):
            return None
        is_spaced = len(record) > 1 and all(cell.startswith(" ") for cell in record[1:])
        # Most programs write TSV with no quoting, and then each line has all of its tabs.
        n_tabs = (line.count("\t") for line in lines[number:] if line.strip())
        is_plain_tsv = separator == "\t" and all(0 < n == len(cells) - 1 for n in n_tabs)
        return Table(separator, _unique_names(cells), number, is_spaced, is_plain_tsv)
    return None


def _are_names(cells: Cells) -> bool:
    return all(_COLUMN_NAME.fullmatch(cell[:200]) for cell in cells if cell)


def _unique_names(names: Cells) -> Cells:
    """Give each column a name of its own: the second `note` is `note_2`."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(f"{name}_{seen[name]}" if name and seen[name] > 1 else name)
    return tuple(unique)


def _bare(cell: str) -> str:
    """A cell without padding, or the quotes that were read as text because they follow a space."""
    return cell.lstrip("\ufeff").strip().strip('"')
