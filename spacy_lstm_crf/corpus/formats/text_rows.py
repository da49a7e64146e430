"""Tables with a whole text on each row, and records that each hold one token."""

import csv
import io
from dataclasses import replace
from typing import Any

from ...sources.fields import plain
from ...sources.literals import parse_cell
from ...sources.tables import (
    CSV_SEPARATORS,
    SEPARATOR_NAMES,
    SEPARATORS,
    Row,
    find_table,
    is_plausible,
    read_table,
    split_rows,
)
from ..records import Reading
from .cells import is_tag
from .fields import TEXT_FIELDS, names_for
from .header import TAG, WORD, named
from .markup import has_markup
from .tokens import split_tags

_SAMPLE_CHARS = 1_000_000


def rows_as_records(text: str, reading: Reading) -> list[tuple[int, dict[str, str]]] | None:
    """The rows by the header's names, if some column has a whole text's tags or spans."""
    chosen = reading.options.separator
    if chosen == "space":
        return None
    head = text[:_SAMPLE_CHARS].split("\n")[:500]
    separators = SEPARATORS[chosen] if chosen else "\t,;|"
    table = find_table(head, separators, _is_header, lambda row: any(map(_is_annotation, row)))
    rows = [row for line, row in split_rows(head, table) if table.is_body(line, row)]
    column = _annotation_column(rows)
    if column is None:
        return None
    reading.guesses.append(f"{SEPARATOR_NAMES[table.separator]}-separated rows")
    if not any(table.columns[column : column + 1]):
        first = next(row for row in rows if len(row) > max(1, column))
        longest = max(range(len(first)), key=lambda i: i != column and len(first[i]))
        names = ({column: "labels", longest: "text"}.get(i, "") for i in range(len(first)))
        table = replace(table, columns=tuple(names))
    return read_table(text.split("\n"), table, str(reading.path))


def rows_with_markup(text: str, reading: Reading) -> list[tuple[int, dict[str, str]]] | None:
    """The rows by the header's names, if texts with tags inside them are a table's column."""
    options, lines = reading.options, text.split("\n")
    names = names_for(options.word_column, TEXT_FIELDS)
    separators = SEPARATORS[options.separator] if options.separator else CSV_SEPARATORS
    table = find_table(
        lines[:500], separators, lambda row: any(plain(c) in names for c in row), None
    )
    if (table.header_line == 1 and len(table.columns) == 1) or is_plausible(table, lines[:500]):
        return read_table(lines, table, str(reading.path))
    if reading.path.suffix.lower() in (".csv", ".tsv") and not has_markup(lines[0]):
        raise reading.error(1, "name the column of the tagged texts with --word-column.")
    return None


def records_as_lines(records: list[tuple[int, Any]]) -> list[str] | None:
    """Lines of CSV, if each record is one token with its tag."""
    values = [record for _, record in records]
    if not values or not all(isinstance(record, dict) for record in values):
        return None
    names = tuple(dict.fromkeys(name for record in values for name in record))
    chosen = [names[i] for pattern in (WORD, TAG) for i in named(names, pattern)]
    cells = (record.get(name) for record in values[:100] for name in chosen)
    if not (named(names, WORD) and named(names, TAG)) or any(map(_is_annotation, cells)):
        return None
    table = io.StringIO()
    writer = csv.DictWriter(table, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(values)
    return table.getvalue().encode(errors="replace").decode().split("\n")


def _is_header(row: Row) -> bool:
    """A cell with a bracket is broken annotation, and no column's name."""
    return sum(map(bool, row)) > 1 and not any("[" in cell or is_tag(cell) for cell in row)


def _annotation_column(rows: list[Row]) -> int | None:
    """The first column in which most cells hold a whole text's tags or spans."""
    for column in range(min(50, max(map(len, rows), default=0))):
        cells = [row[column] if len(row) > max(1, column) else "" for row in rows]
        marks = list(map(_is_annotation, cells))
        if not any(marks) or 2 * sum(marks) < sum(map(bool, cells)):
            continue
        n_wide = sum(len(row) >= max(2, len(rows[marks.index(True)]) - 1) for row in rows)
        # Beside a column of single tags, a list is something else, such as a word's box.
        n_single = sum(any(map(is_tag, row[:column] + row[column + 1 :])) for row in rows)
        if n_wide >= 0.8 * len(rows) and n_single <= 0.5 * len(rows):
            return column
    return None


def _is_annotation(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, list | dict)
    tags = split_tags(cell)
    has_tags = len(tags) > 1 and ("O" in tags or " " in cell or len(tags) > 3)
    return has_tags or parse_cell(cell) is not None
