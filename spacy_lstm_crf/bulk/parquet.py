"""Tagged rows to Parquet. pyarrow is an extra, so import this module only on demand."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..annotation import UNSURE_FIELD
from ..sources.chunks import Chunk, Format
from ..sources.fields import match_field
from ..sources.rows import parse_rows
from .jsonl import to_json
from .rows import RESULT_FIELDS, Tagged, error_field, redact_fields

_OFFSET, _TEXT = pa.int64(), pa.string()
_ENTITY = {"start": _OFFSET, "end": _OFFSET, "label": _TEXT, "text": _TEXT, "prob": pa.float64()}
_ENTITIES = pa.list_(pa.struct(_ENTITY))
# What Arrow raises for values that do not fit a type.
_MISFIT = (pa.ArrowException, OverflowError, UnicodeError, RecursionError)


def infer_schema(chunks: list[Chunk], keep: Sequence[str] | None = None) -> pa.Schema:
    """Give the columns that the chunks' own fields need. `keep` is as for `RowTagger`."""
    schemas, values = [], defaultdict(list)
    for chunk in chunks:
        text_field = chunk.layout.text_field
        if chunk.layout.format is Format.parquet:
            schema = chunk.records.schema
            kept = {match_field(schema.names, name) for name in (text_field, *(keep or ()))}
            schemas.append([field for field in schema if keep is None or field.name in kept])
            continue
        for row in parse_rows([chunk]):
            if keep is not None:
                redact_fields(row, text_field, "", keep)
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
                kind = _TEXT
            merged[field.name] = pa.field(field.name, kind)
    return pa.schema(merged.values())


def output_schema(fields: pa.Schema, *, with_unsure: bool = False) -> pa.Schema:
    """Add the columns that tagging fills to those of the input. The last is that of errors."""
    kept = [
        field if _can_store(field) else field.with_type(_TEXT)
        for field in fields
        if field.name not in RESULT_FIELDS
    ]
    found = [(name, _ENTITIES) for name in (RESULT_FIELDS if with_unsure else ["ents"])]
    return pa.schema([*kept, *found, (error_field(fields.names), _TEXT)])


def write_parquet(rows: list[Tagged], schema: pa.Schema, path: Path) -> None:
    records: list[dict[str, Any]] = [
        {_encodable(name): value for name, value in row.fields.items()}
        | {UNSURE_FIELD: [], **found, schema.names[-1]: row.error}
        for row, found in rows
    ]
    columns = [
        _column([record.get(field.name) for record in records], field.type) for field in schema
    ]
    pq.write_table(pa.table(columns, schema=schema), path)


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == _TEXT:
        texts = (value if isinstance(value, str | None) else to_json(value) for value in values)
        return pa.array([text and _encodable(text) for text in texts], kind)
    try:
        return pa.array(values, kind)
    except _MISFIT:  # Large integers among floats have to be rounded.
        scalars = map(pa.scalar, values)
        return pa.concat_arrays([pa.repeat(each, 1).cast(kind, safe=False) for each in scalars])


def _infer_type(values: list[Any]) -> pa.DataType:
    try:
        return pa.array(values).type
    except _MISFIT:
        return _TEXT


def _can_store(field: pa.Field) -> bool:
    """Parquet has no form for some of Arrow's types, such as that of an empty JSON object."""
    try:
        pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([field])).close()
    except _MISFIT:
        return False
    return True


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
