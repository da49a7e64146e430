"""What docs/privacy.md shows outside its `python` blocks, which tests/test_docs.py runs."""

import json
import re
import shlex
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

import spacy_lstm_crf.cli  # noqa: F401
from spacy_lstm_crf.evaluation.recall import allowed_misses

PAGE = (Path(__file__).parents[2] / "docs/privacy.md").read_text("utf-8")


def first_block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def folder(trained_once, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained_once.to_disk("model-best")


def test_the_command(folder):
    Path("tickets.jsonl").write_text('{"id": 7, "text": "We met Ivo in Lisbon today."}')
    assert CliRunner().invoke(spacy.cli.app, shlex.split(first_block("bash"))[1:]).exit_code == 0
    row = json.loads(Path("redacted.jsonl").read_text())
    assert (row["id"], row["text"]) == (7, "We met [PERSON_1] in [GEO-POL_1] today.")


def test_the_table_of_sample_sizes():
    rows = re.findall(r"\| (0\.\d+) \| (\d+) \|", PAGE)
    misses = [[allowed_misses(int(n) - less, float(p)) for less in (0, 1)] for p, n in rows]
    assert misses == [[0, -1]] * 4


@pytest.mark.conflicting_extra
def test_presidio(folder):
    pytest.importorskip("presidio_analyzer")
    exec(first_block("py"), {})
