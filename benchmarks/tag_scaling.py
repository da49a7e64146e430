"""Time the whole `spacy lstm-crf tag` command, with one process and with several.

The texts are written as JSONL. `seconds` is for the whole command. `start_seconds` is what it takes
to tag one row: importing spaCy, loading the pipeline and ending. The runs take turns, and each
figure is the best of the rounds, as other load can only slow a run down.
"""

import argparse
import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import srsly

from .common import environment_for, machine, read_texts, save_result


def time_tag(model: str, source: Path, output: Path, n_process: int, plugin: Path | None) -> float:
    command = [sys.executable, "-m", "spacy", "lstm-crf", "tag", model, str(source), str(output)]
    options = {"env": environment_for(plugin), "cwd": source.parent}
    start = time.perf_counter()
    subprocess.run([*command, f"--n-process={n_process}"], check=True, **options)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("texts", type=Path, help="a text on each line; it may be gzipped")
    parser.add_argument("--words", type=int, default=4_000_000, help="how many to read, at most")
    parser.add_argument("--n-process", type=int, default=2)
    parser.add_argument("--release", type=Path, help="another version's folder, to time as well")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--save", action="store_true", help="keep the figures under results/")
    args = parser.parse_args()
    if not (texts := read_texts(args.texts, args.words)):
        parser.error(f"{args.texts} has no text")
    model = os.path.abspath(args.model) if os.path.exists(args.model) else args.model
    runs = {"one": (1, None), "several": (args.n_process, None)}
    runs |= {"release": (1, args.release)} if args.release else {}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def best_times(texts: list[str]) -> dict[str, float]:
            source = folder / "input.jsonl"
            srsly.write_jsonl(source, ({"text": text} for text in texts))
            rounds = [
                [time_tag(model, source, folder / f"{run}.jsonl", *runs[run]) for run in runs]
                for _ in range(args.rounds)
            ]
            return dict(zip(runs, map(min, zip(*rounds, strict=True)), strict=True))

        starts, seconds = best_times(texts[:1]), best_times(texts)
        if not filecmp.cmp(folder / "one.jsonl", folder / "several.jsonl", shallow=False):
            sys.exit("One process and several wrote different rows.")

    result = {
        "machine": machine(),
        "words": sum(len(text.split()) for text in texts),
        "n_process": args.n_process,
        "rounds": args.rounds,
        "runs": {
            run: {"seconds": round(seconds[run], 2), "start_seconds": round(starts[run], 2)}
            for run in runs
        },
    }
    if args.save:
        save_result("tag-command", result)
    else:
        print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
