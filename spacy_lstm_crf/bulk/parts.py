"""An output folder of parts, which several workers write and any of them may write again."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import partial_path, replacing
from ..sources.chunks import Chunk
from ..sources.limits import CHUNK_BYTES
from ..sources.paths import STANDARD_STREAM
from .jsonl import to_jsonl
from .rows import RowTagger, Tagged, in_batches
from .tally import Tally

MAX_ATTEMPTS = 4


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Give a hidden folder that becomes `path` only if the block ends without an error."""
    if path == STANDARD_STREAM:
        raise InputError("--ray writes a folder of parts, not standard output. Name a folder.")
    path = path.resolve()
    if os.path.ismount(path) or path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Name a new folder for the parts.")
    partial = partial_path(path)
    partial.mkdir(parents=True)
    try:
        yield partial
    except BaseException:
        shutil.rmtree(partial, ignore_errors=True)
        raise
    try:
        for leftover in partial.glob(".*"):  # of workers that died
            leftover.unlink()
        if path.is_dir():
            path.rmdir()  # Windows replaces no folder, even an empty one.
        partial.rename(path)
    except OSError as error:
        raise InputError(f"All the output is in {partial}, but renaming failed. {error}") from None


def write_part(tagger: RowTagger, chunks: list[Chunk], path: Path, schema: Any = None) -> Tally:
    """Tag the chunks into one file: JSONL, or Parquet if there is a schema.

    The file appears whole, and a retry replaces it, so no row is lost or doubled.
    """
    attempts = path.with_name(f".{path.name}.attempts")
    with attempts.open("ab") as marks:
        # Ray would retry for ever if these rows, or the pipeline, killed every worker.
        if marks.tell() >= MAX_ATTEMPTS:
            raise ChildProcessError(
                f"{MAX_ATTEMPTS} workers died on the rows from "
                f"{chunks[0].file}:{min(chunks[0].lines, default=1)}. "
                "Their memory may be too small for the pipeline, or for a text there."
            )
        marks.write(b".")
    rows: list[Tagged] = []
    total = Tally()
    for batch in in_batches(chunks, CHUNK_BYTES):
        tagged, tally = tagger(batch)
        rows += tagged
        total.add(tally)
    with replacing(path) as partial:
        if schema is None:
            partial.write_bytes(to_jsonl(rows))
        else:
            from .parquet import write_parquet

            write_parquet(rows, schema, partial)
    attempts.unlink(missing_ok=True)
    return total
