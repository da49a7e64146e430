"""Finding the files of raw texts under a path, and cutting each into chunks."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import InputError
from .chunks import Chunk, Format, Layout
from .fields import match_field, no_such_field
from .layout import SUFFIXES, detect_layout
from .limits import CHUNK_BYTES
from .messages import FileError
from .parquet import is_parquet, open_parquet, small_batches
from .paths import STANDARD_STREAM, Content, File, list_files, read_whole, unpack
from .quoting import Broken
from .tables import Table, split_records
from .text import LineReader, decode, unify_lines
from .values import read_values

_CONTAINERS = (".zip", ".xlsx")
Cut = tuple[Any, Any, int]  # where each record starts, the records, and their size


@dataclass(frozen=True)
class InputOptions:
    """What the user says of the input. What is `None` is detected."""

    text_field: str | None = None
    format: Format | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Source:
    file: File
    options: InputOptions


def find_sources(path: Path, options: InputOptions) -> tuple[list[Source], list[str]]:
    """List the files to read, in order, and the names of those that are passed over.

    Each file's start is read here, so that a wrong one stops the run before the work begins.
    """
    if path == STANDARD_STREAM:
        return [Source(File(path, "<stdin>", is_stream=True), options)], []
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    sources: list[Source] = []
    skipped: list[str] = []
    for stored in list_files(path):
        # In a folder, a name that starts with `_` is a tool's bookkeeping.
        if any(part.startswith("_") for part in stored.path.relative_to(path).parts):
            continue
        is_given = stored.path == path
        files = unpack(stored) if is_given or stored.suffix in _CONTAINERS else [stored]
        is_alone = is_given and len(files) == 1
        for file in files:
            known = SUFFIXES.get(file.suffix)
            is_wanted = known in (options.format, None) if options.format else known is not None
            source = Source(file, options)
            if (is_wanted or is_alone) and _has_texts(source, is_alone):
                sources.append(source)
            else:
                skipped.append(file.name)
    if not sources:
        field = options.text_field or "text"
        raise InputError(
            f"{path} has no file that ends in {', '.join(SUFFIXES)}, and no sheet with a column "
            f"{field!r}. Give --format to read files with other names, or give --text-field."
        )
    return sources, skipped


def read_chunks(sources: Iterable[Source]) -> Iterator[Chunk]:
    return chain.from_iterable(map(_read, sources))


def _has_texts(source: Source, is_alone: bool) -> bool:
    try:
        if not source.file.is_stream:
            next(_read(source), None)
    except InputError as error:
        # A workbook may have sheets of notes and sums beside that of the texts.
        if is_alone or not source.file.sheet or isinstance(error, FileError):
            raise
        return False
    return True


def _read(source: Source) -> Iterator[Chunk]:
    file, options = source.file, source.options
    with file.open() as content:
        if options.format is Format.parquet or is_parquet(content):
            yield from _parquet_chunks(content, file, options.text_field or "text")
            return
        reader = LineReader(content, file.name, "utf-8" if file.sheet else options.encoding)
        layout = detect_layout(reader.head, file, options.format, options.text_field)
        if layout.is_document:
            text, _ = decode(read_whole(content, file.name), file.name, options.encoding)
            cuts = _document_chunks(unify_lines(text), file.name, layout.text_field)
        elif layout.format is Format.csv:
            cuts = _table_chunks(reader, layout.table)
        else:
            cuts = _line_chunks(reader)
        done = 0
        for lines, records, size in cuts:
            position = content.stored.tell() if content.stored.seekable() else done + size
            yield Chunk(file.name, layout, reader.encoding, lines, records, position - done, size)
            done = position


def _line_chunks(blocks: Iterable[list[Any]]) -> Iterator[Cut]:
    first = 1
    for block in blocks:
        yield range(first, first + len(block)), block, sum(map(len, block))
        first += len(block)


def _table_chunks(blocks: Iterable[list[str | Broken]], table: Table) -> Iterator[Cut]:
    """The table's rows, cut whenever a block is used up, so that a pipe's rows never wait."""
    splitter = split_records(blocks, table)
    numbers: list[int] = []
    records: list[Any] = []
    size = 0
    for number, record in splitter:
        if table.is_body(number, record):
            numbers.append(number)
            records.append(record)
            size += sum(map(len, record))
        if not splitter.waiting or size >= CHUNK_BYTES:
            yield numbers, records, size
            numbers, records, size = [], [], 0


def _document_chunks(text: str, name: str, text_field: str) -> Iterator[Cut]:
    """The records of a JSON document as lines of JSONL. A string stands for a text."""

    def is_record(value: dict[str, Any]) -> bool:
        field = match_field(value, text_field)
        data = value.get("data")  # Label Studio has the text under this key.
        has_text = field is not None and not isinstance(value[field], dict)
        return has_text or (isinstance(data, dict) and text_field in data)

    numbers: list[int] = []
    lines: list[str] = []
    size = 0
    for number, value in read_values(text, name, is_record):
        for record in value if isinstance(value, list) else [value]:
            fields = {text_field: record} if isinstance(record, str) else record
            numbers.append(number)
            lines.append(json.dumps(fields))
            size += len(lines[-1])
            if size >= CHUNK_BYTES:
                yield numbers, lines, size
                numbers, lines, size = [], [], 0
    yield numbers, lines, size


def _parquet_chunks(content: Content, file: File, text_field: str) -> Iterator[Chunk]:
    if file.is_stream:
        raise InputError(f"{file.name} is Parquet, which cannot be streamed. Name the file.")
    with open_parquet(content, file.name) as parquet:
        column = match_field(parquet.schema_arrow.names, text_field)
        if column is None:
            raise InputError(
                f"{file.name}: {no_such_field(parquet.schema_arrow.names, text_field)}."
            )
        layout = Layout(Format.parquet, column)
        bytes_a_row = file.n_bytes / max(1, parquet.metadata.num_rows)
        done = 0
        for batch in small_batches(parquet):
            end = done + len(batch)
            n_bytes = round(end * bytes_a_row) - round(done * bytes_a_row)
            lines = range(done + 1, end + 1)
            yield Chunk(file.name, layout, "UTF-8", lines, batch, n_bytes, batch.nbytes)
            done = end
