"""Parquet's rows as records. pyarrow is an extra, so it is imported only on demand."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from io import BytesIO, FileIO
from typing import Any

from ..errors import InputError
from .limits import CHUNK_BYTES
from .messages import FileError
from .paths import Content, check_size, read_whole

ROWS_A_READ = 256


class Unconverted(str):
    """Stands for a value that Python has no type for, such as a date after the year 9999."""

    scalar: Any


def is_parquet(content: Content) -> bool:
    return content.unpacked.peek(5).startswith(b"PAR1\x15")


@contextmanager
def open_parquet(content: Content, name: str) -> Iterator[Any]:
    if not find_spec("pyarrow"):
        raise FileError(name, None, 'Parquet needs pyarrow: pip install "spacy-lstm-crf[parquet]"')
    import pyarrow as pa
    import pyarrow.parquet as pq

    stream = content.unpacked
    if not isinstance(getattr(stream, "raw", None), FileIO) or not stream.seekable():
        stream = BytesIO(read_whole(content, name))  # each step back would unpack it anew
    try:
        with pq.ParquetFile(stream, buffer_size=CHUNK_BYTES, pre_buffer=False) as file:
            yield file
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise FileError(name, None, f"it cannot be read as Parquet. {error}") from None


def small_batches(file: Any) -> Iterator[Any]:
    import pyarrow as pa

    for batch in file.iter_batches(ROWS_A_READ, use_threads=False):
        step = max(1, len(batch) * CHUNK_BYTES // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            # A copy, because a pickled slice would carry its whole batch.
            yield pa.concat_batches([batch.slice(start, step)])


def to_records(batch: Any) -> list[dict[str, Any]]:
    columns = map(_to_values, batch.columns)
    return [dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True)]


def read_parquet(content: Content, name: str, *, name_classes: bool) -> list[dict[str, Any]]:
    """All the rows. With `name_classes`, integers get the names that Hugging Face saved."""
    records = []
    features = None
    n_bytes = 0
    with open_parquet(content, name) as file:
        with suppress(LookupError, TypeError, ValueError):
            features = json.loads(file.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        for batch in small_batches(file):
            n_bytes += batch.nbytes
            check_size(n_bytes, name)
            records += to_records(batch)
    return [_named(record, features) for record in records] if name_classes else records


def _named(value: Any, feature: Any) -> Any:
    if isinstance(feature, list) and feature:  # the older spelling of a list
        feature = feature[0]
    if not isinstance(feature, dict):
        return value
    if "_type" in feature and "feature" in feature:
        return _named(value, feature["feature"])
    if isinstance(value, list):
        return [_named(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _named(item, feature.get(key)) for key, item in value.items()}
    names = feature.get("names")
    if isinstance(names, list) and type(value) is int and value < len(names):
        return names[value] if value >= 0 else None  # a negative class means that none is known
    return value


def _to_values(column: Any) -> list[Any]:
    try:
        return column.to_pylist()
    except Exception:  # Arrow, `datetime`, `zoneinfo` and the codecs each have their own
        if len(column) > 1:
            return [_to_values(column.slice(i, 1))[0] for i in range(len(column))]
    try:
        shown = column.to_string(skip_new_lines=True, window=10**6, container_window=10**6)
    except UnicodeError as error:
        shown = getattr(error, "object", b"[]").decode("utf-8", "backslashreplace")
    value = Unconverted(shown[1:-1].strip())
    value.scalar = column[0]
    return [value]
