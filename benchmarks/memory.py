"""Memory and time on a huge doc, on an endless vocabulary and in training. For Linux."""

import argparse
import ctypes
import gc
import random
import re
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from threadpoolctl import threadpool_limits

from spacy_lstm_crf.models.encoder import encoder_of
from spacy_lstm_crf.training import create_batcher, create_corpus

from .common import data_path, f1, model_path, read_docs, save_result, write_docs


def _megabytes(field: str) -> int:
    found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) // 1024


def measure(work: Callable[[], Any]) -> dict[str, float]:
    """What `work` adds to the peak of resident memory, and its time."""
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)  # or memory that was freed earlier would hide some
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _megabytes("VmRSS"), time.perf_counter()
    work()
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "added_mb": _megabytes("VmHWM") - before,
    }


def joined(docs: list[Doc]) -> Doc:
    """One doc with the same tokens and entities, and no sentence starts."""
    doc = Doc(docs[0].vocab, [token.text for part in docs for token in part])
    ents, offset = [], 0
    for part in docs:
        ents += [Span(doc, offset + ent.start, offset + ent.end, ent.label) for ent in part.ents]
        offset += len(part)
    doc.ents = ents
    return doc


def huge_doc(nlp: Language, corpus: str) -> dict[str, Any]:
    test = read_docs(corpus, "test", nlp.vocab)
    result: dict[str, Any] = {
        "f1_in_documents": f1(nlp, [joined([doc]) for doc in test]),
        "f1_in_one_doc": f1(nlp, [joined(test)]),
    }
    parts = test + read_docs(corpus, "dev", nlp.vocab) + read_docs(corpus, "train", nlp.vocab)
    words = [token.text for doc in parts for token in doc]
    ner = nlp.get_pipe("lstm_crf_ner")
    for size in (100_000, 1_000_000):
        doc = Doc(nlp.vocab, list(islice(cycle(words), size)))
        encoder_of(ner.model.layers[0]).weights_changed()  # empties the word table
        result[str(size)] = measure(lambda doc=doc: ner(doc))
    return result


def endless_vocabulary(nlp: Language, n_tokens: int) -> dict[str, int]:
    """Resident memory after each tenth of a stream in which no token comes twice."""
    resident, zone_size = {}, 20_000
    for start in range(0, n_tokens, zone_size):
        with nlp.memory_zone():
            firsts = range(start, start + zone_size, 20)
            docs = (
                Doc(nlp.vocab, [f"{n:x}" for n in range(first, first + 20)]) for first in firsts
            )
            for _ in nlp.pipe(docs):
                pass
        if (start + zone_size) % (n_tokens // 10) == 0:
            resident[str(start + zone_size)] = _megabytes("VmRSS")
    return resident


def long_training_doc(nlp: Language, corpus: str) -> dict[str, Any]:
    """One epoch over 40,000 tokens as ordinary documents, and with most of them in one doc."""
    docs = read_docs(corpus, "train", nlp.vocab)[:200]
    optimizer, result = nlp.resume_training(), {}
    for name, data in (
        ("warm_up", docs[:10]),
        ("ordinary", docs),
        ("one_long", [joined(docs[20:]), *docs[:20]]),
    ):
        write_docs(f"{corpus}-long-doc", name, data)
        examples = list(create_corpus(data_path(f"{corpus}-long-doc", name))(nlp))
        random.Random(0).shuffle(examples)
        batches = list(create_batcher()(examples))
        result[name] = {
            "longest_doc": max(map(len, data)),
            "words_trained_on": sum(map(len, examples)),
            "largest_batch": max(sum(map(len, batch)) for batch in batches),
            **measure(
                lambda batches=batches: [nlp.update(batch, sgd=optimizer) for batch in batches]
            ),
        }
    del result["warm_up"]
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--distinct", type=int, default=10_000_000, help="a multiple of 200,000")
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=["huge", "stream", "training"],
        default=["huge", "stream", "training"],
    )
    args = parser.parse_args()
    threadpool_limits(1)
    nlp = spacy.load(model_path(args.corpus, "default"))
    if "huge" in args.parts:
        save_result("memory", {"huge_doc": huge_doc(nlp, args.corpus)})
    if "stream" in args.parts:
        save_result("memory", {"stream": endless_vocabulary(nlp, args.distinct)})
    if "training" in args.parts:
        save_result("memory", {"training": long_training_doc(nlp, args.corpus)})


if __name__ == "__main__":
    main()
