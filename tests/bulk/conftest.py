import json
from types import SimpleNamespace

import pytest
import spacy
from typer.testing import CliRunner

import spacy_lstm_crf.cli  # noqa: F401

from . import components

CODE = components.__file__  # for --code

PATTERNS = [
    {"label": "PER", "pattern": "Zoë Müller"},
    {"label": "PER", "pattern": "Ada"},
    {"label": "LOC", "pattern": "Paris"},
]


def save_rules(folder, *, witness=False):
    """Save a pipeline that finds three names. A light tokenizer keeps it quick to load."""
    nlp = spacy.blank("xx")
    nlp.tokenizer.rules = {}
    nlp.add_pipe("entity_ruler").add_patterns(PATTERNS)
    if witness:
        nlp.add_pipe("test_witness", config={"folder": str(folder)})
    nlp.to_disk(folder / "model")
    (folder / "events").unlink(missing_ok=True)
    return folder / "model"


def parse_jsonl(data):
    return [json.loads(line) for line in data.decode().splitlines()]


def ent(text, name, label):
    start = text.index(name)
    return {"start": start, "end": start + len(name), "label": label, "text": name, "prob": None}


@pytest.fixture(scope="session")
def rules(tmp_path_factory):
    return save_rules(tmp_path_factory.mktemp("rules"))


@pytest.fixture
def witness(tmp_path):
    return save_rules(tmp_path, witness=True)


@pytest.fixture
def tag(rules, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(source, output="-", *flags, model=rules, stdin=None):
        arguments = ["lstm-crf", "tag", str(model), str(source), str(output), *flags]
        result = CliRunner().invoke(spacy.cli.app, arguments, input=stdin, catch_exceptions=False)
        rows = parse_jsonl(result.stdout_bytes)
        return SimpleNamespace(
            code=result.exit_code, rows=rows, said=result.stderr, raw=result.stdout
        )

    return run
