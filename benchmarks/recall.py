"""A recall target chosen on dev data, and what it and redaction cover of the test data."""

import argparse
import tempfile
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.bulk.redaction import MASK_CHAR
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.evaluation.comparison import predict_and_compare
from spacy_lstm_crf.evaluation.figures import scores_by_label
from spacy_lstm_crf.evaluation.recall import read_recall_targets, set_recall_targets

from .common import save_result


def entity_scores(nlp: Language, docs: list[Doc], label: str) -> dict[str, float]:
    """The label's scores in `doc.ents`, in per cent, from raw text."""
    _, labels = scores_by_label(list(predict_and_compare(nlp, docs, raw=True)))
    return {name: round(100 * labels[label][name], 2) for name in ("coverage", "precision", "f1")}


def redaction_scores(model: str, docs: list[Doc], label: str) -> dict[str, float]:
    """The label's entities that `--redact` removes whole, and the words outside any entity."""
    removed, others = [], []
    for doc, row in zip(docs, BatchTagger(model, redact="mask")(d.text for d in docs), strict=True):
        text = row["text"]
        removed += [
            not text[ent.start_char : ent.end_char].strip(MASK_CHAR + " ")
            for ent in doc.ents
            if ent.label_ == label
        ]
        others += [text[token.idx] != token.text[0] for token in doc if not token.ent_type]
    return {
        "coverage": round(100 * sum(removed) / len(removed), 2),
        "other_words_removed": round(100 * sum(others) / len(others), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("dev", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--recall", default="PER=0.98", metavar="LABEL=RECALL")
    args = parser.parse_args()
    nlp = spacy.load(args.model)
    dev, test = (read_corpus(path, nlp).docs for path in (args.dev, args.test))
    targets = read_recall_targets(args.recall)
    (label,) = targets
    plain = entity_scores(nlp, test, label)
    chosen = set_recall_targets(nlp, [(nlp, dev)], targets).figures["labels"][label]
    with tempfile.TemporaryDirectory() as folder:
        nlp.to_disk(folder)
        result = {
            "token_threshold": chosen["token_threshold"],
            "dev_coverage": round(100 * chosen["after"]["coverage"], 2),
            "test_entities": sum(ent.label_ == label for doc in test for ent in doc.ents),
            "test_without_target": plain,
            "test_with_target": entity_scores(spacy.load(folder), test, label),
            "test_redacted": redaction_scores(folder, test, label),
        }
    save_result("recall", {args.recall: result})


if __name__ == "__main__":
    main()
