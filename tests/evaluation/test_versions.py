import json
import random
from pathlib import Path

import numpy
import pytest
import spacy
from typer.testing import CliRunner

from spacy_lstm_crf.cli import app
from spacy_lstm_crf.evaluation import versions
from spacy_lstm_crf.evaluation.comparison import Comparison
from spacy_lstm_crf.evaluation.scores import (
    Counts,
    Entity,
    bootstrap_intervals,
    paired_f1_interval,
    total,
)
from spacy_lstm_crf.evaluation.versions import compare_versions

from .util import compared


def test_an_error_that_only_changes_is_neither_fixed_nor_new():
    gold = "[Ada|PER] met [Bo Li|PER] in [Rome|LOC] last May ."
    old = compared(gold, "Ada met [Bo|PER] Li in [Rome|LOC] last [May|PER] .")
    new = compared(gold, "[Ada|PER] met Bo [Li|PER] in [Rome|ORG] [last May|LOC] .")
    figures = compare_versions([new], [old])
    assert [(one["kind"], one["text"]) for one in figures["fixed_errors"]] == [("missed", "Ada")]
    assert [(one["kind"], one["text"]) for one in figures["new_errors"]] == [
        ("wrong_label", "Rome")
    ]
    assert figures["remaining_errors"] == 2 and figures["interval"] is None
    assert figures["f1_change"] == pytest.approx(2 / 7 - 2 / 6)
    assert [figures["labels"]["ORG"][when]["predicted"] for when in ("before", "after")] == [0, 1]


def test_the_paired_interval_against_plain_resampling():
    draw = random.Random(0)
    old = [Counts(draw.randint(0, 9), 10, 10) for _ in range(60)]
    new = [one._replace(correct=one.correct + (draw.random() < 0.2)) for one in old]
    samples = [draw.choices(range(60), k=60) for _ in range(2000)]
    changes = [total(new[i] for i in s).f1 - total(old[i] for i in s).f1 for s in samples]
    low, high = paired_f1_interval(new, old)
    assert [low, high] == pytest.approx(numpy.quantile(changes, [0.025, 0.975]), abs=0.002)
    # Pairing shows a gain that the two models' own intervals would hide.
    assert low > 0 and bootstrap_intervals(new)["f1"][0] < bootstrap_intervals(old)["f1"][1]
    assert paired_f1_interval(old, old) == [0, 0]


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, known in {
        "old": "Ada=PER Rome=LOC Oslo=ORG",
        "new": "Ada=PER Bo=PER Oslo=LOC",
    }.items():
        nlp = spacy.blank("xx")
        patterns = [
            dict(zip(["pattern", "label"], each.split("="), strict=True)) for each in known.split()
        ]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
        nlp.to_disk(name)

    def run(data, content, *flags):
        Path(data).write_text(content)
        arguments = ["report", "new", data, "--against", "old", "--output", "out", *flags]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        if result.exit_code:
            return result.output, None, None
        figures = json.loads(Path("out/report.json").read_text("utf-8"))["against"]
        return result.output, figures, Path("out/report.html").read_text("utf-8")

    return run


def test_the_command_lists_fixed_and_new_errors(report):
    data = "Ada B-PER\nmet O\nBo B-PER\n\nRome B-LOC\nand O\nOslo B-LOC\n"
    said, figures, page = report("test.conll", data)
    assert "Change in F1 from old: 28.6 (95% interval" in said
    assert "Errors fixed: 2. New errors: 1." in said
    assert {error["text"] for error in figures["fixed_errors"]} == {"Bo", "Oslo"}
    assert "New errors: 1</h2>" in page and "Fixed errors: 2</h2>" in page


TEXTS = ["Ada met Bo.", "They left Rome for Oslo.", "!?" * 1001]


@pytest.mark.parametrize(
    "name, content, flags",
    [
        ("texts.txt", "\n".join(TEXTS), []),
        ("texts.csv", "id,text\n" + "".join(f"1,{text}\n" for text in TEXTS), []),
        (
            "texts.jsonl",
            "\n".join(json.dumps({"text": text}) for text in TEXTS),
            [],
        ),
        ("texts.json", json.dumps([{"body": text} for text in TEXTS]), ["--text-field", "body"]),
    ],
    ids=["txt", "csv", "jsonl", "field"],
)
def test_on_raw_text_the_command_lists_disagreements(report, name, content, flags, monkeypatch):
    monkeypatch.setattr(versions, "MAX_LISTED", 2)
    said, figures, page = report(name, content, *flags)
    assert "Disagreements: 3." in said and figures["size"] == {"texts": 3, "skipped": 1}
    assert figures["total"] == {"old": 3, "new": 3, "both": 1, "agreement": pytest.approx(1 / 3)}
    listed = [(one["document"], one["text"]) for one in figures["disagreements"]]
    assert listed == [(1, "Bo"), (2, "Rome")] and "Only the first 2 " in page
    assert report(name, content, *flags)[1] == figures  # It may replace its own report.


def test_broken_annotation_is_not_taken_for_raw_text(report):
    said, figures, _ = report("test.jsonl", '{"text": "Ada", "spans": []}\n{"text": "Bo", "spans"')
    assert figures is None and said.startswith("Error: test.jsonl")


def test_a_users_own_report_json_is_left_alone(report):
    Path("out").mkdir()
    Path("out/report.json").write_text('{"sales": 3}')
    assert "did not write it" in report("texts.txt", "Ada")[0]
    assert Path("out/report.json").read_text() == '{"sales": 3}'


def comparisons_of(errors_by_document):
    """Documents of ten sentences with an entity each, of which so many are missed."""
    gold = [Entity(10 * place, 10 * place + 3, "PER") for place in range(10)]
    starts = [entity.start for entity in gold]
    return [Comparison("x" * 100, gold, gold[n:], [], starts, 10, 0) for n in errors_by_document]


@pytest.mark.parametrize(
    "new, old, is_worse",
    [
        ([10, 0, 0, 0, 0, 0], [0, 1, 0, 1, 0, 0], False),  # One name recurs in one document.
        ([3, 2, 3, 2, 3, 2], [0, 1, 0, 1, 0, 0], True),
        ([1], [0], False),
        ([8], [0], True),
        ([0, 0], [0, 0], False),
    ],
)
def test_a_model_is_clearly_worse_only_if_the_documents_agree(new, old, is_worse):
    assert versions.is_clearly_worse(comparisons_of(new), comparisons_of(old)) == is_worse
