"""Parquet in and out. pyarrow comes with the extra `ray`, so import this module only on demand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from .chunks import Chunk, Format, Layout
from .fields import match_field, no_such_field
from .jsonl import to_json
from .limits import CHUNK_BYTES
from .rows import Row, parse_rows

ENTS = pa.list_(
    pa.struct(
        [
            ("start", pa.int64()),
            ("end", pa.int64()),
            ("label", pa.string()),
            ("text", pa.string()),
            ("prob", pa.float64()),
        ]
    )
)
ROWS_A_READ = 256
_MISFIT = (pa.ArrowException, OverflowError, UnicodeError, RecursionError)


def parquet_chunks(path: Path, name: str, text_field: str) -> Iterator[Chunk]:
    with _opened(path) as file:
        column = match_field(file.schema_arrow.names, text_field)
        if column is None:
            raise InputError(f"{name}: {no_such_field(file.schema_arrow.names, text_field)}.")
        layout = Layout(Format.parquet, column)
        bytes_a_row = path.stat().st_size / max(1, file.metadata.num_rows)
        done = 0
        for batch in file.iter_batches(ROWS_A_READ, use_threads=False):
            step = max(1, len(batch) * CHUNK_BYTES // max(1, batch.nbytes))
            for start in range(0, len(batch), step):
                # A copy, because a pickled slice would carry its whole batch.
                records = pa.concat_batches([batch.slice(start, step)])
                end = done + len(records)
                n_bytes = round(end * bytes_a_row) - round(done * bytes_a_row)
                lines = range(done + 1, end + 1)
                yield Chunk(name, layout, "UTF-8", lines, records, n_bytes, records.nbytes)
                done = end


def infer_schema(chunks: list[Chunk]) -> pa.Schema:
    """Give the columns that the chunks' own fields need."""
    schemas = [chunk.records.schema for chunk in chunks if chunk.layout.format is Format.parquet]
    values = defaultdict(list)
    for row in parse_rows(chunk for chunk in chunks if chunk.layout.format is not Format.parquet):
        for name, value in row.fields.items():
            values[_encodable(name)].append(value)
    schemas.append(pa.schema((name, _infer_type(column)) for name, column in values.items()))
    return merge_schemas(schemas)


def merge_schemas(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Give columns that hold the rows of all the schemas. Where types clash, a column is text."""
    merged: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            both = [pa.schema([merged.get(field.name, field)]), pa.schema([field])]
            try:
                kind = pa.unify_schemas(both, promote_options="permissive")[0].type
            except _MISFIT:
                kind = pa.string()
            merged[field.name] = pa.field(field.name, kind)
    return pa.schema(merged.values())


def output_schema(fields: pa.Schema) -> pa.Schema:
    """Add the columns that tagging fills to those of the input."""
    kept = [
        field if _can_store(field) else field.with_type(pa.string())
        for field in fields
        if field.name not in ("ents", "error")
    ]
    return pa.schema([*kept, ("ents", ENTS), ("error", pa.string())])


def write_parquet(rows: list[Row], schema: pa.Schema, path: Path) -> None:
    records = [
        {_encodable(name): value for name, value in row.fields.items()}
        | {"ents": row.ents}
        | ({"error": row.error} if row.error else {})
        for row in rows
    ]
    columns = [_column([record.get(field.name) for record in records], field) for field in schema]
    pq.write_table(pa.table(columns, schema=schema), path)


def _column(values: list[Any], field: pa.Field) -> pa.Array:
    if field.type == pa.string():
        values = [
            None
            if value is None
            else _encodable(value if isinstance(value, str) else to_json(value))
            for value in values
        ]
    try:
        return pa.array(values, field.type)
    except _MISFIT as error:
        raise InputError(
            f"The field {field.name!r} does not fit one Parquet column of {field.type} ({error}). "
            "Write JSONL instead."
        ) from None


def _infer_type(values: list[Any]) -> pa.DataType:
    try:
        return pa.array(values).type
    except _MISFIT:
        return pa.string()


def _can_store(field: pa.Field) -> bool:
    """Parquet has no form for some of Arrow's types, such as that of an empty JSON object."""
    try:
        pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([field])).close()
    except _MISFIT:
        return False
    return True


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=CHUNK_BYTES, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet. {error}") from None
