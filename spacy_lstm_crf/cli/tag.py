"""`spacy lstm-crf tag`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ..bulk import BatchTagger
from ..bulk.redaction import Style
from ..errors import InputError
from ..files import exiting_on_signals, protect_inputs
from ..sources.chunks import Format
from ._app import app, exit_on_bad_input

if TYPE_CHECKING:
    from ..bulk.progress import Progress
    from ..sources.inputs import Source


@app.command("tag")
def tag(
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline's folder or package name."),
    input_path: Path = typer.Argument(
        ...,
        metavar="IN",
        help="Text lines, JSON, CSV, Parquet or .xlsx: a file, a folder, a zip, or - for "
        "standard input.",
    ),
    output_path: Path = typer.Argument(
        ...,
        metavar="OUT",
        help="A JSONL file, or - for standard output. With --ray, a new folder of JSONL parts, "
        "or of Parquet parts if its name ends in .parquet.",
    ),
    text_field: str | None = typer.Option(
        None, help="The field or column that holds the text.  [default: text]"
    ),
    min_prob: str | None = typer.Option(
        None,
        metavar="P|LABEL=P,...",
        help="Keep only entities at least this probable, such as 0.9 or PER=0.2,ORG=0.6.",
    ),
    redact: Style | None = typer.Option(
        None, help="Replace each entity in the text with [PERSON], ****** or [PERSON_1]."
    ),
    n_process: int | None = typer.Option(
        None,
        help="Worker processes, or -1 for one on each CPU.  [default: 1; with --ray, -1]",
    ),
    format: Format | None = typer.Option(None, help="The input's format.  [default: detected]"),
    encoding: str | None = typer.Option(None, help="The input's encoding.  [default: detected]"),
    gpu_id: int = typer.Option(-1, "--gpu-id", "-g", help="The GPU to tag on, or -1 for the CPU."),
    ray: bool = typer.Option(False, "--ray", help="Run on Ray Data, from the extra `ray`."),
    ray_address: str | None = typer.Option(
        None,
        metavar="HOST:PORT",
        help="The Ray cluster to join. Implies --ray.  [default: RAY_ADDRESS, or a local cluster]",
    ),
) -> None:
    """Find the entities in many texts. Each row keeps its fields and gains "ents"."""
    from ..bulk.local import tag_locally
    from ..bulk.progress import Progress
    from ..sources.inputs import InputOptions, find_sources

    with (
        exit_on_bad_input(),
        protect_inputs(model),
        exiting_on_signals(),
        _ending_with_the_reader(),
    ):
        if n_process is not None and n_process < 1 and n_process != -1:
            raise InputError(f"--n-process must be at least 1, or -1, not {n_process}.")
        if gpu_id >= 0 and (ray or ray_address):
            raise InputError("Ray's workers tag on CPUs. Leave out --gpu-id or --ray.")
        sources, skipped = find_sources(input_path, InputOptions(text_field, format, encoding))
        # Ray's workers have another working folder.
        name = os.path.abspath(model) if os.path.exists(model) else model
        make_tagger = partial(BatchTagger, name, min_prob=min_prob, redact=redact, gpu_id=gpu_id)
        with Progress(sum(source.file.n_bytes for source in sources), skipped) as progress:
            if ray or ray_address:
                wanted = None if n_process == -1 else n_process
                _tag_on_ray(make_tagger, sources, output_path, ray_address, wanted, progress)
            else:
                n_process = _count_cpus() if n_process == -1 else n_process or 1
                tag_locally(
                    make_tagger, sources, output_path, n_process=n_process, on_progress=progress.add
                )
        if redact:
            progress.say(
                "Only the text was redacted: other fields are copied as they are. No model finds "
                "every name, so check a sample of the output."
            )
    if progress.total.n_bad:
        raise typer.Exit(1)


def _tag_on_ray(
    make_tagger: Callable[[], BatchTagger],
    sources: list["Source"],
    output: Path,
    address: str | None,
    wanted: int | None,
    progress: "Progress",
) -> None:
    from ..bulk.parts import new_folder
    from ..bulk.ray_cluster import ray_cluster

    if any(source.file.is_stream for source in sources):
        raise InputError("--ray reads a file or a folder, not standard input or a pipe.")
    with new_folder(output) as folder:
        with_unsure = make_tagger().may_be_unsure  # a wrong pipeline fails before a cluster starts
        with ray_cluster(address):
            from ..bulk.ray_job import count_workers, tag_on_ray

            n_workers = count_workers(wanted)
            progress.say(f"Workers on Ray: {n_workers}")
            tag_on_ray(
                make_tagger,
                sources,
                folder,
                as_parquet=output.suffix.lower() == ".parquet",
                with_unsure=with_unsure,
                n_workers=n_workers,
                max_workers=wanted,
                on_progress=progress.add,
            )


def _count_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _ending_with_the_reader() -> Iterator[None]:
    """End quietly when the reader of a pipe does, as `head` will."""
    try:
        yield
    except BrokenPipeError:
        # Python would complain again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(141) from None
