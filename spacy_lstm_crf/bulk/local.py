"""Tagging on this machine, to one JSONL file or standard output."""

import gzip
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..files import replacing
from .chunks import Chunk, batched
from .jsonl import to_jsonl
from .limits import CHUNK_BYTES
from .rows import tag_rows
from .sources import STANDARD_STREAM, Source, read_chunks
from .tagger import BatchTagger
from .tally import Tally
from .workers import map_in_workers

Tagged = tuple[bytes, Tally]


def tag_locally(
    make_tagger: Callable[[], BatchTagger],
    sources: list[Source],
    output: Path,
    *,
    n_process: int,
    on_progress: Callable[[Tally], None],
) -> None:
    """Tag the sources in order. A file appears under its name only when it is complete."""
    # A stream's rows do not wait for more to arrive.
    size = 0 if any(source.is_stream for source in sources) else CHUNK_BYTES // 2
    batches = batched(read_chunks(sources), size)
    make_function = partial(_make_function, make_tagger)
    if n_process == 1:
        results = _map_here(make_function, batches)
    else:
        results = map_in_workers(make_function, batches, n_process)
    # What a component prints must not land among the rows.
    with _writing(output, sources) as file, redirect_stdout(sys.stderr), closing(results):
        for lines, tally in results:
            file.write(lines)
            file.flush()
            on_progress(tally)


def _make_function(make_tagger: Callable[[], BatchTagger]) -> Callable[[list[Chunk]], Tagged]:
    tagger = make_tagger()

    def tag(chunks: list[Chunk]) -> Tagged:
        rows, tally = tag_rows(tagger, chunks)
        return to_jsonl(rows), tally

    return tag


def _map_here(
    make_function: Callable[[], Callable[[list[Chunk]], Tagged]], batches: Iterator[list[Chunk]]
) -> Generator[Tagged, None, None]:
    yield from map(make_function(), batches)


@contextmanager
def _writing(output: Path, sources: list[Source]) -> Iterator[BinaryIO | BufferedIOBase]:
    if output == STANDARD_STREAM:
        yield sys.stdout.buffer
        return
    if output.suffix.lower() in (".csv", ".tsv", ".parquet"):
        raise InputError(
            f"{output} would hold JSONL: give it a name that ends in .jsonl. "
            "With --ray, a name that ends in .parquet gets Parquet."
        )
    with ExitStack() as stack:
        path = output
        if output.is_file() or output.is_dir() or not output.exists():  # not a pipe or a device
            inputs = [Path("/dev/stdin") if s.path == STANDARD_STREAM else s.path for s in sources]
            path = stack.enter_context(replacing(output.resolve(), inputs=inputs))
        file = stack.enter_context(path.open("wb"))
        if output.suffix.lower() == ".gz":
            yield stack.enter_context(gzip.GzipFile(output.name, "wb", 1, file))
        else:
            yield file
