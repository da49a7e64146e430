import json

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_lstm_crf.cli import app

from .util import annotated

PATTERNS = {"Ada": "PER", "Paris": "PER", "Zürich": "LOC", "e": "PER"}
COLUMNS = "Ada B-PER\nleft O\nParis B-LOC\n\nZürich B-LOC\nawaits O\nBo B-PER\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    nlp = spacy.blank("xx")
    ruler = nlp.add_pipe("entity_ruler")
    ruler.add_patterns([{"label": label, "pattern": text} for text, label in PATTERNS.items()])
    path = tmp_path_factory.mktemp("model")
    nlp.to_disk(path)
    return path


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test.conll").write_text(COLUMNS, encoding="utf-8")
    return tmp_path


def run(model, *arguments, output="out"):
    return CliRunner().invoke(app, ["report", str(model), *arguments, "--output", output])


def written(folder, name="report.json"):
    text = (folder / "out" / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else " ".join(text.split())


def test_writes_the_page_and_its_figures(model, folder):
    (folder / "train.conll").write_text("Ada B-PER\nsleeps O\n")
    result = run(model, "test.conll", "--train", "train.conll")
    assert result.exit_code == 0, result.output
    assert "Precision 66.7, recall 50.0, F1 57.1 (95% interval" in result.output
    assert sorted(path.name for path in folder.glob("out/[!.]*")) == ["report.html", "report.json"]
    figures = written(folder)
    assert figures["total"]["f1"] == pytest.approx(4 / 7)
    assert figures["familiarity"]["unseen"]["recall"] == pytest.approx(1 / 3)
    assert figures["probabilities"] is None
    assert [(error["kind"], error["text"]) for error in figures["errors"]] == [
        ("wrong_label", "Paris"),
        ("missed", "Bo"),
    ]
    assert "<strong>57.1</strong>" in written(folder, "report.html")


@pytest.mark.parametrize(("flags", "predicted"), [([], 1), (["--raw"], 2)])
def test_raw_uses_the_pipelines_tokens_and_compares_characters(model, folder, flags, predicted):
    DocBin(docs=[annotated("an e-mail to [Ada|PER]")]).to_disk("test.spacy")
    assert run(model, "test.spacy", *flags).exit_code == 0
    total = written(folder)["total"]
    assert (total["correct"], total["predicted"]) == (1, predicted)


def test_says_how_many_tokens_were_unknown(model, folder):
    DocBin(docs=[annotated("[Ada|PER] ?left ?Paris")]).to_disk("test.spacy")
    result = run(model, "test.spacy")
    assert "F1 100.0" in result.output
    assert "not scored, as their gold tags are unknown: 1." in result.output
    page = written(folder, "report.html")
    assert "unknown gold tag: 2 " in page
    assert "left out for that reason: 1." in page


def test_takes_the_readers_flags(model, folder):
    (folder / "numbers.txt").write_text("Ada 1\nleft 0\n")
    result = run(model, "numbers.txt", "--labels", "O,B-PER")
    assert "F1 100.0" in result.output


@pytest.mark.parametrize(
    ("arguments", "output", "message"),
    [
        (["missing.conll"], "out", "missing.conll"),
        (["test.conll", "--train", "missing.conll"], "out", "missing.conll"),
        (["unknown.spacy"], "out", "unknown.spacy has no entity annotation"),
        (["test.conll"], "test.conll", "test.conll is a file"),
        (["test.conll"], "test.conll/out", "test.conll is a file"),
        (["."], "out", "among the data"),
        (["report.json", "--format", "columns"], ".", "is also an input"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(model, folder, arguments, output, message):
    DocBin(docs=[annotated("?Ada ?left")]).to_disk("unknown.spacy")
    (folder / "report.json").write_text(COLUMNS, encoding="utf-8")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(model, *arguments, output=output)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: ")
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "message"), [("nowhere", "not a pipeline that loads"), ("blank:xx", "set `doc.ents`")]
)
def test_a_model_that_cannot_be_scored_is_refused(folder, name, message):
    result = run(name, "test.conll")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (folder / "out").exists()
