"""Parquet files and Excel workbooks. Each needs an extra, which is imported only on demand."""

import csv
import io
import json
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from typing import IO, Any

from ..errors import InputError
from .limits import CHUNK_BYTES, check_size
from .messages import FileError, RecordNumber


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1\x15")


@contextmanager
def open_parquet(stream: IO[bytes], name: str) -> Iterator[Any]:
    """Give a `ParquetFile`. Any fault in reading it within the block becomes a `FileError`."""
    if not find_spec("pyarrow"):
        raise FileError(name, None, 'Parquet needs pyarrow: pip install "spacy-lstm-crf[parquet]"')
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(stream, buffer_size=CHUNK_BYTES, pre_buffer=False) as file:
            yield file
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise FileError(name, None, f"it cannot be read as Parquet. {error}") from None


def small_batches(file: Any) -> Iterator[Any]:
    """The rows of a `ParquetFile`, in record batches of at most about `CHUNK_BYTES`."""
    import pyarrow as pa

    for batch in file.iter_batches(256, use_threads=False):
        step = max(1, len(batch) * CHUNK_BYTES // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            # This makes a copy, because a pickled slice would carry its whole batch.
            yield pa.concat_batches([batch.slice(start, step)])


def to_records(batch: Any, name: str) -> list[dict[str, Any]]:
    """The rows of a record batch from the file `name`."""
    try:
        return batch.to_pylist()
    except Exception as error:  # Arrow, `datetime`, `zoneinfo` and the codecs each raise their own.
        cause = f"it has a value that Python cannot hold ({error}). Cast that column to text."
        raise FileError(name, None, cause) from None


def read_parquet(data: bytes, name: str, *, name_classes: bool) -> list[tuple[int, Any]]:
    """All rows, numbered. With `name_classes`, integers get the names that Hugging Face saved."""
    records = []
    features = None
    n_bytes = 0
    with open_parquet(io.BytesIO(data), name) as file:
        if name_classes:
            with suppress(LookupError, TypeError, ValueError):
                features = json.loads(file.metadata.metadata[b"huggingface"])["info"]["features"]
        for batch in small_batches(file):
            n_bytes += batch.nbytes
            check_size(n_bytes, name)
            records += to_records(batch, name)
    return [(RecordNumber(n), _named(record, features)) for n, record in enumerate(records, 1)]


def _named(value: Any, feature: Any) -> Any:
    if isinstance(feature, list) and feature:  # This is the older spelling of a list's feature.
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
        return names[value] if value >= 0 else None  # A negative class means that none is known.
    return value


def sheet_names(stream: IO[bytes], name: str) -> list[str]:
    with _open_workbook(stream, name) as book:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]


def sheet_as_csv(stream: IO[bytes], sheet: str, name: str) -> bytes:
    """The sheet in UTF-8, with commas. A formula gives the value that was saved with it."""
    rows: list[list[str]] = []
    width = n_chars = 0
    with _open_workbook(stream, name) as book:
        from openpyxl.utils.escape import unescape

        book[sheet].reset_dimensions()  # The size that a sheet states is often wrong.
        for values in book[sheet].iter_rows(values_only=True):
            cells = [unescape(_cell_text(value)) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            rows.append(cells)
            width, n_chars = max(width, len(cells)), n_chars + sum(map(len, cells))
            check_size(n_chars + 8 * width * len(rows), name)
    table = io.StringIO()
    csv.writer(table).writerows(cells + [""] * (width - len(cells)) for cells in rows)
    return table.getvalue().encode("utf-8", "replace")


def _cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if hasattr(value, "isoformat"):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)


@contextmanager
def _open_workbook(stream: IO[bytes], name: str) -> Iterator[Any]:
    if not find_spec("openpyxl"):
        raise FileError(name, None, 'a workbook needs openpyxl: pip install "spacy-lstm-crf[xlsx]"')
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles, which are not read.
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield book
    except InputError:
        raise
    except Exception as error:  # The zip, the XML parser and openpyxl each raise their own.
        raise FileError(name, None, f"the workbook cannot be read: {error}.") from None
