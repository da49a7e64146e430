"""Tagging on this machine, to one JSONL file or standard output."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from ..files import check_not_input, is_stream, replacing
from ..sources.chunks import Chunk, batched
from ..sources.inputs import Source, read_chunks
from ..sources.limits import CHUNK_BYTES
from ..sources.paths import STANDARD_STREAM
from .jsonl import to_jsonl
from .rows import tag_rows
from .tagger import BatchTagger
from .tally import Tally
from .workers import map_in_workers

Lines = tuple[bytes, Tally]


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
    size = 0 if any(source.file.is_stream for source in sources) else CHUNK_BYTES // 2
    batches = batched(read_chunks(sources), size)
    make_function = partial(_make_function, make_tagger)
    if n_process == 1:
        results = _map_here(make_function, batches)
    else:
        results = map_in_workers(make_function, batches, n_process)
    total = Tally()
    is_file = output != STANDARD_STREAM and output.is_file() and not is_stream(output)
    has_earlier = is_file and output.stat().st_size > 0
    # What a component prints must not land among the rows.
    with _writing(output, sources) as file, redirect_stdout(sys.stderr), closing(results):
        for lines, tally in results:
            file.write(lines)
            file.flush()
            on_progress(tally)
            total.add(tally)
        if 2 * total.n_bad > total.n_rows and has_earlier:
            raise InputError(
                f"{total.n_bad:,} of {total.n_rows:,} rows are bad, so {output} is left as it was. "
                "Mend the cause above, or name a new file."
            )


def _make_function(make_tagger: Callable[[], BatchTagger]) -> Callable[[list[Chunk]], Lines]:
    tagger = make_tagger()

    def tag(chunks: list[Chunk]) -> Lines:
        rows, tally = tag_rows(tagger, chunks)
        return to_jsonl(rows), tally

    return tag


def _map_here(
    make_function: Callable[[], Callable[[list[Chunk]], Lines]], batches: Iterator[list[Chunk]]
) -> Generator[Lines, None, None]:
    yield from map(make_function(), batches)


@contextmanager
def _writing(output: Path, sources: list[Source]) -> Iterator[BinaryIO]:
    paths = [source.file.path for source in sources]
    inputs = [Path("/dev/stdin") if path == STANDARD_STREAM else path for path in paths]
    if output == STANDARD_STREAM:
        yield sys.stdout.buffer
        return
    if output.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx", ".zip"):
        raise InputError(
            f"{output} would hold JSONL: give it a name that ends in .jsonl. "
            "With --ray, a name that ends in .parquet gets Parquet."
        )
    with ExitStack() as stack:
        check_not_input(output, inputs)
        # A stream is added to: the shell may have opened a file for it with `>>`.
        path = output if is_stream(output) else stack.enter_context(replacing(output))
        file: Any = stack.enter_context(path.open("ab"))
        if output.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile(output.name, "wb", 1, file))
        elif packer := {".bz2": bz2, ".xz": lzma}.get(output.suffix.lower()):
            file = stack.enter_context(packer.open(file, "wb"))
        yield file
