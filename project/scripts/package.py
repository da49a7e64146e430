"""Build the wheel of a trained pipeline, and the wheel of the plugin that it needs."""

import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from spacy.cli.package import has_build, package
from wasabi import msg

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.files import replacing

from . import prune
from ._cli import CHECKOUT, run_script

PLUGIN = "spacy-lstm-crf"


def main(
    model: Path,
    output: Path,
    name: str = "lstm_crf",
    version: str = "0.1.0",
    prune_vectors: int = 0,
) -> None:
    """Put the wheels of the pipeline MODEL and of the plugin in the folder OUTPUT."""
    if not has_build():
        raise InputError("Building wheels needs the package `build`. Run `pip install build`.")
    with TemporaryDirectory() as scratch:
        source = write_source(model, Path(scratch), name, version, prune_vectors)
        pipeline_wheel = build_wheel(source, output, "--wheel")
    # With no flag the wheel is made from an sdist, so nothing stale in build/ gets into it.
    wheels = [build_wheel(CHECKOUT, output), pipeline_wheel]
    for wheel in wheels:
        msg.good(f"{wheel} ({wheel.stat().st_size / 1e6:.1f} MB)")
    print(f"Install both with: pip install {shlex.join(map(str, wheels))}")
    print(f'Then, in Python: spacy.load("{source.name.partition("-")[0]}")')


def write_source(model: Path, folder: Path, name: str, version: str, n_vectors: int) -> Path:
    """Write the source of the pipeline's package under `folder`, and return where it is."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        raise InputError(f"--vars.name: {name!r} will not do. Use letters and digits joined by _.")
    # `spacy project run` reads 1.10 as the number 1.1, so two parts cannot be trusted.
    if not re.fullmatch(r"\d+\.\d+\.\d+((a|b|rc|\.post|\.dev)\d+)?", version):
        raise InputError(f"--vars.version: {version!r} will not do. Give three parts, as in 1.2.0.")
    if not (model / "meta.json").is_file():
        raise InputError(f"There is no pipeline in {model}. Run `spacy project run train` first.")
    nlp = spacy.load(model)
    n_before = nlp.vocab.vectors.shape[0]
    if prune.prune_vectors(nlp, n_vectors):
        msg.info(f"Kept {n_vectors:,} of {n_before:,} vectors")
        nlp.meta.pop("performance", None)  # Measured with all the vectors.
    elif n_vectors:
        msg.info(f"Nothing to prune: the pipeline has {n_before:,} vectors")
    # Left to itself, `spacy package` would refuse the plugin's next minor version.
    extra = "[ja]" if nlp.lang == "ja" else ""
    nlp.meta["requirements"] = [f"{PLUGIN}{extra}>={metadata.version(PLUGIN)}"]
    nlp.meta["name"] = name.removeprefix(f"{nlp.lang}_")
    nlp.meta["version"] = version
    nlp.to_disk(folder / "pipeline")
    package(folder / "pipeline", folder, create_sdist=False, silent=False)
    return folder / f"{nlp.lang}_{nlp.meta['name']}-{version}"


def build_wheel(source: Path, output: Path, *flags: str) -> Path:
    """Build with the installed setuptools, which needs no network, and return the wheel."""
    with TemporaryDirectory() as dist:
        command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, *flags]
        run = subprocess.run([*command, source], capture_output=True, text=True, errors="replace")
        if run.returncode:
            sys.exit(f"{run.stdout}{run.stderr}Error: could not build a wheel from {source}.")
        (wheel,) = Path(dist).glob("*.whl")
        with replacing(output / wheel.name) as partial:
            shutil.move(wheel, partial)
    return output / wheel.name


if __name__ == "__main__":
    run_script(main)
