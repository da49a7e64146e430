import gzip
import json
import os
import shutil
import struct
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from spacy_lstm_crf.bulk.drift import MEAN_PROBS_KEY

from .. import toy
from .conftest import ent, parse_jsonl

TEXT = "😀 Zoë Müller is in Paris."
ENTS = [ent(TEXT, "Zoë Müller", "PER"), ent(TEXT, "Paris", "LOC")]


def test_rows_keep_their_fields_and_gain_entities(tag):
    rows = [{"id": 7, "body": TEXT, "meta": {"a": [1, None]}}, {"body": ""}]
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = tag("in.jsonl", "new/out.jsonl", "--text-field", "body")
    assert result.code == 0
    assert parse_jsonl(Path("new/out.jsonl").read_bytes()) == [
        rows[0] | {"ents": ENTS},
        rows[1] | {"ents": []},
    ]
    assert (
        result.said == "Reading in.jsonl as JSONL, in UTF-8\nTagged 2 rows and found 2 entities.\n"
    )


def test_standard_streams_carry_only_rows(tag, witness):
    result = tag("-", model=witness, stdin=f"{TEXT}\n\nPRINT\u2028\x9b\n".encode())
    assert result.rows == [
        {"text": TEXT, "ents": ENTS},
        {"text": "", "ents": []},
        {"text": "PRINT\u2028\x9b", "ents": []},
    ]
    assert "\x9b" not in result.raw


def test_numbers_keep_their_digits_and_old_entities_are_replaced(tag):
    result = tag("-", stdin='{"n": 0.10000000000000000001, "Text": "a"}\n{"text": "a", "ents": 1}')
    assert result.raw.splitlines() == [
        '{"n": 0.10000000000000000001, "Text": "a", "ents": []}',
        '{"text": "a", "ents": []}',
    ]
    assert 'Replacing the "ents"' in result.said


def test_bad_rows_are_reported_and_kept_in_place(tag, witness):
    good = json.dumps({"text": TEXT}, ensure_ascii=False).encode()
    bad = [
        (b'{"text": "cut', {"raw": '{"text": "cut'}, "not valid JSON"),
        (b"[1]", {"raw": "[1]"}, "not an object"),
        (b'{"id\\u001b": 1}', {"id\x1b": 1}, "no field 'text'"),
        (b"{}", {}, "no field 'text'"),
        (b'{"text": null}', {"text": None}, "null, not a string"),
        (b'{"text": 5}', {"text": 5}, "5, not a string"),
        (b'{"text": "\\ud83d"}', {"text": "\ud83d"}, "surrogate"),
        (b'{"text": "\xff"}', {"raw": '{"text": "\\xff"}'}, "not UTF-8"),
        (b'{"text": "RAISE"}', {"text": "RAISE"}, "KeyError"),
        (b"[" * 100_000, {"raw": "[" * 100_000}, "too deeply"),
    ]
    Path("in.jsonl").write_bytes(b"".join(line + b"\n" + good + b"\n\n" for line, _, _ in bad))
    result = tag("in.jsonl", "out.jsonl", model=witness)
    rows = parse_jsonl(Path("out.jsonl").read_bytes())
    assert result.code == 1
    assert rows[1::2] == [{"text": TEXT, "ents": ENTS}] * len(bad)
    for number, (row, (_, fields, cause)) in enumerate(zip(rows[::2], bad, strict=True)):
        error = row.pop("error")
        assert error.startswith(f"in.jsonl:{3 * number + 1}: ") and cause in error
        assert error in result.said
        assert row == fields | {"ents": []}
    assert "Kept 10 bad rows" in result.said


def test_many_bad_rows_do_not_flood_or_drive_the_terminal(tag):
    Path("\x1b[2J.jsonl").write_text("{}\n" * 250)
    result = tag("\x1b[2J.jsonl")
    assert len(result.rows) == 250
    assert result.said.count("no field") == 100
    assert "\x1b" not in result.said


def test_a_folder_is_read_in_order_of_names(tag):
    files = {
        "b/1.csv": "text\nsecond\n",
        "c.jsonl": '{"text": "third"}',
        "a.TXT": "first",
        "_SUCCESS": "",
        ".hidden.txt": "no",
        "photo.png": "no",
    }
    for name, text in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(text)
    result = tag("in", "out.jsonl.gz")
    rows = parse_jsonl(gzip.decompress(Path("out.jsonl.gz").read_bytes()))
    assert [row["text"] for row in rows] == ["first", "second", "third"]
    assert "Passing over 1 file of another kind: in/photo.png" in result.said


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["absent.txt", "out.jsonl"], "absent.txt does not exist"),
        (["empty", "out.jsonl"], "has no file that ends in"),
        (["in.txt", "in.txt"], "is also an input"),
        ([".", "in.txt"], "is also an input"),
        (["in.txt", "empty"], "is a folder"),
        (["in.txt", "out.csv"], "would hold JSONL"),
        (["in.txt", "out.jsonl", "--n-process", "0"], "at least 1"),
        (["in.txt", "out.jsonl", "--min-prob", "0.5"], "no lstm_crf_ner"),
        (["in.txt", "out.jsonl", "--keep", "id"], "--keep is for --redact"),
        (["in.txt", "out.jsonl", "--code", "in.txt"], "--code takes a Python file"),
        (["-", "out", "--ray"], "not standard input"),
        (["in.txt", "-", "--ray"], "not standard output"),
        (["in.txt", ".", "--ray"], "already exists"),
    ],
)
def test_a_wrong_command_changes_nothing(tag, arguments, message):
    Path("in.txt").write_text("Ada")
    Path("empty").mkdir()
    result = tag(*arguments)
    assert result.code == 1 and message in result.said
    assert sorted(os.listdir()) == ["empty", "in.txt"]
    assert Path("in.txt").read_text() == "Ada"


