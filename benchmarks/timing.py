"""Time one pipeline and print the figures as JSON: `python timing.py MODEL TEST DEV [numpy-blas]`.

It imports spaCy alone, so that `speed` can run it with any version of the plugin.
"""

import gc
import json
import statistics
import sys
import time
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span
from thinc.api import NumpyOps


def bare(nlp: Language, tokens: Doc | Span) -> Doc:
    """The gold tokens and sentence starts, and nothing else."""
    return Doc(
        nlp.vocab,
        words=[token.text for token in tokens],
        spaces=[bool(token.whitespace_) for token in tokens],
        sent_starts=[token.is_sent_start for token in tokens],
    )


def words_per_second(nlp: Language, gold: list[Doc] | list[Span]) -> float:
    docs = [bare(nlp, tokens) for tokens in gold]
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


def main(model: str, test: str, dev: str, blas: str = "") -> None:
    nlp = spacy.load(model)
    if blas:
        for _, pipe in nlp.pipeline:
            for node in pipe.model.walk():
                node.ops = NumpyOps(use_blis=False)
    gold, others = (list(DocBin().from_disk(Path(p)).get_docs(nlp.vocab)) for p in (test, dev))
    short = [sentence for doc in others for sentence in doc.sents if 8 <= len(sentence) <= 20][:300]
    words_per_second(nlp, short[:10])  # loads the kernels
    figures = {
        "cold": words_per_second(nlp, gold),
        "warm": words_per_second(nlp, gold),
        # These are dev sentences, so the word table has seen only their common words.
        "latency_ms": latency_ms(nlp, [sentence.text for sentence in short]),
        "short_docs": words_per_second(nlp, short),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
