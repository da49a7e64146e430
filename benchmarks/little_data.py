"""Whether the score that `train` states for little data holds on the rest of the corpus."""

import argparse
from pathlib import Path

import spacy_lstm_crf
from spacy_lstm_crf.evaluation.comparison import predict_and_compare
from spacy_lstm_crf.evaluation.figures import gather_figures

from .common import load_result, save_result
from .draws import draw, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name for this corpus's results")
    parser.add_argument("train", type=Path)
    parser.add_argument("--vectors")
    parser.add_argument("--sentences", nargs="+", type=int, default=[200, 500])
    parser.add_argument("--draws", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()

    docs = read(args.train)
    for n_sentences in args.sentences:
        for seed in args.draws:
            key = f"{args.corpus} {n_sentences} {seed}"
            if key in load_result("little-data"):
                continue
            labelled, rest = draw(docs, n_sentences, seed)
            result = spacy_lstm_crf.train(
                labelled, vectors=args.vectors, curve=False, cores=args.cores, quiet=True
            )
            true = gather_figures(list(predict_and_compare(result.nlp, rest)))
            figures = {
                "stated": result.scores["ents_f"],
                "low": result.scores["interval"][0],
                "high": result.scores["interval"][1],
                "rest": true["total"]["f1"],
                "calibration_error": true["probabilities"]["calibration_error"],
            }
            save_result("little-data", {key: {name: round(x, 4) for name, x in figures.items()}})


if __name__ == "__main__":
    main()
