"""Train without one label on half of the documents, then fine-tune on the rest with it alone."""

import argparse
from collections.abc import Callable
from pathlib import Path

import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.evaluation.comparison import predict_and_compare
from spacy_lstm_crf.evaluation.scores import count_by, total_by

from .common import read_docs, save_result, write_docs
from .systems import run_training, train


def keep_labels(docs: list[Doc], keep: Callable[[str], bool]) -> list[Doc]:
    for doc in docs:
        doc.ents = [ent for ent in doc.ents if keep(ent.label_)]
    return docs


def old_and_new_f1(model: Path, corpus: str, label: str) -> dict[str, float]:
    nlp = spacy.load(model)
    counts = total_by(
        count_by(one.gold, one.predicted, lambda ent: "new" if ent.label == label else "old")
        for one in predict_and_compare(nlp, read_docs(corpus, "test", nlp.vocab))
    )
    return {group: round(100 * counts[group].f1, 2) for group in ("old", "new")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--label", default="MISC")
    parser.add_argument("--vectors")
    parser.add_argument("--base-steps", type=int, default=2000)
    args = parser.parse_args()
    vocab = spacy.blank("en").vocab
    halves = f"{args.corpus}-without-{args.label}", f"{args.corpus}-only-{args.label}"
    for half, keep in enumerate([args.label.__ne__, args.label.__eq__]):
        write_docs(
            halves[half],
            "train",
            keep_labels(read_docs(args.corpus, "train", vocab)[half::2], keep),
        )
        write_docs(halves[half], "dev", keep_labels(read_docs(args.corpus, "dev", vocab), keep))
    extra = ["--training.max_steps", str(args.base_steps)]
    base = train(halves[0], "default-no-vary-case", vectors=args.vectors, extra=extra)
    tuned = run_training(halves[1], "tuned", ["lstm-crf", "init-config", "--base", str(base)], [])
    before, after = (old_and_new_f1(model, args.corpus, args.label) for model in (base, tuned))
    save_result(
        "new-label",
        {"label": args.label, "base_steps": args.base_steps, "before": before, "after": after},
    )


if __name__ == "__main__":
    main()
