"""What a run must never lose: a row's fields, an earlier output, or the entities it doubted."""

import bz2
import json
import lzma
import os
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import pytest
import spacy

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.bulk.parts import new_folder
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError

from ..corpus.test_shapes import as_workbook, as_zip
from .conftest import parse_jsonl

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and /dev/stdout")


@pytest.mark.parametrize(
    "text",
    [
        "Phone, text, or visit Ivo in Lisbon.\n",
        "Call, text, email\nParis, London, Rome\n",
        "Ways to reach us\nphone; text; post\nAda; or Bo; or Cy\n",
    ],
)
def test_prose_is_never_a_table(tag, text):
    assert [row["text"] for row in tag("-", stdin=text).rows] == text.splitlines()


@pytest.mark.parametrize(
    "name, write",
    [
        ("in.txt.bz2", lambda: bz2.compress(b"Ada\nParis\n")),
        ("in.csv.xz", lambda: lzma.compress(b"id,text\n1,Ada\n2,Paris\n")),
        ("in.zip", lambda: as_zip({"b.txt": "Paris", "a/a.csv": "text\nAda", "c.png": "\0"})),
        (
            "in.xlsx",
            lambda: as_workbook([["sums"], [2]], [["n", "Text"], [1, "Ada"], [2, "Paris"]]),
        ),
        ("in.json", lambda: json.dumps([{"text": "Ada"}, {"text": "Paris"}], indent=1).encode()),
        ("in.json", lambda: b'{"data": [{"text": "Ada"}, {"text": "Paris"}]}'),
        ("in.json", lambda: b'["Ada", "Paris"]'),
    ],
)
def test_containers(tag, name, write):
    Path(name).write_bytes(write())
    result = tag(name)
    assert [row["ents"][0]["label"] for row in result.rows] == ["PER", "LOC"] and result.code == 0


def test_a_rows_own_error_is_kept(tag):
    [row] = tag("-", stdin='{"text": null, "error": "mine"}').rows
    assert row["error"] == "mine" and "not a string" in row["tag_error"]


@pytest.mark.parametrize(
    "text",
    ["a" * 200_000 + "?" * 1500, "(" * 1500 + "a" * 200_000, ("b" * 9000 + "'s" * 400 + " ") * 9],
    ids=range(3),
)
def test_words_that_would_stall_the_tokenizer_are_bad_rows(rules, text):
    assert "too many symbols" in BatchTagger(rules)([text])[0]["error"]


def test_a_long_word_with_symbols_inside_is_tagged(rules):
    assert BatchTagger(rules)([("x" * 40 + "/") * 1500]) == [{"ents": []}]


@pytest.mark.slow
@posix
def test_standard_output_by_name_is_added_to(rules, tmp_path):
    (tmp_path / "log").write_text("{}\n")
    with (tmp_path / "log").open("a") as log:
        command = [sys.executable, "-m", "spacy", "lstm-crf", "tag", rules, "-", "/dev/stdout"]
        subprocess.run(command, input=b"Ada", stdout=log, check=True)
    assert [row.get("text") for row in parse_jsonl((tmp_path / "log").read_bytes())] == [
        None,
        "Ada",
    ]


@pytest.mark.slow
@posix
def test_a_reader_that_hangs_up_ends_the_run_quietly(rules, tmp_path):
    (tmp_path / "in.txt").write_text("Ada\n" * 9000)
    command = [sys.executable, "-m", "spacy", "lstm-crf", "tag", rules, tmp_path / "in.txt", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read() and process.wait() == 1


@pytest.mark.parametrize("cue, message", [("DISK", "No space left"), ("BREAK", "cannot go on")])
def test_a_failure_of_the_whole_pipeline_leaves_the_earlier_output(tag, witness, cue, message):
    Path("in.txt").write_text(f"Ada\n{cue}\nAda")
    Path("out.jsonl").write_text("old")
    result = tag("in.txt", "out.jsonl", model=witness)
    assert result.code == 1 and message in result.said
    assert Path("out.jsonl").read_text() == "old" and not list(Path().glob(".*"))


def test_the_output_is_written_even_if_most_rows_are_bad(tag, witness):
    Path("in.txt").write_text("Ada\nRAISE\nRAISE")
    Path("out.jsonl").write_text("old")
    assert tag("in.txt", "out.jsonl", model=witness).code == 1
    rows = parse_jsonl(Path("out.jsonl").read_bytes())
    assert ["error" in row for row in rows] == [False, True, True]


def test_an_error_cannot_drive_the_terminal(tag):
    Path("\x1b[2J.csv").write_text("body\na")
    assert "Error: \\x1b[2J.csv" in tag("\x1b[2J.csv").said


def test_parts_that_cannot_be_renamed_are_kept(tmp_path):
    refusal = pytest.raises(InputError, match="All the output is in .*partial")
    with refusal, new_folder(tmp_path / "out") as folder:
        (folder / "part").write_text("rows")
        (tmp_path / "out").write_text("made meanwhile")
    assert [path.read_text() for path in tmp_path.glob(".*.partial/part")] == ["rows"]


def test_a_gpu_that_is_not_there_is_named(tag):
    result = tag("-", "-", "--gpu-id", "99", stdin="Ada")
    assert result.code == 1 and "--gpu-id needs a GPU" in result.said


@pytest.mark.parametrize("without", ["lstm_crf_spans", "lstm_crf_ner"])
def test_entities_under_min_prob_are_unknown_when_the_output_is_read(tag, without):
    folder = Path(__file__).parents[1] / "release/pipelines/format-2"
    nlp = spacy.load(folder)
    nlp.remove_pipe(without)
    nlp.to_disk("model")
    texts = [normalize("NFC", text) for text in json.loads((folder / "expected.json").read_text())]
    lines = "".join(json.dumps({"body": text}) + "\n" for text in [*texts, None])
    flags = ["--text-field", "body"]
    found = [row["ents"] for row in tag("-", "-", *flags, model="model", stdin=lines).rows[:-1]]
    docs = [list(doc.spans.get("sc", doc.ents)) for doc in nlp.pipe(texts)]
    assert [[e["text"] for e in ents] for ents in found] == [[s.text for s in doc] for doc in docs]
    least = sorted(ent["prob"] for ents in found for ent in ents)[2]
    tag("-", "out.jsonl", *flags, "--min-prob", str(least), model="model", stdin=lines)
    corpus = read_corpus("out.jsonl", nlp)
    assert [doc.text for doc in corpus.docs] == texts
    doubted = [
        {token.ent_iob_ for token in doc.char_span(ent["start"], ent["end"])}
        for doc, ents in zip(corpus.docs, found, strict=True)
        for ent in ents
        if ent["prob"] < least
    ]
    assert len(doubted) == 2 and "O" not in set().union(*doubted)
    assert (
        sum(len(doc.spans.get("sc", doc.ents)) for doc in corpus.docs) == sum(map(len, found)) - 2
    )


def test_a_file_of_the_pipeline_is_no_output(tag, witness):
    meta = (witness / "meta.json").read_bytes()
    run = tag("-", witness / "meta.json", model=witness, stdin="Ada")
    assert run.code == 1 and "also an input" in run.said
    assert (witness / "meta.json").read_bytes() == meta
