"""Save copies of a system that have more labels, for `speed` to time.

The labels are added and not trained, so each copy finds the same entities as the original.
"""

import argparse

import spacy

from .common import model_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--labels", type=int, nargs="+", default=[22, 300])
    parser.add_argument("--system", default="default")
    args = parser.parse_args()
    nlp = spacy.load(model_path(args.corpus, args.system))
    ner = nlp.get_pipe("lstm_crf_ner")
    for n_labels in sorted(args.labels):
        while len(ner.labels) < n_labels:
            ner.add_label(f"L{len(ner.labels)}")
        folder = model_path(args.corpus, f"{n_labels}-labels")
        folder.parent.mkdir(exist_ok=True)
        nlp.to_disk(folder)


if __name__ == "__main__":
    main()
