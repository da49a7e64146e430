"""A chunk's records as rows, each with its fields and its text, or with why it has none."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .chunks import Chunk, Format, Layout
from .fields import match_field, no_such_field
from .parquet import Unconverted, to_records
from .quoting import Broken
from .text import UNDECODED, show_undecoded


@dataclass(slots=True)
class Row:
    """One row of input. If it could not be parsed, its one field is `raw`."""

    file: str
    line: int
    fields: dict[str, Any]
    text: Any = None
    json_line: str | None = None  # the fields as the user wrote them, if they came as JSON
    error: str | None = None

    def fail(self, cause: str) -> "Row":
        self.error = f"{self.file}:{self.line}: {cause}"
        return self


def parse_rows(chunks: Iterable[Chunk]) -> Iterator[Row]:
    for chunk in chunks:
        layout = chunk.layout
        is_parquet = layout.format is Format.parquet
        records = to_records(chunk.records) if is_parquet else chunk.records
        for line, record in zip(chunk.lines, records, strict=True):
            row = Row(chunk.file, line, {})
            if is_parquet:
                row.fields = record
            elif broken := _parse(row, record, layout, chunk.encoding):
                row.fields = {"raw": show_undecoded(broken.raw)}
                yield row.fail(broken.cause)
                continue
            elif not row.fields and row.json_line is None:
                continue  # blank
            yield _with_text(row, layout.text_field)


def _parse(row: Row, record: Any, layout: Layout, encoding: str) -> Broken | None:
    """Fill in the row's fields, or say why that cannot be done."""
    if isinstance(record, Broken):
        return record
    is_csv = layout.format is Format.csv
    # A byte-order mark turns up in the middle of files that were joined.
    raw = layout.table.separator.join(record) if is_csv else record.rstrip("\r\n").lstrip("\ufeff")
    if not raw.isascii() and UNDECODED.search(raw):
        return Broken(raw, f"some bytes are not {encoding}: mend them, or give --encoding")
    if is_csv:
        try:
            row.fields = layout.table.fields(record)
        except ValueError as error:
            return Broken(raw, str(error))
        return None
    if layout.format is Format.text:
        row.fields = {layout.text_field: raw}
        return None
    return _parse_json(row, raw)


def _parse_json(row: Row, raw: str) -> Broken | None:
    line = raw.strip()
    if not line:
        return None
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        return Broken(
            raw, f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        )
    except RecursionError:
        return Broken(raw, "the JSON is nested too deeply")
    except ValueError:
        return Broken(raw, "the JSON has a number with thousands of digits")
    if not isinstance(value, dict):
        return Broken(raw, "the JSON is not an object")
    row.fields, row.json_line = value, line
    return None


def _with_text(row: Row, text_field: str) -> Row:
    name, data = match_field(row.fields, text_field), row.fields.get("data")
    if name is None and isinstance(data, dict) and text_field in data:  # as Label Studio has it
        row.text = data[text_field]
        return row
    if name is None:
        return row.fail(no_such_field(row.fields, text_field))
    row.text = row.fields[name]
    if isinstance(row.text, Unconverted):
        return row.fail("the text is not a string in UTF-8")
    return row
