"""Finding the input's files, and cutting each into chunks."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError
from .chunks import Chunk, Format, Layout
from .layout import SUFFIXES, detect_layout, suffix_of
from .streams import LineReader
from .tables import table_chunks

STANDARD_STREAM = Path("-")


@dataclass(frozen=True)
class InputOptions:
    """What the user says of the input. What is `None` is detected."""

    text_field: str | None = None
    format: Format | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Source:
    """One file of input. A stream, such as a pipe, has no size and can be read only once."""

    path: Path
    name: str
    options: InputOptions
    n_bytes: int = 0
    is_stream: bool = False


def find_sources(path: Path, options: InputOptions) -> tuple[list[Source], list[Path]]:
    """List the files to read, in order, and those in a folder that are passed over.

    Each file's start is read here, so that a wrong one stops the run before the work begins.
    """
    if path == STANDARD_STREAM:
        return [Source(path, "<stdin>", options, is_stream=True)], []
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir() and not path.is_file():
        return [Source(path, str(path), options, is_stream=True)], []
    files = [path]
    skipped: list[Path] = []
    if path.is_dir():
        files, skipped = _sort_out(list(_walk(path)), options.format)
        if not files:
            raise InputError(
                f"{path} has no file that ends in {', '.join(SUFFIXES)}. "
                "Give --format to read files with other names."
            )
    sources = [Source(file, str(file), options, file.stat().st_size) for file in files]
    for source in sources:
        next(_read(source), None)
    return sources, skipped


def read_chunks(sources: Iterable[Source]) -> Iterator[Chunk]:
    return chain.from_iterable(map(_read, sources))


def _walk(folder: Path) -> Iterator[Path]:
    """List files by name. Those that start with `.` or `_` are tools' bookkeeping."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "_")):
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry)
        else:
            yield entry


def _sort_out(paths: list[Path], format: Format | None) -> tuple[list[Path], list[Path]]:
    files: list[Path] = []
    skipped: list[Path] = []
    for path in paths:
        known = SUFFIXES.get(suffix_of(path))
        wanted = known in (format, None) if format else known is not None
        (files if wanted and path.is_file() else skipped).append(path)
    return files, skipped


def _read(source: Source) -> Iterator[Chunk]:
    options = source.options
    with _opened(source) as stream:
        if options.format is Format.parquet or stream.peek(6)[:5] == b"PAR1\x15":
            yield from _parquet(source).parquet_chunks(
                source.path, source.name, options.text_field or "text"
            )
            return
        reader = LineReader(stream, source.name, options.encoding)
        blocks = iter(reader)
        head = next(blocks, [])
        layout = detect_layout(head, source.path, source.name, options.format, options.text_field)
        cut = table_chunks if layout.format is Format.csv else _line_chunks
        for lines, records, size in cut(chain([head], blocks), layout):
            n_bytes = reader.take_n_bytes()
            yield Chunk(source.name, layout, reader.encoding, lines, records, n_bytes, size)


def _line_chunks(blocks: Iterable[list[Any]], layout: Layout) -> Iterator[tuple[range, list, int]]:
    first = 1
    for block in blocks:
        yield range(first, first + len(block)), block, sum(map(len, block))
        first += len(block)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    if source.path != STANDARD_STREAM:
        with source.path.open("rb") as file:
            yield file
    elif hasattr(sys.stdin.buffer, "peek"):
        yield sys.stdin.buffer
    else:  # replaced by a buffer in memory
        yield BufferedReader(BytesIO(sys.stdin.buffer.read()))


def _parquet(source: Source) -> ModuleType:
    if source.is_stream:
        raise InputError(f"{source.name} is Parquet, which cannot be streamed. Name the file.")
    if not find_spec("pyarrow"):
        raise InputError(f"{source.name} is Parquet, which needs pyarrow: pip install pyarrow")
    from . import parquet

    return parquet
