"""Time trained systems on a corpus's test set, on one thread and in one run.

Cold is a freshly loaded pipeline's first pass, with the kernels compiled. Warm is its second.
Each figure is the median of several rounds, in which the systems take turns.
"""

import argparse
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import spacy
import torch
from spacy.language import Language
from thinc.api import NumpyOps
from threadpoolctl import threadpool_limits

from spacy_lstm_crf.annotation import without_annotation

from .common import ONE_THREAD, machine, model_path, read_docs, save_result, sentences

_FIRST_ENTITY = "import spacy, sys; assert spacy.load(sys.argv[1])(sys.argv[2]).ents"


def words_per_second(nlp: Language, corpus: str) -> float:
    docs = [without_annotation(doc) for doc in read_docs(corpus, "test", nlp.vocab)]
    gc.collect()
    start = time.perf_counter()
    for doc in nlp.pipe(docs):
        _ = doc.ents
    return sum(map(len, docs)) / (time.perf_counter() - start)


def latency_ms(nlp: Language, texts: list[str]) -> float:
    times = []
    for text in texts:
        start = time.perf_counter()
        _ = nlp(text).ents
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def seconds_to_first_entity(model: Path, text: str, cache: str) -> float:
    start = time.perf_counter()
    environment = os.environ | ONE_THREAD | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", _FIRST_ENTITY, model, text], env=environment, check=True)
    return round(time.perf_counter() - start, 1)


def load(run: str, corpus: str) -> Language:
    """`run` is SYSTEM, or OTHER_CORPUS/SYSTEM, and may end in +numpy-blas."""
    other, _, system = run.removesuffix("+numpy-blas").rpartition("/")
    nlp = spacy.load(model_path(other or corpus, system))
    if run.endswith("+numpy-blas"):
        for _, pipe in nlp.pipeline:
            for node in pipe.model.walk():
                node.ops = NumpyOps(use_blis=False)
    return nlp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument(
        "--systems", nargs="+", default=["ner-efficiency", "default"], help=load.__doc__
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--start-up", action="store_true", help="also time the first two systems from a new process"
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)

    dev = read_docs(args.corpus, "dev", spacy.blank("xx").vocab)
    short = [doc for doc in sentences(dev[:60]) if 8 <= len(doc) <= 20][:300]
    texts = [doc.text for doc in short]
    load(args.systems[-1], args.corpus)(texts[0])  # compiles the kernels, or loads them
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(args.rounds):
        for system in args.systems:
            nlp = load(system, args.corpus)
            for name in ("cold", "warm"):
                samples[system][name].append(words_per_second(nlp, args.corpus))
            # These are dev sentences, so the word table has seen only their common words.
            samples[system]["latency_ms"].append(latency_ms(nlp, texts))
    systems = {
        system: {name: round(statistics.median(values), 3) for name, values in figures.items()}
        for system, figures in samples.items()
    }
    if args.start_up:
        text = max(short, key=lambda doc: len(doc.ents)).text
        for system in args.systems[:2]:
            with tempfile.TemporaryDirectory() as cache:
                for name in ("start_uncached_s", "start_cached_s"):
                    model = model_path(args.corpus, system)
                    systems[system][name] = seconds_to_first_entity(model, text, cache)
    save_result(f"speed-{args.corpus}", {"machine": machine(), "systems": systems})


if __name__ == "__main__":
    main()
