"""Telling a table with a text on each row from one with a token on each, and turning either."""

import csv
import io
from typing import Any

from ...sources.literals import parse_cell
from ...sources.tables import column_names
from ..options import SEPARATORS
from ..problems import count
from ..records import Reading
from .cells import Row, is_tag, split_csv
from .header import MAX_TITLE_ROWS, TAG, WORD, named
from .tokens import split_tags

_SAMPLE_CHARS = 1_000_000


def rows_as_records(text: str, reading: Reading) -> list[tuple[int, dict[str, str]]] | None:
    """The rows by the header's names, if some column has a whole text's tags or spans."""
    chosen = reading.options.separator
    sample = text[:_SAMPLE_CHARS].split("\n")[:500]
    for name in [chosen] if chosen else ["tab", "comma", "semicolon", "bar"]:
        # Typed by hand, with a space after each separator. Elsewhere a space counts in offsets.
        first = next(filter(str.strip, sample), "").split(SEPARATORS[name])
        is_spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
        every = split_csv(sample, SEPARATORS[name], strip=is_spaced)
        rows = [row for _, row in every if _is_filled(row)]
        if name != "space" and (found := _find_annotation(rows)):
            break
    else:
        return None
    reading.guesses.append(f"{name}-separated rows")
    start, column = found
    header = rows[start - 1] if start else ()
    names = column_names(header)
    if len(header) <= column or not header[column]:
        longest = max(range(len(rows[start])), key=lambda i: i != column and len(rows[start][i]))
        names = tuple(
            {column: "labels", longest: "text"}.get(i, "") for i in range(len(rows[start]))
        )
    records = []
    every = split_csv(text.split("\n"), SEPARATORS[name], strip=is_spaced)
    filled = (pair for pair in every if _is_filled(pair[1]))
    for line, row in list(filled)[start:]:
        if any(row[len(names) :]):
            cause = f"there are {len(row)} cells under {count(len(names), 'column')}."
            raise reading.error(line, f"{cause} Put quotes around a cell that has a {name} in it.")
        if row != header:
            cells = zip(names, row + ("",) * len(names), strict=False)
            records.append(
                (line, {name or str(i): cell for i, (name, cell) in enumerate(cells, 1)})
            )
    return records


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


def _is_filled(row: Row) -> bool:
    return any(map(str.strip, row))


def _find_annotation(rows: list[Row]) -> tuple[int, int] | None:
    """The first row after the header, and the column of annotation."""
    for column in range(min(50, max(map(len, rows), default=0))):
        cells = [row[column] if len(row) > max(1, column) else "" for row in rows]
        marks = [_is_annotation(cell) for cell in cells]
        if not any(marks):
            continue
        first = marks.index(True)
        above = cells[: min(first, MAX_TITLE_ROWS)]
        # A cell with a bracket is broken annotation, and no column's name.
        is_name = [bool(cell) and not is_tag(cell) and "[" not in cell for cell in above]
        start = max((i + 1 for i, fits in enumerate(is_name) if fits), default=0)
        body = rows[start:]
        n_wide = sum(len(row) >= max(2, len(rows[first]) - 1) for row in body)
        # Beside a column of single tags, a list is something else, such as a word's box.
        n_single = sum(
            any(is_tag(cell) for i, cell in enumerate(row) if i != column) for row in body
        )
        is_usual = 2 * sum(marks) >= sum(map(bool, cells[start:]))
        if is_usual and n_wide >= 0.8 * len(body) and n_single <= 0.5 * len(body):
            return start, column
    return None


def _is_annotation(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, list | dict)
    tags = split_tags(cell)
    has_tags = len(tags) > 1 and ("O" in tags or " " in cell or len(tags) > 3)
    return has_tags or parse_cell(cell) is not None
