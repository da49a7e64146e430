"""Finding the files of raw texts under a path, and cutting each into chunks."""

import io
import json
import re
import select
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import InputError
from .chunks import Chunk, Format, RowLayout
from .containers import is_parquet, open_parquet, small_batches
from .csv_tables import find_table, split_line
from .fields import match_field, no_such_field
from .limits import CHUNK_BYTES, MAX_ROW_CHARS
from .messages import FileError
from .paths import STANDARD_STREAM, Content, File, list_files, read_whole, unpack
from .text import NOT_TEXT, choose_codec, decode, encoding_name, unify_lines
from .values import read_values

# A file's encoding and layout are decided on this much of its start.
HEAD_BYTES = 8 << 20
_SUFFIXES = {
    ".txt": Format.text,
    ".jsonl": Format.jsonl,
    ".ndjson": Format.jsonl,
    ".json": Format.jsonl,
    ".csv": Format.csv,
    ".tsv": Format.csv,
    ".parquet": Format.parquet,
}
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*\{|\{ *[\r\n])\s*"')


@dataclass(frozen=True)
class InputOptions:
    """What the user says of the input. What is `None` is detected."""

    text_field: str | None = None
    format: Format | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class TextFile:
    """A file of raw texts, and how to read it."""

    file: File
    options: InputOptions


def find_sources(path: Path, options: InputOptions) -> tuple[list[TextFile], list[str]]:
    """List the files to read, in order, and the names of those that are passed over.

    Each file's start is read here, so that a wrong one stops the run before the work begins.
    """
    if path == STANDARD_STREAM:
        return [TextFile(File(path, "<stdin>", is_stream=True), options)], []
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    sources: list[TextFile] = []
    skipped: list[str] = []
    for stored in list_files(path):
        # In a folder, a name that starts with `_` is a tool's bookkeeping.
        if any(part.startswith("_") for part in stored.path.relative_to(path).parts):
            continue
        is_given = stored.path == path
        files = unpack(stored) if is_given or stored.suffix in (".zip", ".xlsx") else [stored]
        is_alone = is_given and len(files) == 1
        for file in files:
            known = _SUFFIXES.get(file.suffix)
            is_wanted = known in (options.format, None) if options.format else known is not None
            if (is_wanted or is_alone) and _has_texts(file, options, is_alone):
                sources.append(TextFile(file, options))
            else:
                skipped.append(file.name)
    if not sources:
        field = options.text_field or "text"
        raise InputError(
            f"{path} has no file that ends in {', '.join(_SUFFIXES)}, and no sheet with a column "
            f"{field!r}. Give --format to read files with other names, or give --text-field."
        )
    return sources, skipped


def read_chunks(sources: Iterable[TextFile]) -> Iterator[Chunk]:
    """Yield the files' records in order, in chunks of about `CHUNK_BYTES`."""
    return chain.from_iterable(_read(source.file, source.options) for source in sources)


def _has_texts(file: File, options: InputOptions, is_alone: bool) -> bool:
    try:
        if not file.is_stream:
            next(_read(file, options), None)
    except InputError as error:
        # A workbook may have sheets of notes and sums beside that of the texts.
        if is_alone or not file.sheet or isinstance(error, FileError):
            raise
        return False
    return True


def _read(file: File, options: InputOptions) -> Iterator[Chunk]:
    with file.open() as content:
        is_pipe = not content.stored.seekable()
        start = _read_start(content.unpacked, is_pipe)
        named = options.format or _SUFFIXES.get(file.suffix)
        if named is Format.parquet or is_parquet(start):
            yield from _parquet_chunks(content, file, options.text_field or "text")
            return
        codec = "utf-8" if file.sheet else choose_codec(start, options.encoding)
        head = start.decode(codec, "replace").lstrip("\ufeff")
        layout = replace(_choose_layout(head, file, options), encoding=encoding_name(codec))
        records: Iterable[tuple[int, Any]]
        if layout.is_document:
            text, _ = decode(read_whole(content, file.name), file.name, options.encoding)
            records = _document_records(unify_lines(text), file.name, layout.text_field)
        else:
            lines = _read_lines(content, codec, file.name)
            is_csv = layout.format is Format.csv
            records = layout.table.records(lines) if is_csv else enumerate(lines, 1)
        done = 0
        for numbers, block, size in _in_blocks(records, content.stored if is_pipe else None):
            position = done + size if is_pipe else content.stored.tell()
            yield Chunk(file.name, layout, numbers, block, position - done, size)
            done = position


def _read_start(stream: Any, is_pipe: bool) -> bytes:
    """The first lines of a stream, which stays where it is. Of a pipe, those that have arrived."""
    if is_pipe:
        start = stream.peek(CHUNK_BYTES)
    else:
        origin, start = stream.tell(), stream.read(HEAD_BYTES)
        stream.seek(origin)
    if len(start) < (io.DEFAULT_BUFFER_SIZE // 2 if is_pipe else HEAD_BYTES):
        return start
    # Cut at a line's end, and after an even number of bytes, so as to split no character.
    end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0)
    return start[: end + end % 2] or start


def _choose_layout(head: str, file: File, options: InputOptions) -> RowLayout:
    """Trust the user's word, then a name that says JSON or CSV, and then the content."""
    if head.count("\0") > 8 + len(head) / 500 or head.startswith(("%PDF-", "PK\x03", "\x1f")):
        raise FileError(file.name, None, NOT_TEXT)
    field = options.text_field or "text"
    format = options.format or (None if file.suffix == ".txt" else _SUFFIXES.get(file.suffix))
    lines = io.StringIO(head, newline="").readlines()
    filled = [line for line in lines[:1000] if line.strip()]
    if format is Format.text or not filled:
        return RowLayout(Format.jsonl if format is Format.csv else format or Format.text, field)
    if format is not Format.csv:
        is_lines = len(filled) > 1 and all(map(_JSON_OBJECT.match, filled[:2]))
        is_document = _JSON_DOCUMENT.match(head) or (file.suffix == ".json" and not is_lines)
        if is_document and not options.format:
            return RowLayout(Format.jsonl, field, is_document=True)
        if format or 2 * sum(bool(_JSON_OBJECT.match(line)) for line in filled) >= len(filled):
            return RowLayout(Format.jsonl, field)
    table = find_table(lines, file.separators, lambda cells: bool(match_field(cells, field)))
    # Prose has a space after each comma, so a table that is not named as one must have none.
    if table and (format or (len(table.columns) > 1 and not table.is_spaced)):
        return RowLayout(Format.csv, match_field(table.columns, field) or field, table=table)
    if format:
        first = max((split_line(filled[0], each) for each in file.separators), key=len)
        raise InputError(f"{file.name}:1: {no_such_field(first, field)}.")
    if field.casefold() != "text" and file.suffix != ".txt":
        advice = "Check --text-field, or give --format."
        raise InputError(f"{file.name} reads as plain text, with no field {field!r}. {advice}")
    return RowLayout(Format.text, field)


def _read_lines(content: Content, codec: str, name: str) -> Iterator[str]:
    """Yield lines with their endings. One that is too long is cut just past the limit."""
    # A byte that cannot be decoded becomes a lone surrogate, which makes its row a bad one.
    text = io.TextIOWrapper(content.unpacked, codec, "surrogateescape", newline="")
    try:
        while line := text.readline(MAX_ROW_CHARS + 2):
            yield line.lstrip("\ufeff")  # This mark also turns up where files were joined.
            while len(line) > MAX_ROW_CHARS and not line.endswith(("\n", "\r")):
                line = text.readline(MAX_ROW_CHARS + 2)
    except UnicodeError as error:
        raise FileError(name, None, f"it is not valid {encoding_name(codec)}: {error}.") from None
    finally:
        if not text.closed:
            text.detach()  # Otherwise it would close standard input.


def _in_blocks(records: Iterable[tuple[int, Any]], pipe: Any) -> Iterator[tuple[list, list, int]]:
    """Yield lists of the records' numbers, lists of the records, and their sizes.

    A block also ends when the `pipe`, if there is one, runs dry, so that its rows never wait.
    """
    numbers, block, size = [], [], 0
    for number, record in records:
        numbers.append(number)
        block.append(record)
        size += len(record) if isinstance(record, str) else sum(map(len, record))
        if size >= CHUNK_BYTES or (pipe and _is_dry(pipe)):
            yield numbers, block, size
            numbers, block, size = [], [], 0
    yield numbers, block, size


def _is_dry(pipe: Any) -> bool:
    with suppress(OSError):  # Windows cannot ask a pipe.
        return not select.select([pipe], [], [], 0)[0]
    return False


def _document_records(text: str, name: str, field: str) -> Iterator[tuple[int, str]]:
    """The records of a JSON document as lines of JSONL. A string stands for a text."""

    def is_record(value: dict[str, Any]) -> bool:
        data = value.get("data")  # Label Studio has the text under this key.
        return match_field(value, field) is not None or (isinstance(data, dict) and field in data)

    for number, value in read_values(text, name, is_record):
        yield number, json.dumps({field: value} if isinstance(value, str) else value)


def _parquet_chunks(content: Content, file: File, field: str) -> Iterator[Chunk]:
    if file.is_stream:
        raise InputError(f"{file.name} is Parquet, which cannot be streamed. Name the file.")
    stream = content.unpacked
    if file.member or file.compression:  # Each step back in the file would unpack it anew.
        stream = io.BytesIO(read_whole(content, file.name))
    with open_parquet(stream, file.name) as parquet:
        column = match_field(parquet.schema_arrow.names, field)
        if column is None:
            raise InputError(f"{file.name}: {no_such_field(parquet.schema_arrow.names, field)}.")
        layout = RowLayout(Format.parquet, column)
        bytes_a_row = file.n_bytes / max(1, parquet.metadata.num_rows)
        done = 0
        for batch in small_batches(parquet):
            end = done + len(batch)
            n_bytes = round(end * bytes_a_row) - round(done * bytes_a_row)
            yield Chunk(file.name, layout, range(done + 1, end + 1), batch, n_bytes, batch.nbytes)
            done = end