def test_small_and_large_files_keep_their_order(tag):
    Path("in").mkdir()
    texts = ["first", "second " * 40_000, "third"]
    for number, text in enumerate(texts):
        Path(f"in/{number}.txt").write_text(text)
    assert [row["text"] for row in tag("in").rows] == texts


def test_the_output_folder_of_train_stands_for_its_model(tag, rules):
    shutil.copytree(rules, "out/model-best")
    for _ in range(2):
        assert tag("-", "out/tagged.jsonl", model="out", stdin=TEXT).code == 0
    assert parse_jsonl(Path("out/tagged.jsonl").read_bytes())[0]["ents"] == ENTS


def test_min_prob_is_one_number_or_one_for_each_label(tag, trained):
    trained.to_disk("model")

    def run(min_prob):
        return tag("-", "-", "--min-prob", min_prob, model="model", stdin=toy.TEXTS[0])

    [row] = run("PERSON=1,GEO-POL=0.1").rows
    assert [row[field][0]["label"] for field in ("ents", "unsure_ents")] == ["GEO-POL", "PERSON"]
    assert run("1").rows[0]["ents"] == []
    assert "'PER', which is not one of the labels: GEO-POL, PERSON" in run("PER=0.5").said


@pytest.mark.parametrize("mean, n_rows, warns", [(1, 40, True), (0.6, 40, False), (1, 3, False)])
def test_a_drop_in_the_mean_probability_gets_a_warning(tag, trained, mean, n_rows, warns):
    while trained(toy.TEXTS[1]).ents[0]._.ner_prob > 0.7:
        trained.get_pipe("lstm_crf_ner").temperature *= 1.1
    trained.meta[MEAN_PROBS_KEY] = {"PERSON": mean}
    trained.to_disk("model")
    result = tag("-", model="model", stdin=f"{toy.TEXTS[1]}\n" * n_rows)
    assert result.code == 0 and ("of another kind" in result.said) == warns


def test_a_missing_pipeline_is_named(tag):
    result = tag("-", model="absent", stdin="")
    assert result.code == 1 and "absent is not a pipeline that loads" in result.said


def test_a_run_that_fails_halfway_leaves_the_old_output(tag, monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.sources.inputs.HEAD_BYTES", 1000)
    Path("in.txt.gz").write_bytes(
        gzip.compress((b"a" * 30 + b" ") * 30 + b"\n") * 300 + b"\x1f\x8b"
    )
    Path("out.jsonl").write_text("old")
    result = tag("in.txt.gz", "out.jsonl")
    assert result.code == 1 and "Reading" in result.said and "incomplete .gz" in result.said
    assert sorted(os.listdir()) == ["in.txt.gz", "out.jsonl"]
    assert Path("out.jsonl").read_text() == "old"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_slow_pipe_gets_each_row_before_it_sends_the_next(tag):
    os.mkfifo("in"), os.mkfifo("out")
    replies = []

    def converse():
        with open("out") as rows, open("in", "w") as texts:
            for text in ["Ada", "Paris"]:
                print(text, file=texts, flush=True)
                replies.append(json.loads(rows.readline())["ents"][0]["label"])

    other_end = threading.Thread(target=converse, daemon=True)
    other_end.start()
    assert tag("in", "out").code == 0
    other_end.join()
    assert replies == ["PER", "LOC"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a terminal and signals")
def test_on_a_terminal_there_is_a_bar_and_an_interrupt_leaves_nothing(rules, tmp_path):
    import fcntl
    import pty
    import termios

    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [sys.executable, "-m", "spacy", "lstm-crf", "tag", rules, "-", tmp_path / "out.jsonl"]
    with subprocess.Popen(
        [*command, "--n-process", "2"], stdin=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        process.stdin.write((b"Ada" + b" " * 1000 + b"\n") * 900)
        process.stdin.flush()
        shown = b""
        while b"Reading" not in shown:
            shown += os.read(screen, 1000)
        assert b"B/s" in shown
        assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
        process.terminate()
        assert process.wait(30) == 143
    os.close(screen)
    assert list(tmp_path.iterdir()) == []
