"""Copies of one text, and texts that nobody opened or reviewed."""

import json

import pytest

from spacy_lstm_crf.corpus import ReadOptions, read_corpus
from spacy_lstm_crf.errors import InputError

from .views import entities, problems, unknown

TEXT = "Anna Lind saw Oslo"
ANNA, OSLO = [0, 9, "PER"], [14, 18, "LOC"]


@pytest.fixture
def members(tmp_path, english):
    def members(*versions):
        for number, spans in enumerate(versions):
            (tmp_path / f"{number}.jsonl").write_text(json.dumps({"text": TEXT, "label": spans}))
        return read_corpus(tmp_path, english)

    return members


@pytest.mark.parametrize(
    "versions, kept, not_known, differ",
    [
        ([[], [ANNA, OSLO], [OSLO, ANNA]], ["Anna Lind", "Oslo"], [], False),
        ([[ANNA], [ANNA, OSLO]], ["Anna Lind", "Oslo"], [], True),
        ([[ANNA, OSLO], [[0, 4, "PER"], OSLO]], ["Oslo"], ["Anna", "Lind"], True),
        ([[OSLO], [[14, 18, "ORG"]]], [], ["Oslo"], True),
        ([[OSLO], [[14, 18, "ORG"]], [OSLO]], ["Oslo"], [], True),
    ],
)
def test_one_rule_for_copies(members, versions, kept, not_known, differ):
    corpus = members(*versions)
    assert len(corpus.docs) == 1 and [text for text, _ in entities(corpus)] == kept
    assert unknown(corpus) == not_known
    assert problems(corpus) == [(1, "rival annotations")] * differ


def test_a_problem_names_the_file_of_its_span(members):
    [problem] = members([], [[13, 18, "LOC"]]).problems
    assert problem.path.name == "1.jsonl"


def test_a_text_that_a_file_only_repeats_stays_repeated(read):
    assert len(read([{"text": TEXT, "label": [OSLO]}] * 2).docs) == 2
    assert len(read([{"id": 1, "text": TEXT, "label": [OSLO]}] * 2).docs) == 1
    assert len(read([{"text": TEXT, "label": [span]} for span in (ANNA, OSLO)]).docs) == 1


def test_a_long_run_with_no_spans_is_left_out_unless_it_is_usual_or_trusted(read):
    def records(pattern):
        return [{"text": f"{TEXT} {i}", "label": [OSLO] * int(n)} for i, n in enumerate(pattern)]

    corpus = read(records("11011111" + "0" * 9))
    assert len(corpus.docs) == 8 and problems(corpus) == [(9, "unopened text")]
    assert len(read(records("11011111" + "0" * 9), trust=True).docs) == 17
    assert len(read(records("0000100001" + "0" * 9)).docs) == 19


def test_an_empty_ann_is_left_out_unless_trusted(tmp_path, english):
    for name, standoff in (("a", "T1\tLOC 14 18\tOslo"), ("b", "")):
        (tmp_path / f"{name}.txt").write_text(f"{TEXT} {name}")
        (tmp_path / f"{name}.ann").write_text(standoff)
    assert len(read_corpus(tmp_path, english).docs) == 1
    assert len(read_corpus(tmp_path, english, ReadOptions(trust=True)).docs) == 2


RESULT = [{"type": "labels", "value": {"start": 14, "end": 18, "labels": ["LOC"]}}]


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "spans": [OSLO], "_input_hash": 1},
        {
            "text": TEXT,
            "spans": [{"start": 14, "end": 18, "label": "LOC", "token_start": 3}],
            "_view_id": "ner_manual",
        },
        {
            "data": {"text": TEXT},
            "predictions": [{"result": RESULT}],
            "drafts": [{"result": RESULT}],
        },
        {"data": {"text": TEXT}, "annotations": [{"result": RESULT, "parent_prediction": 4}]},
    ],
)
def test_a_prediction_that_nobody_reviewed_is_not_gold(read, record):
    with pytest.raises(InputError, match="no annotated text.*1 .*task left out"):
        read([record])


def test_a_prediction_that_was_submitted_is_gold(read):
    annotation = {"result": RESULT, "parent_prediction": 4, "lead_time": 2.5}
    assert entities(read([{"data": {"text": TEXT}, "annotations": [annotation]}])) == [
        ("Oslo", "LOC")
    ]
