"""CPU time and peak memory of converting a token file, and the same file ten times over.

    python -m benchmarks.reading eng.train eng.testa eng.testb

Several files are joined into one. Each size runs in a new process. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

from spacy_lstm_crf.corpus import blank_pipeline, read_corpus, write_docs


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def measure(path: Path, lang: str) -> str:
    """A row of the table. Time and memory are those added to a process that has spaCy loaded."""
    nlp = blank_pipeline(lang)
    memory, start = peak_megabytes(), time.process_time()
    docs = read_corpus(path, nlp).docs
    read, read_memory = time.process_time(), peak_megabytes()
    write_docs(docs, path.with_suffix(".spacy"))
    written = time.process_time()
    return (
        f"| {path.stat().st_size / 1e6:.1f} MB | {sum(map(len, docs)):,} "
        f"| {read - start:.1f} s | {read_memory - memory:,.0f} MB "
        f"| {written - start:.1f} s | {peak_megabytes() - memory:,.0f} MB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path, help="column files in one layout")
    parser.add_argument("--lang", default="en")
    parser.add_argument("--copies", nargs="+", type=int, default=[1, 10])
    args = parser.parse_args()
    data = b"\n".join(path.read_bytes() for path in args.files) + b"\n"
    print("| File | Tokens | Reading: CPU | peak memory | With writing: CPU | peak memory |")
    print("|---:" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for copies in args.copies:
            path = Path(folder, "corpus.txt")
            with path.open("wb") as file:
                file.writelines([data] * copies)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(measure, (path, args.lang)), flush=True)


if __name__ == "__main__":
    main()
