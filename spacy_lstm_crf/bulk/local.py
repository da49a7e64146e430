"""Tagging on this machine, in one process or several, to one JSONL file or standard output."""

import os
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import IO

from joblib.externals import loky
from smart_open.compression import compression_wrapper

from ..errors import InputError
from ..files import check_not_input, is_stream, replacing
from ..sources.chunks import Chunk
from ..sources.inputs import TextFile, read_chunks
from ..sources.limits import CHUNK_BYTES
from ..sources.paths import STANDARD_STREAM
from .jsonl import to_jsonl
from .rows import RowTagger, in_batches
from .tally import Tally

# How many batches may be read ahead for each worker. This keeps memory flat.
_BATCHES_AHEAD = 4
# An idle worker ends after this long, so none is left behind if its parent is killed.
_IDLE_SECONDS = 300
_workers_tagger: RowTagger  # Only a worker process has this.


def tag_locally(
    tagger: RowTagger, sources: list[TextFile], output: Path, n_process: int
) -> Generator[Tally, None, None]:
    """Tag the sources in order, and yield each batch's tally. The file appears only at the end."""
    batches = in_batches(read_chunks(sources), CHUNK_BYTES)
    if any(source.file.is_stream for source in sources):  # Its rows must not wait for more.
        batches = ([chunk] for chunk in read_chunks(sources))
    batches = chain([[]], batches)  # A wrong pipeline is reported even if there is no input.
    if n_process == 1:
        results = (_tag(batch, tagger) for batch in batches)
    else:
        results = _tag_in_workers(tagger, batches, n_process)
    with _writing(output) as file, closing(results):
        for lines, tally in results:
            file.write(lines)
            file.flush()
            yield tally


def _tag(chunks: list[Chunk], tagger: RowTagger | None = None) -> tuple[bytes, Tally]:
    with redirect_stdout(sys.stderr):  # What a component prints must not land among the rows.
        rows, tally = (tagger or _workers_tagger)(chunks)
    return to_jsonl(rows), tally


def _tag_in_workers(
    tagger: RowTagger, batches: Iterable[list[Chunk]], n_process: int
) -> Generator[tuple[bytes, Tally], None, None]:
    env = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
    pool = loky.ProcessPoolExecutor(
        n_process, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(tagger,), env=env
    )
    pending: deque[Future] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(_tag, batch))
            while pending and (pending[0].done() or len(pending) > _BATCHES_AHEAD * n_process):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except loky.BrokenProcessPool as error:
        message = "A worker process died. If memory ran out, lower --n-process."
        raise ChildProcessError(message) from error
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(tagger: RowTagger) -> None:
    global _workers_tagger
    _workers_tagger = tagger
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us all. The parent handles it.


@contextmanager
def _writing(output: Path) -> Iterator[IO[bytes]]:
    if output == STANDARD_STREAM:
        yield sys.stdout.buffer
        return
    if output.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx", ".zip"):
        raise InputError(
            f"{output} would hold JSONL: give it a name that ends in .jsonl. "
            "With --ray, a name that ends in .parquet gets Parquet."
        )
    check_not_input(output)
    with ExitStack() as stack:
        # A stream is added to, as the shell may have opened a file for it with `>>`.
        path = output if is_stream(output) else stack.enter_context(replacing(output))
        file = stack.enter_context(path.open("ab"))
        yield stack.enter_context(compression_wrapper(file, "wb", filename=output.name))
