"""An output folder of parts, which several workers write and any of them may write again."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import replacing
from .chunks import Chunk, batched
from .jsonl import to_jsonl
from .limits import CHUNK_BYTES
from .rows import Row, tag_rows
from .sources import STANDARD_STREAM
from .tagger import BatchTagger
from .tally import Tally

MAX_ATTEMPTS = 4
NOT_SHARED = "Every node must see the pipeline, the input and the output under the same paths."


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Give a hidden folder that becomes `path` only if the block ends without an error."""
    if path == STANDARD_STREAM:
        raise InputError("--ray writes a folder of parts, not standard output. Name a folder.")
    path = path.resolve()
    if path.is_mount() or path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Name a new folder for the parts.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        for leftover in partial.glob(".*"):  # of workers that died
            leftover.unlink()
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_part(tagger: BatchTagger, chunks: list[Chunk], path: Path, schema: Any = None) -> Tally:
    """Tag the chunks into one file: JSONL, or Parquet if there is a schema.

    The file appears whole, and a retry replaces it, so no row is lost or doubled.
    """
    if not path.parent.is_dir():
        raise InputError(f"A worker cannot see {path.parent}. {NOT_SHARED}")
    _count_attempt(path, chunks)
    rows: list[Row] = []
    total = Tally()
    for batch in batched(chunks, CHUNK_BYTES // 2):
        tagged, tally = tag_rows(tagger, batch)
        rows += tagged
        total.add(tally)
    with replacing(path) as partial:
        if schema is None:
            partial.write_bytes(to_jsonl(rows))
        else:
            from .parquet import write_parquet

            write_parquet(rows, schema, partial)
    _attempts(path).unlink(missing_ok=True)
    return total


def _attempts(path: Path) -> Path:
    return path.with_name(f".{path.name}.attempts")


def _count_attempt(path: Path, chunks: list[Chunk]) -> None:
    """Stop at rows that kill every worker, which Ray would retry for ever."""
    with _attempts(path).open("ab") as marks:
        if marks.tell() >= MAX_ATTEMPTS:
            filled = [chunk for chunk in chunks if chunk.lines] or chunks
            first, last = filled[0], filled[-1]
            raise InputError(
                f"{MAX_ATTEMPTS} workers died on the rows from "
                f"{first.file}:{min(first.lines, default=1)} to "
                f"{last.file}:{max(last.lines, default=1)}. "
                "Look there for a text too long for their memory."
            )
        marks.write(b".")
