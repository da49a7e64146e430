"""Train `lstm_crf_spans` and spaCy's `spancat` on a corpus, and score all their spans."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import spacy

from spacy_lstm_crf.annotation import ALL_SPANS, all_spans, without_annotation
from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.evaluation.scores import total

from .common import calibration_error, read_docs, read_files, save_result, write_docs
from .systems import train

_COVERED_SPANS = 0.99


def suggester_sizes(corpus: str) -> list[int]:
    """The lengths of n-gram that cover nearly all the training set's spans."""
    docs = read_docs(corpus, "train", spacy.blank("xx").vocab)
    lengths = sorted(len(span) for doc in docs for span in doc.spans[ALL_SPANS])
    return list(range(1, lengths[math.ceil(_COVERED_SPANS * len(lengths)) - 1] + 1))


def score(corpus: str, model: Path) -> dict[str, Any]:
    nlp = spacy.load(model)
    gold = read_docs(corpus, "test", nlp.vocab)
    pairs = zip(gold, nlp.pipe(map(without_annotation, gold), batch_size=64), strict=True)
    comparisons = [compare(*pair, ALL_SPANS) for pair in pairs]
    counts = total(comparison.counts for comparison in comparisons)
    return {
        "dev": round(100 * nlp.meta["performance"]["spans_sc_f"], 2),
        **{name: round(100 * getattr(counts, name), 2) for name in ("precision", "recall", "f1")},
        "calibration_error": calibration_error(comparisons),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name for this corpus's runs and results")
    parser.add_argument("--files", nargs=3, type=Path, metavar=("TRAIN", "DEV", "TEST"))
    parser.add_argument("--lang", default="en")
    parser.add_argument("--vectors")
    systems = ["spans", "spancat"]
    parser.add_argument("--systems", nargs="*", choices=systems, default=systems)
    parser.add_argument("--numpy-blas", action="store_true", help="see numpy_blas.py")
    args = parser.parse_args()

    for part, docs in read_files(args.files, args.lang):
        for doc in docs:
            doc.spans[ALL_SPANS] = all_spans(doc)
        write_docs(args.corpus, part, docs)
    for system in args.systems:
        sizes = suggester_sizes(args.corpus) if system == "spancat" else []
        model = train(
            args.corpus,
            system,
            lang=args.lang,
            vectors=args.vectors,
            numpy_blas=args.numpy_blas,
            extra=["--components.spancat.suggester.sizes", json.dumps(sizes)] if sizes else [],
        )
        longest = {"longest_suggestion": sizes[-1]} if sizes else {}
        save_result(f"nested-{args.corpus}", {system: score(args.corpus, model) | longest})


if __name__ == "__main__":
    main()
