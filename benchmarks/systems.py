"""The systems that are compared, and how each is trained."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import srsly

from .common import ONE_THREAD, RUNS, data_path, model_path

_MODEL = "--components.lstm_crf_ner.model"
_PATIENT = ["--training.eval_frequency", "400", "--training.patience", "2400"]
_NER = [*_PATIENT, "--corpora.train.gold_preproc", "true", "--corpora.dev.gold_preproc", "true"]
# It predicts a third faster in small batches.
_SPANCAT = [*_PATIENT, "--nlp.batch_size", "8"]


def _ours(*arguments: str) -> list[str]:
    return ["lstm-crf", "init-config", "--preset", *arguments]


# Each system's command to write a config, and its overrides for `spacy train`.
SYSTEMS: dict[str, tuple[list[str], list[str]]] = {
    "ner-efficiency": (["init", "config", "-p", "ner", "-o", "efficiency"], _NER),
    "ner-accuracy": (["init", "config", "-p", "ner", "-o", "accuracy"], _NER),
    "spancat": (["init", "config", "-p", "spancat", "-o", "efficiency"], _SPANCAT),
    "spans": (_ours("default", "--nested"), []),
    "default": (_ours("default"), []),
    "default-no-vary-case": (_ours("default", "--no-vary-case"), []),
    "fast": (_ours("fast"), []),
    "fast-longer": (_ours("fast"), ["--training.max_steps", "12000"]),
    "accurate": (_ours("accurate"), []),
    "accurate-no-vary-case": (_ours("accurate", "--no-vary-case"), []),
    "paper": (_ours("paper"), []),
    "paper-no-crf": (_ours("paper"), [f"{_MODEL}.use_crf", "false"]),
    "paper-no-chars": (_ours("paper"), [f"{_MODEL}.tok2vec.include_chars", "false"]),
    "paper-no-dropout": (_ours("paper"), ["--training.dropout", "0.0"]),
    "paper-no-vectors": (_ours("paper"), [f"{_MODEL}.tok2vec.include_static_vectors", "false"]),
}
ABLATIONS = [name for name in SYSTEMS if name.startswith("paper")]


def train(
    corpus: str,
    system: str,
    *,
    lang: str = "en",
    vectors: str | None = None,
    seed: int = 0,
    numpy_blas: bool = False,
    taught: Path | None = None,
    extra: Sequence[str] = (),
) -> Path:
    """Train a system on one thread, unless that has been done. `taught` has a teacher's shards."""
    init, overrides = SYSTEMS[system]
    is_peer = init[0] == "init"
    overrides = [*overrides, *extra]
    if taught:
        both = RUNS / corpus / "taught"
        shutil.rmtree(both, ignore_errors=True)
        shutil.copytree(taught, both)
        shutil.copy(data_path(corpus, "train"), both)
        system, overrides = f"{system}-taught", [*overrides, "--paths.train", str(both)]
    if vectors:
        overrides += ["--paths.vectors", vectors]
    if vectors and is_peer:
        overrides += ["--components.tok2vec.model.embed.include_static_vectors", "true"]
    if numpy_blas and is_peer:
        overrides += ["--code", str(Path(__file__).with_name("numpy_blas.py"))]
    return run_training(corpus, system, [*init, "--lang", lang], overrides, seed)


def run_training(
    corpus: str,
    system: str,
    init: list[str],
    overrides: list[str],
    seed: int = 0,
    plugin: Path | None = None,
) -> Path:
    """Write a config by the command `init`, and train it. `plugin` is another version's folder."""
    environment = os.environ | ONE_THREAD | ({"PYTHONPATH": str(plugin)} if plugin else {})
    best = model_path(corpus, system, seed)
    folder, config = best.parent, str(best.with_name("config.cfg"))
    if (folder / "training.json").exists():
        return best
    folder.mkdir(parents=True, exist_ok=True)
    arguments = ["--output", str(folder), "--system.seed", str(seed)]
    for part in ("train", "dev"):
        arguments += [f"--paths.{part}", str(data_path(corpus, part))]
    print(f"Training {system} on {corpus}; see {folder / 'train.log'}", flush=True)
    with (folder / "train.log").open("w") as log:

        def spacy(*command: str) -> None:
            full = [sys.executable, "-u", "-m", "spacy", *command]
            subprocess.run(full, stdout=log, stderr=log, env=environment, cwd=plugin, check=True)

        spacy(*init, config, "--force")
        wall, cpu = time.perf_counter(), _child_seconds()
        spacy("train", config, *arguments, *overrides)
    times = {"seconds": time.perf_counter() - wall, "cpu_seconds": _child_seconds() - cpu}
    srsly.write_json(folder / "training.json", times | {"numpy_blas": "--code" in overrides})
    shutil.rmtree(folder / "model-last")
    return best


def _child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
