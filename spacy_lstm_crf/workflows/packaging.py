"""`package`: the wheel of a trained pipeline, and that of the plugin which it needs."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import srsly
from spacy.cli.package import package as write_package
from spacy.language import Language

from ..errors import InputError
from ..evaluation.summary import record_score
from ..files import check_outputs, protect_inputs, replacing
from ..loading import load_pipeline
from ..pipeline import save_pipeline
from ..pipeline.requirement import require_plugin
from ..progress import Console
from ..vectors import pruning
from ..vectors.compacting import compact_pipeline, refuse_compact
from .plugin_wheel import write_plugin_wheel

_BUILD = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"


class Wheels(NamedTuple):
    """What `package` wrote. A server installs `server_plugin` in the place of `plugin`."""

    pipeline: Path
    plugin: Path
    server_plugin: Path


def package(
    model: str | os.PathLike,
    output: str | os.PathLike,
    *,
    name: str = "lstm_crf",
    version: str = "0.1.0",
    prune_vectors: int = 0,
    compact: bool = False,
    quiet: bool = False,
) -> Wheels:
    """Build the wheels of a pipeline and of the plugin, with no network.

    model: The pipeline's folder. It is left as it is.
    output: The folder for the wheels.
    name, version: The package is `<lang>_<name>`, and its version has three parts.
    prune_vectors: How many rows of word vectors to keep, or 0 for all.
    compact: Whether to keep the vectors in 8 bits, in a memory-mapped table of the component's
        own. The wheel is then smaller and loads faster, but has no `token.vector` and cannot train.
    quiet: Whether to print nothing.

    Returns the paths of the wheels.
    """
    console, folder = Console(quiet), Path(output).expanduser()
    with protect_inputs(model), TemporaryDirectory() as scratch:
        source = write_source(
            Path(model).expanduser(), Path(scratch), name, version, prune_vectors, console, compact
        )
        wheels = Wheels(
            _build_wheel(source, folder),
            write_plugin_wheel(folder),
            write_plugin_wheel(folder / "server", for_server=True),
        )
    for wheel in wheels:
        console.say(f"Wrote {wheel} ({wheel.stat().st_size / 1e6:.1f} MB)")
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    pipeline, plugin, server_plugin = map(str, wheels)
    module = source.name.partition("-")[0]
    console.say(f"Install with: pip install {quote([plugin, pipeline])}")
    console.say(f'Then, in Python: spacy.load("{module}")')
    console.say(f"On a server, without PyTorch: pip install {quote([server_plugin, pipeline])}")
    console.say(f"Then serve it with: spacy lstm-crf serve {module}")
    return wheels


def check_names(name: str, version: str, prefix: str = "--") -> None:
    """Refuse what cannot name a package. `prefix` starts the names of the two options."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        raise InputError(f"{prefix}name: {name!r} will not do. Use letters and digits joined by _.")
    # `spacy project run` reads 1.10 as the number 1.1, so two parts cannot be trusted.
    if not re.fullmatch(r"\d+\.\d+\.\d+((a|b|rc|\.post|\.dev)\d+)?", version):
        raise InputError(
            f"{prefix}version: {version!r} will not do. Give three parts, as in 1.2.0."
        )


def write_source(
    model: Path,
    folder: Path,
    name: str,
    version: str,
    n_vectors: int,
    console: Console = Console(),  # noqa: B008  It is frozen.
    compact: bool = False,
) -> Path:
    """Write the source of the pipeline's package under `folder`, and return where it is."""
    check_names(name, version)
    if not (model / "meta.json").is_file():
        inner = model / "model-best"
        advice = f"Give {inner}." if inner.is_dir() else "`spacy lstm-crf train` makes one."
        raise InputError(f"There is no pipeline in {model}. {advice}")
    nlp = load_pipeline(model)
    if n_vectors:
        refuse_compact(nlp.meta, str(model), "the model for --prune-vectors")
    _keep_held_out_score(nlp, model)
    n_before = nlp.vocab.vectors.shape[0]
    if pruning.prune_vectors(nlp, n_vectors):
        console.say(f"Kept {n_vectors:,} of {n_before:,} vectors")
        nlp.meta["performance"] = {}
        nlp.meta["notes"] += (
            f" The vectors have since been pruned from {n_before:,} rows to {n_vectors:,}, which "
            "can cost accuracy."
        )
    elif n_vectors:
        console.say(f"Nothing to prune: the pipeline has {n_before:,} vectors")
    if compact and compact_pipeline(nlp):
        nlp.meta["notes"] = (
            f"{nlp.meta.get('notes', '')} The vectors have since been made compact, which changes "
            "a few entities. This pipeline has no token.vector, and cannot be trained further."
        ).strip()
    elif compact:
        console.say("Nothing to compact: no component reads word vectors from the vocabulary")
    require_plugin(nlp)
    nlp.meta["name"] = name.removeprefix(f"{nlp.lang}_")
    nlp.meta["version"] = version
    save_pipeline(nlp, folder / "pipeline")
    for licence in model.glob("LICENSE*"):
        shutil.copy(licence, folder / "pipeline")
    with redirect_stdout(io.StringIO()):
        write_package(folder / "pipeline", folder, create_sdist=False)
    return folder / f"{nlp.lang}_{nlp.meta['name']}-{version}"


def _keep_held_out_score(nlp: Language, model: Path) -> None:
    """`spacy train` records the loss, and the dev score by which it chose. Neither is a test."""
    if nlp.meta.get("held_out"):
        return
    nlp.meta |= {"performance": {}, "notes": "No held-out score is recorded for this pipeline."}
    # The project's `score` step leaves its report beside the model.
    report = model.parent / "report" / "report.json"
    if report.is_file() and report.stat().st_mtime >= (model / "meta.json").stat().st_mtime:
        figures = srsly.read_json(report)
        if Path(figures["model"]).resolve() == model.resolve():
            method = f"on {Path(figures['data']).name}"
            training = {"is_agreement": False, "is_held_out": True, "method": method}
            record_score(nlp.meta, figures | {"training": training | figures.get("training", {})})


def _build_wheel(source: Path, folder: Path) -> Path:
    with TemporaryDirectory() as dist:
        command = [sys.executable, "-c", _BUILD, dist]
        run = subprocess.run(command, cwd=source, capture_output=True, text=True, errors="replace")
        if run.returncode:
            raise InputError(f"The wheel could not be built.\n{run.stderr[-2000:]}")
        (wheel,) = Path(dist).glob("*.whl")
        check_outputs(folder, wheel.name)
        with replacing(folder / wheel.name) as partial:
            shutil.move(wheel, partial)
    return folder / wheel.name
