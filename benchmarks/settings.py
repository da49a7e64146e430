"""Precision against recall, as `min_prob` and `recall_bias` are changed without retraining."""

import argparse

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lstm_crf.annotation import without_annotation
from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.evaluation.scores import total

from .common import model_path, read_docs, save_result

CURVES = {"min_prob": [0, 0.5, 0.7, 0.9, 0.97, 0.99], "recall_bias": [-4, -3, -2, 0, 2, 3, 4]}


def curve(nlp: Language, gold: list[Doc], setting: str) -> dict[str, list[float]]:
    ner, docs, points = nlp.get_pipe("lstm_crf_ner"), list(map(without_annotation, gold)), {}
    for value in CURVES[setting]:
        setattr(ner, setting, value)
        counts = total(compare(*pair).counts for pair in zip(gold, nlp.pipe(docs), strict=True))
        points[str(value)] = [
            round(100 * x, 1) for x in (counts.precision, counts.recall, counts.f1)
        ]
    setattr(ner, setting, 0)
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    args = parser.parse_args()
    nlp = spacy.load(model_path(args.corpus, "default"))
    gold = read_docs(args.corpus, "test", nlp.vocab)
    save_result("settings", {setting: curve(nlp, gold, setting) for setting in CURVES})


if __name__ == "__main__":
    main()
