import random
from collections import Counter

import pytest
from spacy.tokens import Doc

from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.evaluation.figures import gather_figures
from spacy_lstm_crf.evaluation.plots import round_ticks

from .util import VOCAB, annotated, compared, random_doc, with_probs


@pytest.mark.parametrize(
    ("gold", "predicted", "errors"),
    [
        ("[a|X] b", "[a|X] b", []),
        ("[a|X] b", "a b", [("missed", "a")]),
        ("a b", "a [b|X]", [("spurious", "b")]),
        ("[a|X] b", "a [b|X]", [("missed", "a"), ("spurious", "b")]),
        ("[a b|X]", "[a b|Y]", [("wrong_label", "a b")]),
        ("[a b|X]", "[a|X] b", [("wrong_boundary", "a b")]),
        ("[a b|X]", "a [b|Y]", [("wrong_boundary", "a b")]),
        ("[a b c|X]", "[a|X] b [c|X]", [("wrong_boundary", "a b c")]),
        ("[a b|X] [c d|X]", "a [b c|X] d", [("wrong_boundary", "a b c d")]),
    ],
)
def test_kinds_of_error(gold, predicted, errors):
    figures = gather_figures([compared(gold, predicted)])
    assert [(error["kind"], error["text"]) for error in figures["errors"]] == errors
    assert +Counter(figures["error_kinds"]) == Counter(kind for kind, _ in errors)


def test_entities_that_touch_without_a_space_do_not_overlap():
    gold, predicted = (
        Doc(VOCAB, ["東京", "大学"], [False, False], ents=tags)
        for tags in (["B-X", "O"], ["O", "B-X"])
    )
    errors = gather_figures([compare(gold, predicted)])["errors"]
    assert [error["kind"] for error in errors] == ["missed", "spurious"]


def test_confusion_and_errors_account_for_every_entity():
    rng = random.Random(0)
    words = ["a"] * 12
    figures = gather_figures(
        [compare(random_doc(rng, words, 0.1), random_doc(rng, words)) for _ in range(100)]
    )
    assert all(figures["error_kinds"].values())
    confusion = figures["confusion"]
    for label, scores in figures["labels"].items():
        row = confusion["same_span"][label].values()
        column = [cells[label] for cells in confusion["same_span"].values()]
        for side, cells in (("gold", row), ("predicted", column)):
            assert sum(cells) + sum(confusion[f"other_{side}"][label].values()) == scores[side]
            listed = [entity["label"] for error in figures["errors"] for entity in error[side]]
            assert listed.count(label) == scores[side] - scores["correct"]


def test_most_confident_errors_come_first():
    first = with_probs(compared("[a|X] b c", "a [b|X] [c|X]"), 0.6, None)
    second = with_probs(compared("[d e|X] f", "[d|X] [e|X] [f|X]"), 0.1, 0.9, 0.0)
    errors = gather_figures([first, second])["errors"]
    assert [(error["document"], error["text"], error["prob"]) for error in errors] == [
        (2, "d e", 0.9),
        (1, "b", 0.6),
        (2, "f", 0.0),
        (1, "a", None),
        (1, "c", None),
    ]


def test_context_is_the_sentence_cut_where_it_is_long():
    padding = "word " * 40
    text = f"One . Then [Ada|X] left . {padding} [Bo|X] {padding} . Last ."
    short, long = gather_figures([compared(text, text.replace("|X", "|Y"))])["errors"]
    assert (short["before"], short["after"]) == ("Then ", " left .")
    assert long["before"] == "…" + "word " * 18
    assert long["after"] == " word" * 18 + "…"


def test_seen_means_the_same_text_under_any_label_and_spacing():
    train = [annotated("[AT & T|OTHER] met Bo and [ada|X]")]
    comparison = compared("[AT&T|X] [Bo|X] [Ada|X]", "[AT&T|X] [Bo|X] Ada")
    familiarity = gather_figures([comparison], train)["familiarity"]
    assert (familiarity["seen"]["gold"], familiarity["seen"]["recall"]) == (1, 1)
    assert (familiarity["unseen"]["gold"], familiarity["unseen"]["recall"]) == (2, 0.5)
    assert gather_figures([comparison])["familiarity"] is None


@pytest.mark.parametrize(
    ("documents", "unit", "units"), [(1, "sentence", 3), (19, "sentence", 57), (20, "document", 20)]
)
def test_interval_resamples_sentences_when_documents_are_few(documents, unit, units):
    comparison = compared("[a|X] . b . [c|X] .", "[a|X] . b . c .")
    interval = gather_figures([comparison] * documents)["interval"]
    assert (interval["unit"], interval["units"]) == (unit, units)
    assert interval["recall"][0] <= 0.5 <= interval["recall"][1]


def test_one_sentence_has_no_interval():
    assert gather_figures([compared("[a|X]", "a")])["interval"] is None


def test_ticks_enclose_any_values_within_0_and_1():
    rng = random.Random(0)
    cases = [[0, 0], [1, 1], [0, 1], [0.5], *([rng.random(), rng.random()] for _ in range(500))]
    for values in cases:
        ticks = round_ticks(values)
        assert 0 <= ticks[0] <= min(values) <= max(values) <= ticks[-1] <= 1
        assert 2 <= len(ticks) <= 7
