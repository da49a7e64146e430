"""The rows of files of raw texts, each with its fields and its text, or with why it has none."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .chunks import Chunk, Format, RowLayout
from .containers import to_records
from .fields import match_field, no_such_field
from .inputs import InputOptions, find_sources, read_chunks
from .limits import MAX_ROW_CHARS

_UNDECODED = re.compile("[\udc80-\udcff]")  # What "surrogateescape" makes of a bad byte.
_KEPT_OF_LONG_ROW = 1000


@dataclass(slots=True)
class Row:
    """One row of input. If it could not be parsed, its one field is `raw`."""

    file: str
    line: int
    fields: dict[str, Any]
    text: Any = None
    json_line: str | None = None  # The fields as the user wrote them, if they came as JSON.
    error: str | None = None

    def fail(self, cause: str) -> "Row":
        self.error = f"{self.file}:{self.line}: {cause}"
        return self


def read_texts(
    path: Path | str,
    *,
    text_field: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Iterator[str]:
    """Yield the texts of whatever `tag` reads, in order and in flat memory.

    `path` is a file, a folder or `-`, and the keywords are `tag`'s flags. Blank and null texts
    are passed over. Raises `InputError` at a row that cannot be read, with its file and line.
    """
    if format not in (None, *Format):
        raise InputError(f"The format is {format!r}. Give one of: {', '.join(Format)}.")
    options = InputOptions(text_field, Format(format) if format else None, encoding)
    yield from (row.text for row in read_rows(Path(path), options))


def read_rows(path: Path, options: InputOptions) -> Iterator[Row]:
    """Like `read_texts`, but yield each text's whole row, with its other fields."""
    for row in parse_rows(read_chunks(find_sources(path, options)[0])):
        if row.error or not isinstance(row.text, str | None):
            raise InputError(row.error or f"{row.file}:{row.line}: the text is not a string")
        if row.text and not row.text.isspace():
            yield row


def parse_rows(chunks: Iterable[Chunk]) -> Iterator[Row]:
    """Yield a row for each of the chunks' records. A bad one has an `error`."""
    for chunk in chunks:
        layout = chunk.layout
        if layout.format is Format.parquet:
            records = to_records(chunk.records, chunk.file)
            for line, fields in zip(chunk.lines, records, strict=True):
                yield _with_text(Row(chunk.file, line, fields), layout.text_field)
            continue
        for line, record in zip(chunk.lines, chunk.records, strict=True):
            if layout.format is not Format.jsonl or record.strip():
                yield _parse(Row(chunk.file, line, {}), record, layout)


def _parse(row: Row, record: Any, layout: RowLayout) -> Row:
    raw = record.rstrip("\r\n") if isinstance(record, str) else layout.table.separator.join(record)
    try:
        if len(raw) > MAX_ROW_CHARS and not layout.is_document:
            raw = raw[:_KEPT_OF_LONG_ROW]
            raise ValueError(f"the row is over the limit of {MAX_ROW_CHARS:,} characters: split it")
        if not raw.isascii() and _UNDECODED.search(raw):
            raise ValueError(f"some bytes are not {layout.encoding}: mend them, or give --encoding")
        if layout.format is Format.csv:
            row.fields = layout.table.fields(record)
        elif layout.format is Format.jsonl:
            row.fields, row.json_line = _parse_object(raw.strip()), raw.strip()
        else:
            row.fields = {layout.text_field: raw}
    except ValueError as error:
        shown = raw.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
        row.fields = {"raw": shown}
        return row.fail(str(error))
    return _with_text(row, layout.text_field)


def _parse_object(line: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"not valid JSON: {fault}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("the JSON is not an object")
    return value


def _with_text(row: Row, text_field: str) -> Row:
    name, data = match_field(row.fields, text_field), row.fields.get("data")
    if name is None and isinstance(data, dict) and text_field in data:  # Label Studio's shape.
        row.text = data[text_field]
        return row
    if name is None:
        return row.fail(no_such_field(row.fields, text_field))
    row.text = row.fields[name]
    return row
