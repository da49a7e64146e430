"""Tagging on Ray Data.

Reading tasks cut the files into pieces with the readers of a plain run. A pool of actors tags
each piece and writes it as one part. Only the counts come back to the driver.
"""

import logging
import math
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
import ray.data
from spacy.training.batchers import minibatch_by_words

from ..errors import InputError
from ..sources.chunks import Chunk
from ..sources.inputs import TextFile, read_chunks
from ..sources.limits import CHUNK_BYTES
from .parquet import infer_schema, merge_schemas, output_schema
from .parts import write_part
from .rows import RowTagger, in_batches
from .tally import Tally

MAX_PART_BYTES = 8 * 1024 * 1024
PARTS_A_WORKER = 4  # at least, so that a small input is still shared out
WORKERS_A_READER = 16
READERS_IF_GROWING = 4  # their number is fixed at the start, so it allows for a larger pool
NOT_SHARED = "Every node must see the pipeline, the input and the output under the same paths."


def run_job(
    tagger: RowTagger,
    sources: list[TextFile],
    folder: Path,
    suffix: str,
    with_unsure: bool,
    n_process: int,
) -> Iterator[Tally]:
    """Tag the sources into parts in `folder`, on the cluster that this process has joined.

    suffix: ".jsonl" or ".parquet".
    with_unsure: Whether Parquet needs a column for the entities under `min_prob`.
    n_process: The most workers, or -1 for a pool that grows with the cluster.
    """
    max_workers = None if n_process == -1 else n_process
    # The pool starts with a worker for each CPU that there is now, less those left for reading.
    n_cpus = int(ray.cluster_resources().get("CPU", 0))
    n_workers = max(1, n_cpus * WORKERS_A_READER // (WORKERS_A_READER + 1))
    n_workers = min(n_workers, max_workers or n_workers)
    yield Tally(notes={"workers": f"Workers on Ray: {n_workers}"})
    context = ray.data.DataContext.get_current()
    context.target_max_block_size = 1  # Each piece is passed on as soon as it is read.
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    pieces = _read(sources, max_workers or n_workers, grows=max_workers is None)
    schema = None
    if suffix == ".parquet":
        # A first pass, so that all the parts have the same columns.
        schema_of = partial(_apply, lambda _, chunks: infer_schema(chunks, tagger.keep))
        schemas = pieces.map_batches(schema_of, batch_size=1, batch_format="pyarrow")
        fields = merge_schemas(each for _, each in sorted(_results(schemas)))
        schema = output_schema(fields, with_unsure=with_unsure)
    tallies = pieces.map_batches(
        _Worker,
        fn_constructor_args=(tagger, folder, suffix, schema),
        batch_size=1,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(
            min_size=n_workers, max_size=max_workers, max_tasks_in_flight_per_actor=2
        ),
        num_cpus=1,
    )
    for name, tally in _results(tallies):
        if not (folder / (name + suffix)).exists():
            raise InputError(f"A worker's part did not arrive in {folder}. {NOT_SHARED}")
        yield tally


def _read(sources: list[TextFile], n_workers: int, *, grows: bool) -> ray.data.Dataset:
    part_bytes = sum(source.file.n_bytes for source in sources) // (PARTS_A_WORKER * n_workers)
    part_bytes = min(max(part_bytes, CHUNK_BYTES // 2), MAX_PART_BYTES)
    sources = [
        replace(source, file=replace(source.file, path=source.file.path.absolute()))
        for source in sources
    ]
    groups = minibatch_by_words(
        sources, part_bytes, 0, get_length=lambda source: min(source.file.n_bytes, part_bytes)
    )
    tables = [_pack(f"part-{number:05}", group) for number, group in enumerate(groups)]
    n_readers = max(math.ceil(n_workers / WORKERS_A_READER), READERS_IF_GROWING if grows else 1)
    # Readers reserve no CPU, so workers cannot starve them even on a cluster that is busy. That
    # also keeps Ray from fusing them into the workers, which would give each file to just one.
    return ray.data.from_arrow(tables).map_batches(
        partial(_cut, part_bytes),
        batch_size=1,
        batch_format="pyarrow",
        compute=ray.data.TaskPoolStrategy(size=n_readers),
        num_cpus=0,
    )


def _cut(part_bytes: int, table: pa.Table) -> Iterator[pa.Table]:
    """Cut files into named pieces: the same ones each time, should Ray run this again."""
    name, sources = _unpack(table)
    try:
        for number, chunks in enumerate(in_batches(read_chunks(sources), part_bytes)):
            yield _pack(f"{name}-{number:05}", chunks)
    except InputError as error:
        seen = all(source.file.path.exists() for source in sources)
        yield _pack(name, error if seen else InputError(f"{error} {NOT_SHARED}"))


def _apply(function: Callable[[str, list[Chunk]], Any], table: pa.Table) -> pa.Table:
    """Map a piece. A fault in the input goes on as a value, to reach the user with no traceback."""
    name, value = _unpack(table)
    if isinstance(value, InputError):
        return table
    try:
        return _pack(name, function(name, value))
    except (InputError, FileNotFoundError) as error:  # The driver had found these paths.
        return _pack(name, InputError(f"{error} {NOT_SHARED}"))
    except OSError as error:
        return _pack(name, InputError(str(error)))


@dataclass(eq=False)
class _Worker:
    tagger: RowTagger
    folder: Path
    suffix: str
    schema: pa.Schema | None

    def __call__(self, table: pa.Table) -> pa.Table:
        return _apply(self._write, table)

    def _write(self, name: str, chunks: list[Chunk]) -> Tally:
        return write_part(self.tagger, chunks, self.folder / (name + self.suffix), self.schema)


def _results(dataset: ray.data.Dataset) -> Iterator[tuple[str, Any]]:
    try:
        for table in dataset.iter_batches(batch_size=1, batch_format="pyarrow", prefetch_batches=0):
            name, value = _unpack(table)
            if isinstance(value, InputError):
                raise value
            yield name, value
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"The Ray job failed. {error}") from None


def _pack(name: str, value: Any) -> pa.Table:
    return pa.table({"name": [name], "value": pa.array([pickle.dumps(value)], pa.large_binary())})


def _unpack(table: pa.Table) -> tuple[str, Any]:
    return table["name"][0].as_py(), pickle.loads(table["value"][0].as_py())
