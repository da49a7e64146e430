"""What changes without retraining: `min_prob`, `recall_bias` and pruned vectors."""

import argparse
import tempfile
import zlib
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from project.scripts.prune import prune_vectors
from spacy_lstm_crf.annotation import without_annotation
from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.evaluation.scores import total

from .common import f1, model_path, read_docs, save_result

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


def deflated_mb(nlp: Language) -> float:
    """The size of the pipeline's files, compressed as a wheel compresses them."""
    with tempfile.TemporaryDirectory() as folder:
        nlp.to_disk(folder)
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        return round(sum(len(zlib.compress(path.read_bytes())) for path in files) / 1e6, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--rows", nargs="*", type=int, default=[0, 100_000, 20_000])
    args = parser.parse_args()
    nlp = spacy.load(model_path(args.corpus, "default"))
    gold = read_docs(args.corpus, "test", nlp.vocab)
    save_result("settings", {setting: curve(nlp, gold, setting) for setting in CURVES})
    pruned = {}
    for n_rows in args.rows:
        nlp = spacy.load(model_path(args.corpus, "default"))
        prune_vectors(nlp, n_rows)
        score = f1(nlp, read_docs(args.corpus, "test", nlp.vocab))
        pruned[str(nlp.vocab.vectors.shape[0])] = {"mb": deflated_mb(nlp), "f1": score}
    if pruned:
        save_result("settings", {"pruning": pruned})


if __name__ == "__main__":
    main()
