"""Make a model with 22 labels, for `speed` to time, by splitting a corpus's labels arbitrarily.

Its F1 means nothing. A short training is enough for it to find as many entities as a real one.
"""

import argparse
import zlib

import spacy
from spacy.tokens import Span

from .common import read_docs, write_docs
from .systems import train

N_LABELS = 22


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--vectors")
    args = parser.parse_args()
    name = f"{args.corpus}-{N_LABELS}-labels"
    for part in ("train", "dev"):
        docs = read_docs(args.corpus, part, spacy.blank("en").vocab)
        for doc in docs:
            labels = [
                f"L{zlib.crc32((ent.label_ + ent.text[0]).encode()) % N_LABELS}" for ent in doc.ents
            ]
            doc.ents = [
                Span(doc, e.start, e.end, label) for e, label in zip(doc.ents, labels, strict=True)
            ]
        write_docs(name, part, docs)
    model = train(name, "default", vectors=args.vectors, extra=["--training.max_steps", "500"])
    assert len(spacy.util.load_meta(model / "meta.json")["labels"]["lstm_crf_ner"]) == N_LABELS


if __name__ == "__main__":
    main()
