"""The texts of a file, a folder or a stream."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from .chunks import Format
from .inputs import InputOptions, find_sources, read_chunks
from .rows import Row, parse_rows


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
