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
from ..files import protect_inputs, replacing
from ..loading import Pipeline, import_code, load_pipeline
from ..pipeline import save_pipeline
from ..pipeline.factory import require_plugin
from ..progress import Console
from ..vectors import pruning
from ..vectors.compacting import compact_pipeline, refuse_compact
from .plugin_wheel import write_plugin_wheel


class Wheels(NamedTuple):
    """What `package` wrote. A server installs `server_plugin` in the place of `plugin`."""

    pipeline: Path
    plugin: Path
    server_plugin: Path


def package(
    model: Pipeline,
    output: str | os.PathLike,
    *,
    name: str = "lstm_crf",
    version: str = "0.1.0",
    prune_vectors: int = 0,
    compact: bool = False,
    code: str | os.PathLike | None = None,
    quiet: bool = False,
) -> Wheels:
    """Build the wheels of a pipeline and of the plugin, with no network.

    model: The pipeline, or its name or folder. It is left as it is.
    output: The folder for the wheels.
    name, version: The package is `<lang>_<name>`, and its version has three parts.
    prune_vectors: How many rows of word vectors to keep, or 0 for all.
    compact: Whether to keep the vectors in 8 bits, in a memory-mapped table of the component's
        own. The wheel is then smaller and loads faster, but has no `token.vector` and cannot train.
    code: A Python file that registers the pipeline's own components or functions. It goes into
        the wheel, which runs it when it is imported.
    quiet: Whether to print nothing.

    Returns the paths of the wheels.
    """
    console, folder = Console(quiet), Path(output).expanduser()
    _check_names(name, version)
    import_code(code)
    with protect_inputs(model, code), TemporaryDirectory() as scratch:
        nlp = load_copy(model, Path(scratch, "copy"))
        _keep_held_out_score(nlp)
        _shrink_vectors(nlp, prune_vectors, compact)
        require_plugin(nlp)
        nlp.meta |= {"name": name.removeprefix(f"{nlp.lang}_"), "version": version}
        module = f"{nlp.lang}_{nlp.meta['name']}"
        built = _build_wheel(nlp, module, code, Path(scratch))
        with replacing(folder / built.name, kind="wheels") as partial:
            shutil.move(built, partial)
        server = write_plugin_wheel(folder / "server", for_server=True)
        wheels = Wheels(folder / built.name, write_plugin_wheel(folder), server)
    for wheel in wheels:
        console.say(f"Wrote {wheel} ({wheel.stat().st_size / 1e6:.1f} MB)")
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    pipeline, plugin, server_plugin = map(str, wheels)
    console.say(f"Install with: pip install {quote([plugin, pipeline])}")
    console.say(f'Then, in Python: spacy.load("{module}")')
    console.say(f"On a server, without PyTorch: pip install {quote([server_plugin, pipeline])}")
    console.say(f"Then serve it with: spacy lstm-crf serve {module}")
    return wheels


def load_copy(pipeline: Pipeline, scratch: Path) -> Language:
    """Load a pipeline that may then be changed. A `Language` is copied by way of `scratch`."""
    if isinstance(pipeline, Language):
        save_with_licences(pipeline, scratch)
        return load_pipeline(scratch)
    return load_pipeline(pipeline)


def save_with_licences(nlp: Language, folder: Path) -> None:
    """Save `nlp`, with the licence files of the folder that it was loaded from."""
    save_pipeline(nlp, folder)
    for licence in nlp.path.glob("LICENSE*") if nlp.path else ():
        shutil.copy(licence, folder)


def _check_names(name: str, version: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        raise InputError(f"--name: {name!r} will not do. Use letters and digits joined by _.")
    # `spacy project run` reads 1.10 as the number 1.1, so two parts cannot be trusted.
    if not re.fullmatch(r"\d+\.\d+\.\d+((a|b|rc|\.post|\.dev)\d+)?", version):
        raise InputError(f"--version: {version!r} will not do. Give three parts, as in 1.2.0.")


def _keep_held_out_score(nlp: Language) -> None:
    """`spacy train` records the loss, and the dev score by which it chose. Neither is a test."""
    if nlp.meta.get("held_out"):
        return
    nlp.meta |= {"performance": {}, "notes": "No held-out score is recorded for this pipeline."}
    # The project's `score` step leaves its report beside the model.
    model = Path(nlp.path)
    report = model.parent / "report" / "report.json"
    if report.is_file() and report.stat().st_mtime >= (model / "meta.json").stat().st_mtime:
        figures = srsly.read_json(report)
        if Path(figures["model"]).resolve() == model.resolve():
            method = f"on {Path(figures['data']).name}"
            training = {"is_agreement": False, "is_held_out": True, "method": method}
            record_score(nlp.meta, figures | {"training": training | figures.get("training", {})})


def _shrink_vectors(nlp: Language, n_rows: int, compact: bool) -> None:
    """Prune the vectors and make them compact, as asked, and say so on the model card."""
    if n_rows:
        refuse_compact(nlp.meta, "The pipeline", "the model for --prune-vectors")
    n_before = nlp.vocab.vectors.shape[0]
    if pruning.prune_vectors(nlp, n_rows):
        nlp.meta["performance"] = {}
        nlp.meta["notes"] += (
            f" The vectors have since been pruned from {n_before:,} rows to {n_rows:,}, which "
            "can cost accuracy."
        )
    if compact and compact_pipeline(nlp):
        nlp.meta["notes"] += (
            " The vectors have since been made compact, which changes a few entities. This "
            "pipeline has no token.vector, and cannot be trained further."
        )


def _build_wheel(nlp: Language, module: str, code: str | os.PathLike | None, folder: Path) -> Path:
    """Build the wheel of the package `module` somewhere under `folder`, and return its path."""
    save_with_licences(nlp, folder / "pipeline")
    with redirect_stdout(io.StringIO()):
        write_package(folder / "pipeline", folder, create_sdist=False)
    source = folder / f"{module}-{nlp.meta['version']}"
    if code is not None:
        # Given the file, spaCy would run it a second time, and fail on any extension that it sets.
        shutil.copy(Path(code).expanduser(), source / module / "custom_code.py")
        with (source / module / "__init__.py").open("a", encoding="utf-8") as file:
            file.write("\n\nfrom . import custom_code\n")
    command = [sys.executable, "-c", "import setuptools.build_meta as b; b.build_wheel('dist')"]
    run = subprocess.run(command, cwd=source, capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise InputError(f"The wheel could not be built.\n{run.stderr[-2000:]}")
    return next(source.glob("dist/*.whl"))
