"""Excel workbooks. A sheet becomes CSV, so that whatever reads a table reads it too."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import IO, Any

from .limits import MAX_UNPACKED_BYTES
from .messages import FileError


def is_workbook(members: list[str], name: str) -> bool:
    """Whether a zip with these members is one. Other office files are refused."""
    if "xl/workbook.xml" in members:
        return True
    if "[Content_Types].xml" in members or "META-INF/manifest.xml" in members:
        raise FileError(name, None, "this office file is not read. Save it as .xlsx, CSV or text.")
    return False


def sheet_names(stream: IO[bytes], name: str) -> list[str]:
    with _opened(stream, name) as book:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]


def sheet_as_csv(stream: IO[bytes], sheet: str, name: str) -> bytes:
    """The sheet in UTF-8, with commas. A formula gives the value that was saved with it."""
    rows: list[list[str]] = []
    width = n_chars = 0
    with _opened(stream, name) as book:
        from openpyxl.utils.escape import unescape

        book[sheet].reset_dimensions()  # the size that a sheet states is often wrong
        for values in book[sheet].iter_rows(values_only=True):
            cells = ["" if value is None else unescape(_as_text(value)) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            rows.append(cells)
            width, n_chars = max(width, len(cells)), n_chars + sum(map(len, cells))
            if n_chars + 8 * width * len(rows) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it holds more than the limit of {MAX_UNPACKED_BYTES >> 20:,} MB")
    table = io.StringIO()
    csv.writer(table).writerows(cells + [""] * (width - len(cells)) for cells in rows)
    return table.getvalue().encode("utf-8", "replace")


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return (
        value.isoformat().removesuffix("T00:00:00") if hasattr(value, "isoformat") else str(value)
    )


@contextmanager
def _opened(stream: IO[bytes], name: str) -> Iterator[Any]:
    if not find_spec("openpyxl"):
        raise FileError(name, None, 'a workbook needs openpyxl: pip install "spacy-lstm-crf[xlsx]"')
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which are not read
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield book
    except Exception as error:  # the zip, the XML parser and openpyxl each have their own
        raise FileError(name, None, f"the workbook cannot be read: {error}.") from None
