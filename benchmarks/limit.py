"""Where `default` spends its time, and how near it comes to this machine's matrix speed."""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy
import spacy
from threadpoolctl import threadpool_limits

from spacy_lstm_crf.kernels.matmul import Affine
from spacy_lstm_crf.models import features, frozen, tagger
from spacy_lstm_crf.models.encoder import encoder_of
from spacy_lstm_crf.pipeline import decoding, recognizer

from .common import machine, model_path, read_docs, save_result
from .timing import words_per_second

ROUNDS = 5
# Each stage's time leaves out that of the stages within it.
STAGES = [
    ("New words: spelling and vectors", features.WordReader, "describe"),
    ("New words: characters and table rows", frozen.FrozenEncoder, "_preactivations"),
    ("Word BiLSTM and table look-up", frozen.FrozenEncoder, "__call__"),
    ("Document context and tanh layer", frozen._Context, "__call__"),
    ("Reading Docs, cuts and tag scores", tagger, "_predict"),
    ("Viterbi and probabilities", decoding.Decoder, "entities"),
    ("Writing entities", recognizer, "write_entities"),
]


def giga_multiply_adds(product: Callable[[], Any], size: int) -> float:
    times = []
    for _ in range(50):
        start = time.perf_counter()
        product()
        times.append(time.perf_counter() - start)
    return round(size / min(times) / 1e9, 1)


def count_multiply_adds(model: Any, words: list[str]) -> dict[str, int]:
    """For each token of a text with these words."""
    encoder, head = encoder_of(model.layers[0]).module, tagger.head_of(model).module
    each_token = [encoder.lstm.recurrent, encoder.context.weight, head.weight]
    warm = sum(weight.numel() for weight in each_token)
    each_word = encoder.lstm.weight.numel() + encoder.vector_weight.numel()
    each_char = encoder.words.chars.lstm.recurrent.numel()
    new = sum(each_word + each_char * len(word) for word in set(words))
    return {"cold": warm + new // len(words), "warm": warm}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--system", default="default")
    args = parser.parse_args()
    threadpool_limits(1)
    nlp = spacy.load(model_path(args.corpus, args.system))
    model = nlp.get_pipe("lstm_crf_ner").model
    docs = read_docs(args.corpus, "test", nlp.vocab)
    words = [token.text for doc in docs for token in doc]
    seconds: Counter[str] = Counter()

    def timed(name: str, function: Callable) -> Callable:
        def call(*args: Any, **options: Any) -> Any:
            start, within = time.perf_counter(), seconds.total()
            result = function(*args, **options)
            seconds[name] += time.perf_counter() - start - (seconds.total() - within)
            return result

        return call

    for name, owner, attribute in STAGES:
        setattr(owner, attribute, timed(name, getattr(owner, attribute)))
    nlp("Compile the kernels.")
    passes: dict[str, list[dict[str, float]]] = {"cold": [], "warm": []}
    for _ in range(ROUNDS):
        encoder_of(model.layers[0]).weights_changed()
        for kind in passes:
            seconds.clear()
            whole = 1e6 / words_per_second(nlp, docs)
            stages = {name: 1e6 * seconds[name] / len(words) for name, _, _ in STAGES}
            rest = {
                "Constraints and `doc.ents`": whole - sum(stages.values()),
                "In all": whole,
            }
            passes[kind].append({name: round(value, 2) for name, value in (stages | rest).items()})

    left, right = (numpy.random.default_rng(0).random(s, "f") for s in [(960, 512), (512, 1024)])
    layer = Affine(right, int8=encoder_of(model.layers[0]).settings.use_int8)
    out, size = numpy.empty((960, 1024), "f"), 960 * 512 * 1024
    result = {
        "machine": machine(),
        "microseconds": {
            kind: sorted(runs, key=lambda run: run["In all"])[ROUNDS // 2]
            for kind, runs in passes.items()
        },
        "multiply_adds": count_multiply_adds(model, words),
        "blas_gmacs": giga_multiply_adds(lambda: numpy.matmul(left, right, out=out), size),
        "kernel_gmacs": giga_multiply_adds(lambda: layer(left, out), size),
        "blis_gmacs": giga_multiply_adds(lambda: model.ops.gemm(left, right), size),
    }
    save_result("limit", result)


if __name__ == "__main__":
    main()
