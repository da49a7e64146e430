import json
import sys
from pathlib import Path

import numpy
import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_lstm_crf.cli import app
from spacy_lstm_crf.corpus.audit import audit, training_notes


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, **files):
        for name, text in files.items():
            Path(name).write_text(text, encoding="utf-8")
        return CliRunner().invoke(app, command.split(), catch_exceptions=False)

    return run


def load(path):
    return list(DocBin().from_disk(path).get_docs(spacy.blank("xx").vocab))


def test_convert_keeps_sentences_and_unknown_tags(run):
    result = run("convert data out/a.spacy --labels O,B-PER", data="Bo 1\nran 0\n\nIt -\nwon 0\n")
    assert result.exit_code == 0 and "1 entity, 1 token of unknown tag" in result.stdout
    assert run("convert out/a.spacy b.spacy").exit_code == 0
    [doc] = load("b.spacy")
    assert [token.ent_iob_ for token in doc] == ["B", "O", "", "O"]
    assert [token.is_sent_start for token in doc] == [True, False, True, False]


def test_convert_keeps_rejected_spans(run):
    task = {"text": "Bo ran", "spans": [{"start": 0, "end": 2, "label": "X"}], "answer": "reject"}
    run("convert data a.spacy", data=json.dumps(task))
    [doc] = load("a.spacy")
    assert [(span.text, span.label_) for span in doc.spans["incorrect_spans"]] == [("Bo", "X")]
    assert not doc.has_annotation("ENT_IOB")


@pytest.mark.parametrize(
    "command, message",
    [
        ("convert old.spacy old.spacy", "also an input"),
        ("convert good bad", "ends in .spacy"),
        ("convert bad old.spacy", "bad, line 3"),
        ("convert odd old.spacy --strict", "odd, line 2"),
        ("convert absent old.spacy", "absent: No such file"),
        ("convert good old.spacy --lang english", "no language 'english'"),
        ("convert good old.spacy --sentences-per-doc 0", "at least 1"),
        ("check good bad", "bad, line 3"),
        ("check good --vectors absent", "no installed spaCy pipeline"),
        ("check", "Give the data to check"),
    ],
)
def test_a_failure_is_one_message_and_changes_no_file(run, tmp_path, command, message):
    run("convert good old.spacy", good="Bo B-PER\n", bad="a O\nb O\nc\n", odd="a\tO\n\tO\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(command)
    assert result.exit_code == 1
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_problems_are_counted_and_listed(run):
    data = '{"text": "in Oslo", "label": [[2, 7, "LOC"]]}\n' * 8
    listed = run("convert data a.spacy", data=data).stderr
    assert "whitespace at an edge (8)" in listed and "and 3 more" in listed
    assert "data, line 5: ' Oslo' (LOC, 2-7) has whitespace at an edge; trimmed it" in listed
    assert "line 8" in run("convert data a.spacy --all-problems").stderr


def test_a_file_cannot_drive_the_terminal(run):
    data = json.dumps({"text": "\x1b[2J a", "label": [[5, 6, "\x1b]0;x"], [0, 1, "\x1b]0;y"]]})
    output = run("check data", data=data).output
    assert "\x1b" not in output and "\\x1b]0;x" in output


def test_japanese_tokens_need_no_tokenizer(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    assert run("convert a a.spacy --lang ja", a="東京 B-LOC\nへ O\n").exit_code == 0
    assert load("a.spacy")[0].text == "東京へ"
    assert "spacy-lstm-crf[ja]" in run("check a --lang ja").stdout
    result = run("convert b b.spacy --lang ja", b='{"text": "東京へ", "label": []}')
    assert result.exit_code == 1 and "spacy-lstm-crf[ja]" in result.stderr


def test_check_finds_each_fault(run):
    shared = "Anna B-PER\nwent O\nto O\nOslo {}\ntoday O\n\n"
    train = shared.format("B-LOC") + "-DOCSTART-\n" + "Bo B-PER\nran O\n" * 2501
    dev = shared.format("O") + "Rome B-loc\n, O\nAcme B-ORG\n. I-ORG\nU.S B-ORG\n. O\n"
    output = run("check train dev", train=train, dev=dev).stdout
    assert ["PER", "2,502", "1"] in [line.split() for line in output.splitlines()]
    for expected in [
        "under 50 examples in train (1)\n  LOC: 1\n",
        "not in train (2)\n  ORG\n  loc\n",
        "only in case (2)\n  LOC\n  loc\n",
        "boundaries (1)\n  'U.S' (ORG) in 'U.S.'\n",
        "Texts labelled in different ways (1)\n  'Anna went to Oslo today'\n  Keep one copy.\n",
        "Names labelled in different ways (1)\n  'Oslo': {'LOC': 1, 'no label': 1}\n",
        "both train and dev (1)\n  'Anna went to Oslo today'\n",
    ]:
        assert expected in output


def test_check_on_sound_data_with_vectors(run):
    nlp = spacy.blank("en")
    for word in ("anna", "ran"):
        nlp.vocab.set_vector(word, numpy.ones(4, dtype="float32"))
    nlp.to_disk("vectors")
    train = "Anna B-PER\nran O\n\nBo B-PER\nran O\n\n" * 25
    result = run("check train --vectors vectors", train=train)
    assert "75.0% of tokens, 50.0% of those in entities; most often without: 'Bo'" in result.stdout
    assert result.exit_code == 0 and "Nothing else to report" in result.stdout


def test_check_counts_overlaps_and_names_the_flag(run):
    spans = [[0, 3, "ORG"], [0, 2, "ORG"], [2, 3, "LOC"], [4, 5, "LOC"]]
    data = json.dumps({"tokens": ["Old", "FC", "Oslo", "beat", "Rome"], "spans": spans})
    output = run("check data", data=data).stdout
    assert "would lose 2 of 4 spans\n  Train with --nested" in output


def test_notes_for_training_are_short_and_have_a_remedy(read, english):
    names = [f"Name{a}{b}" for a in "abcdefghij" for b in "abcdefghijklmnopqrst"]
    copies = ["".join(f"{name} {tag}\n" for name in names) for tag in ("B-PER", "B-ORG", "O")]
    docs = read("\n".join(copies)).docs
    assert len(audit({"train": docs}, english)) == 2  # The names are labelled in three ways too.
    [note] = training_notes({"train": docs}, english)
    assert note.startswith("Note: Texts labelled in different ways (1), such as 'Nameaa")
    assert note.endswith("Keep one copy.") and len(note) < 200


def test_check_shows_a_term_list_and_takes_a_file_of_vectors(run):
    files = {"data": "Bo B-PER\nran O\n", "names.csv": "Nr,Wer\n1,Bo\n", "glove": "Bo 1 0\nx 0 1\n"}
    alone = run("check --terms names.csv --term-columns Wer", **files).stdout
    assert "terms from 'Wer', not using ['Nr']: 1 term, starting with 'Bo' (NAMES)" in alone
    both = run("check data --terms names.csv --term-columns Wer --vectors glove").stdout
    assert "Bo (1)" in both and "50.0% of tokens" in both
