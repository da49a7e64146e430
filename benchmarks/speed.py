"""Time trained systems on a corpus's test set, on one thread and in one run.

Cold is a new process's first pass, with the kernels loaded. Warm is its second. Each figure is
the best of several rounds, in which the systems take turns: other load can only slow a round down.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import spacy

from .common import ONE_THREAD, data_path, machine, model_path, read_docs, save_result
from .systems import SYSTEMS, run_training

_SYSTEM_HELP = (
    "[OTHER_CORPUS/]SYSTEM, or `release`. Add +numpy-blas to take spaCy off BLIS, and +avx2 to "
    "keep our kernels and NumPy's BLAS off AVX-512."
)
_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
}
_FIRST_ENTITY = "import spacy; assert spacy.load(sys.argv[1])(sys.argv[2]).ents"
# Python then answers `import torch` as if it were not installed.
_HIDE_TORCH = "sys.modules['torch'] = None"
# Enough for it to find as many entities as a finished model, and so to take as long.
_RELEASE_STEPS = "1000"


def locate(run: str, corpus: str, release: Path | None) -> tuple[Path, dict[str, str]]:
    """The pipeline that `run` names, and the environment to run it in."""
    name, *variants = run.split("+")
    other, _, system = name.rpartition("/")
    environment = os.environ | ONE_THREAD | (_AVX2 if "avx2" in variants else {})
    if system == "release":
        environment["PYTHONPATH"] = str(release)
    return model_path(other or corpus, system), environment


def time_passes(run: str, corpus: str, release: Path | None) -> dict[str, float]:
    model, environment = locate(run, corpus, release)
    script = Path(__file__).with_name("timing.py")
    command = [sys.executable, script, model, data_path(corpus, "test"), data_path(corpus, "dev")]
    command += ["numpy-blas"] if "+numpy-blas" in run else []
    return json.loads(subprocess.check_output(command, env=environment))


def best_of(rounds: list[dict[str, float]]) -> dict[str, float]:
    """The most words a second, and the least latency."""
    return {
        name: round((min if name == "latency_ms" else max)(each[name] for each in rounds), 3)
        for name in rounds[0]
    }


def time_start(run: str, corpus: str, release: Path | None, text: str) -> dict[str, float]:
    """Seconds from a new process to the first entity. Only a release may need PyTorch."""
    model, environment = locate(run, corpus, release)
    program = "; ".join(["import sys", *[_HIDE_TORCH] * (run != "release"), _FIRST_ENTITY])
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        environment["NUMBA_CACHE_DIR"] = cache
        for _ in range(6):
            start = time.perf_counter()
            command = [sys.executable, "-c", program, model, text]
            subprocess.run(command, env=environment, cwd=cache, check=True)
            seconds.append(round(time.perf_counter() - start, 1))
    return {"start_uncached_s": seconds[0], "start_cached_s": min(seconds[1:])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument(
        "--systems", nargs="+", default=["ner-efficiency", "default"], help=_SYSTEM_HELP
    )
    parser.add_argument("--start-up", nargs="+", default=[], help="systems to time from nothing")
    parser.add_argument("--release", type=Path, help="a folder made by `pip install --target`")
    parser.add_argument("--vectors", help="to train the release's `default` with")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    release = args.release and args.release.resolve()
    if release:
        overrides = ["--training.max_steps", _RELEASE_STEPS]
        overrides += ["--paths.vectors", args.vectors] if args.vectors else []
        run_training(args.corpus, "release", SYSTEMS["default"][0], overrides, plugin=release)
    rounds = [
        {run: time_passes(run, args.corpus, release) for run in args.systems}
        for _ in range(args.rounds)
    ]
    systems = {run: best_of([each[run] for each in rounds]) for run in args.systems}
    dev = read_docs(args.corpus, "dev", spacy.blank("xx").vocab)
    short = (sentence for doc in dev[:60] for sentence in doc.sents if len(sentence) <= 20)
    text = max(short, key=lambda sentence: len(sentence.ents)).text
    starts = {run: time_start(run, args.corpus, release, text) for run in args.start_up}
    save_result(
        f"speed-{args.corpus}", {"machine": machine(), "systems": systems, "starts": starts}
    )


if __name__ == "__main__":
    main()
