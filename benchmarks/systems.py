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

from .common import ONE_THREAD, data_path, model_path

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
    "default-no-init": (_ours("default", "--init", "none"), []),
    "fast": (_ours("fast"), []),
    "accurate": (_ours("accurate"), []),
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
    extra: Sequence[str] = (),
) -> Path:
    """Train a system on one thread, unless that has been done."""
    init, overrides = SYSTEMS[system]
    is_peer = init[0] == "init"
    overrides = [*overrides, *extra]
    if vectors and not is_peer:
        init = [*init, "--vectors", vectors]
    if vectors and is_peer:
        overrides += ["--paths.vectors", vectors]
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
) -> Path:
    """Write a config by the command `init`, and train it."""
    environment = os.environ | ONE_THREAD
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
            subprocess.run(full, stdout=log, stderr=log, env=environment, check=True)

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
