import math
import random

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.bulk.drift import MEAN_PROBS_KEY
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.evaluation.comparison import compare, predict_and_compare
from spacy_lstm_crf.evaluation.figures import gather_figures, scores_by_label
from spacy_lstm_crf.evaluation.page import render_page
from spacy_lstm_crf.evaluation.recall import (
    allowed_misses,
    choose_threshold,
    describe_recall,
    read_recall_targets,
    record_mean_probs,
    set_recall_targets,
)

from .. import toy


def gold_docs(nlp, n_docs):
    """Texts in which any of the toy data's words may be called a person."""
    draw, words = random.Random(0), " ".join(toy.TEXTS).replace(".", "").replace(",", "").split()
    docs = [nlp.make_doc(" ".join(draw.sample(words, 6))) for _ in range(n_docs)]
    for doc in docs:
        doc.ents = [spacy.tokens.Span(doc, 1, draw.choice([2, 3]), "PERSON")]
    return docs


def test_targets_are_read_from_flags_or_a_mapping():
    assert read_recall_targets(["PER=0.98", "0.9"], ["ORG", "PER"]) == {"ORG": 0.9, "PER": 0.98}
    assert read_recall_targets({"PER": 0.5}) == read_recall_targets("PER=0.5") == {"PER": 0.5}
    assert read_recall_targets([]) == read_recall_targets(None, ["PER"]) == {}
    for wrong in ["PER=98", "PER", "PERSON=0.9"]:
        with pytest.raises(InputError, match="recall"):
            read_recall_targets([wrong], ["PER"])


@given(st.integers(0, 400), st.sampled_from([0.5, 0.9, 0.98]))
def test_allowed_misses_against_the_binomial_distribution(n, target):
    def cdf(misses):
        return sum(
            math.comb(n, k) * (1 - target) ** k * target ** (n - k) for k in range(misses + 1)
        )

    misses = allowed_misses(n, target)
    assert cdf(misses) <= 0.05 < cdf(misses + 1)


def test_a_hopeless_entity_does_not_drag_the_threshold_down():
    assert choose_threshold([1e-9, 0.02, math.inf], 0.99) == 0.0198
    assert choose_threshold([1e-9, math.inf], 0.99) == 0.25


def test_coverage_ignores_labels_boundaries_and_whitespace():
    nlp = spacy.blank("en")
    text = "Ada Li met Bo Wu Xi and Cy Do"
    data = [
        (text, [(0, 6, "PER"), (11, 19, "PER"), (24, 29, "PER")]),
        (text, [(0, 10, "ORG"), (11, 13, "PER"), (14, 19, "PER"), (24, 26, "PER")]),
    ]
    total, labels = scores_by_label([compare(*(e.reference for e in toy.examples(nlp, data)))])
    assert (labels["PER"]["covered"], labels["PER"]["correct"], total["coverage"]) == (2, 0, 2 / 3)


@pytest.mark.parametrize("is_nested", [False, True])
def test_the_saved_pipeline_just_meets_the_target_on_the_folds(
    unsure, nested_once, is_nested, tmp_path
):
    model = nested_once if is_nested else unsure
    nlp, *folds = (toy.copy(model) for _ in range(3))
    for each in (nlp, *folds):
        each.pipeline[0][1].temperature = 3
    docs = gold_docs(nlp, 200)
    recall = set_recall_targets(
        nlp, [(folds[0], docs[:90]), (folds[1], docs[90:])], {"PERSON": 0.9}
    )
    nlp.to_disk(tmp_path)
    saved = spacy.load(tmp_path)

    def scores():
        return scores_by_label(list(predict_and_compare(saved, docs, raw=True)))[1]["PERSON"]

    row, needed = recall["labels"]["PERSON"], 200 - allowed_misses(200, 0.9)
    assert row["after"] == scores() and row["before"]["covered"] < needed <= scores()["covered"]
    (line,) = describe_recall(recall, ["PERSON"])
    assert "precision from" in line
    saved.pipeline[0][1].token_threshold = {"PERSON": 1.03 * row["token_threshold"]}
    assert scores()["covered"] < needed


def test_notices_say_when_a_target_cannot_be_promised(trained):
    trained.get_pipe("lstm_crf_ner").temperature = 0.5
    targets = {"PERSON": 0.98, "GEO-POL": 0.9}
    for docs in gold_docs(trained, 10), gold_docs(trained, 150):  # Too few, and too many missed.
        recall = set_recall_targets(trained, [(trained, docs)], targets)
        none, _, unmet = describe_recall(recall, targets)
        assert "GEO-POL: it cannot be promised" in none and f"of {len(docs)} held-out" in unmet
    head = {"model": "m", "lang": "en", "data": "d", "train": None, "raw": True, "data_problems": 0}
    figures = gather_figures(list(predict_and_compare(trained, docs[:3])))
    assert "Recall targets" in render_page(head | figures | {"recall": recall})


def test_mean_probabilities_are_recorded_for_labels_with_enough_entities(trained):
    data = [toy.DATA[1]] * 20 + [("Maria Okafor", [])]
    docs = [example.reference for example in toy.examples(trained, data)]
    record_mean_probs(trained, predict_and_compare(trained, docs[:19]))
    assert trained.meta[MEAN_PROBS_KEY] == {}
    record_mean_probs(trained, predict_and_compare(trained, docs[:20]))
    expected = {ent.label_: round(ent._.ner_prob, 3) for ent in trained(toy.TEXTS[1]).ents}
    assert trained.meta[MEAN_PROBS_KEY] == expected
