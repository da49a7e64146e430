"""Where `BatchTagger` spends its time on raw text, beside this machine's matrix speed."""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
from threadpoolctl import threadpool_limits

from spacy_lstm_crf.bulk import BatchTagger, chunk_table
from spacy_lstm_crf.kernels.matmul import Affine
from spacy_lstm_crf.models import features, frozen, tagger
from spacy_lstm_crf.pipeline import decoding

from .common import machine, read_texts, save_result

# Each stage's time leaves out that of the stages within it.
STAGES = [
    ("Finding chunks and their tokens", chunk_table.ChunkTable, "tokenize"),
    ("New chunks: spaCy's rules", chunk_table.ChunkTable, "_look_up"),
    ("New words: spelling and vectors", features.WordReader, "describe"),
    ("New words: input weights", frozen.FrozenEncoder, "_preactivations"),
    ("Word BiLSTM, and new words' character BiLSTM", frozen._Recurrence, "__call__"),
    ("Document context and tanh layer", frozen._Context, "__call__"),
    ("Segments, word table and tag scores", tagger, "_predict"),
    ("Viterbi and probabilities", decoding.Decoder, "entities"),
]


def giga_multiply_adds(multiply: Callable[[], Any], size: int) -> float:
    times = []
    for _ in range(50):
        start = time.perf_counter()
        multiply()
        times.append(time.perf_counter() - start)
    return round(size / min(times) / 1e9, 1)


def time_stages(tag: BatchTagger, texts: list[str]) -> dict[str, float]:
    """Microseconds of CPU time for each word."""
    seconds: Counter[str] = Counter()

    def timed(name: str, function: Callable) -> Callable:
        def call(*args: Any, **options: Any) -> Any:
            start, within = time.thread_time(), seconds.total()
            result = function(*args, **options)
            seconds[name] += time.thread_time() - start - (seconds.total() - within)
            return result

        return call

    for name, owner, attribute in STAGES:
        setattr(owner, attribute, timed(name, getattr(owner, attribute)))
        seconds[name] = 0
    for start in range(0, len(texts), 256):
        timed("Checking texts and making rows", tag)(texts[start : start + 256])
    n_words = sum(len(text.split()) for text in texts)
    return {name: round(1e6 * value / n_words, 2) for name, value in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("texts", type=Path, help="a text on each line; it may be gzipped")
    parser.add_argument("--words", type=int, default=1_000_000)
    args = parser.parse_args()
    threadpool_limits(1)
    tag = BatchTagger(args.model)
    tag(["Ada Brook flew to Oslo, and Ada stayed."])  # loads the kernels
    microseconds = time_stages(tag, read_texts(args.texts, args.words))

    left, right = (numpy.random.default_rng(0).random(s, "f") for s in [(960, 512), (512, 1024)])
    layer, out, size = Affine(right, int8=True), numpy.empty((960, 1024), "f"), 960 * 512 * 1024
    result = {
        "machine": machine(),
        "words": args.words,
        "microseconds": microseconds,
        "blas_gmacs": giga_multiply_adds(lambda: numpy.matmul(left, right, out=out), size),
        "kernel_gmacs": giga_multiply_adds(lambda: layer(left, out), size),
    }
    save_result("stages", result)


if __name__ == "__main__":
    main()
