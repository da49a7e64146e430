"""Hide half of the training tokens' tags, and train with them as unknown or as O."""

import argparse
import random

import spacy
from spacy.tokens import Doc

from .common import f1, read_docs, save_result, write_docs
from .systems import train


def hide_half(doc: Doc, generator: random.Random, *, as_outside: bool) -> Doc:
    """Hide stretches of about ten tokens. An entity that one touches is hidden whole."""
    doc = doc.copy()
    stretches, start = [], 0
    while start < len(doc):
        end = min(start + generator.randint(1, 20), len(doc))
        while end < len(doc) and doc[end].ent_iob_ == "I":
            end += 1
        if generator.random() < 0.5:
            stretches.append(doc[start:end])
        start = end
    doc.set_ents([], **{"outside" if as_outside else "missing": stretches}, default="unmodified")
    return doc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--vectors")
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    vocab = spacy.blank("en").vocab
    result = {"steps": args.steps}
    for name in ("unknown", "outside"):
        corpus, generator = f"{args.corpus}-half-{name}", random.Random(0)
        docs = read_docs(args.corpus, "train", vocab)
        write_docs(
            corpus, "train", [hide_half(d, generator, as_outside=name == "outside") for d in docs]
        )
        write_docs(corpus, "dev", read_docs(args.corpus, "dev", vocab))
        extra = ["--training.max_steps", str(args.steps)]
        nlp = spacy.load(train(corpus, "default-no-vary-case", vectors=args.vectors, extra=extra))
        result[name] = f1(nlp, read_docs(args.corpus, "test", nlp.vocab))
    save_result("partial-labels", result)


if __name__ == "__main__":
    main()
