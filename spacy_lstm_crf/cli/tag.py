"""`spacy lstm-crf tag`."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import typer
from tqdm import tqdm

from ..bulk import BatchTagger
from ..bulk.redaction import Style
from ..bulk.rows import RowTagger
from ..bulk.tally import Tally
from ..errors import InputError
from ..files import exiting_on_signals, protect_inputs
from ..loading import locate_pipeline
from ..progress import Console
from ..sources.chunks import Format
from ..sources.inputs import InputOptions, find_sources
from ..sources.messages import count
from ._app import CODE, app, exit_on_bad_input

_console = Console(to_stderr=True)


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
    keep: str | None = typer.Option(
        None,
        metavar="FIELD,...",
        help="With --redact, the fields to copy as they are.  [default: none]",
    ),
    code: Path | None = CODE,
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
    from joblib import cpu_count

    from ..bulk.local import tag_locally
    from ..bulk.ray_cluster import tag_on_ray

    model = locate_pipeline(model)
    kept = [name.strip() for name in (keep or "").split(",") if name.strip()]
    with exit_on_bad_input(), exiting_on_signals():
        if n_process is not None and n_process < 1 and n_process != -1:
            raise InputError(f"--n-process must be at least 1, or -1, not {n_process}.")
        if gpu_id >= 0 and (ray or ray_address):
            raise InputError("Ray's workers tag on CPUs. Leave out --gpu-id or --ray.")
        if kept and not redact:
            raise InputError("--keep is for --redact. Without that, every field is kept.")
        sources, skipped = find_sources(input_path, InputOptions(text_field, format, encoding))
        if skipped:
            shown = ", ".join(skipped[:5]) + (", ..." if len(skipped) > 5 else "")
            _console.say(f"Passing over {count(len(skipped), 'file')} of another kind: {shown}")
        make_tagger = partial(
            BatchTagger,
            # The paths are absolute because Ray's workers have another working folder.
            os.path.abspath(model) if os.path.exists(model) else model,
            code=code and code.expanduser().absolute(),
            min_prob=min_prob,
            redact=redact,
            gpu_id=gpu_id,
        )
        tagger, total = RowTagger(make_tagger, kept if redact else None), Tally()
        if ray or ray_address:
            tallies = tag_on_ray(tagger, sources, output_path, ray_address, n_process or -1)
        else:
            n_process = cpu_count() if n_process == -1 else n_process or 1
            tallies = tag_locally(tagger, sources, output_path, n_process)
        n_bytes = sum(source.file.n_bytes for source in sources)
        with (
            protect_inputs(model, code, *{source.file.path for source in sources}),
            tqdm(total=n_bytes, unit="B", unit_scale=True, leave=False, disable=None) as bar,
            closing(tallies),
        ):
            for tally in tallies:
                for line in total.add(tally):
                    _console.say(line)
                bar.update(tally.counts["bytes"])
    for line in total.summary():
        _console.say(line)
    if redact:
        _console.say("No model finds every name, so check a sample of the output.")
    if total.counts["bad"]:
        raise typer.Exit(1)
