"""Time `spacy lstm-crf tag` on a long stream, with one process and with several.

The stream is the corpus's texts as JSONL, repeated until it is long enough, so the caches of
words are warm for most of it. `ratio` compares whole commands. `ratio_after_start` leaves out
what each takes to tag one row: importing spaCy, loading the pipeline and ending.
"""

import argparse
import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import spacy

from spacy_lstm_crf.corpus import read_corpus

from .common import ONE_THREAD, machine, save_result

ROUNDS = 3


def read_texts(path: Path) -> list[str]:
    if path.suffix == ".txt":
        texts = path.read_text("utf-8").splitlines()
    else:
        texts = [doc.text for doc in read_corpus(path, spacy.blank("xx")).docs]
    return [text for text in texts if text.strip()]


def write_stream(texts: list[str], n_words: int, path: Path) -> int:
    """Write at least `n_words` words, counted between spaces, and say how many."""
    written = 0
    with path.open("w") as file:
        for number, text in enumerate(cycle(texts)):
            print(json.dumps({"id": number, "text": text}), file=file)
            written += len(text.split())
            if written >= n_words:
                break
    return written


def time_tag(model: str, source: Path, output: Path, n_process: int) -> float:
    command = [sys.executable, "-m", "spacy", "lstm-crf", "tag", model, str(source), str(output)]
    start = time.perf_counter()
    subprocess.run([*command, f"--n-process={n_process}"], env=os.environ | ONE_THREAD, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path, help="a .txt file of texts, or what `convert` reads")
    parser.add_argument("--words", type=int, default=5_000_000, help="the stream's length")
    parser.add_argument("--n-process", type=int, default=2)
    parser.add_argument("--save", action="store_true", help="keep the figures under results/")
    args = parser.parse_args()
    texts = read_texts(args.corpus)
    if not texts:
        parser.error(f"{args.corpus} has no text")
    spacy.load(args.model)(texts[0])  # compiles the kernels, if they are not cached

    with tempfile.TemporaryDirectory() as folder:
        row, stream, one, several = (Path(folder, f"{name}.jsonl") for name in range(4))
        write_stream(texts, 1, row)
        n_words = write_stream(texts, args.words, stream)
        runs = [(one, 1), (several, args.n_process)]

        def best_times(source: Path) -> list[float]:
            rounds = [[time_tag(args.model, source, *run) for run in runs] for _ in range(ROUNDS)]
            return list(map(min, *rounds))

        starts, seconds = best_times(row), best_times(stream)
        if not filecmp.cmp(one, several, shallow=False):
            sys.exit("The two runs wrote different rows.")

    result = {
        "machine": machine(),
        "words": n_words,
        "n_process": [1, args.n_process],
        "seconds": [round(value, 2) for value in seconds],
        "start_seconds": [round(value, 2) for value in starts],
        "ratio": round(seconds[0] / seconds[1], 3),
        "ratio_after_start": round((seconds[0] - starts[0]) / (seconds[1] - starts[1]), 3),
    }
    if args.save:
        save_result("tag-scaling", result)
    else:
        print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
