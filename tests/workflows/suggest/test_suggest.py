import gzip
import json
from xml.etree import ElementTree

import pytest
import spacy
import srsly

import spacy_lstm_crf
from spacy_lstm_crf.corpus import ReadOptions, read_corpus
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching.passages import cut_passages
from spacy_lstm_crf.teaching.store import text_key

from ... import toy
from ..data import TINY, flags, pairs, texts, write_jsonl

TEXT = "😀 We met Ivo in Lisbon today."
NLP = spacy.blank("en")


def entities(path, **options):
    docs = read_corpus(path, NLP, ReadOptions(**options)).docs
    return [[ent.text for ent in doc.ents] for doc in docs]


@pytest.fixture
def tasks_for(trained, tmp_path):
    """The file for a tool, which nobody has reviewed, so that it cannot be trained on."""

    def write(tool):
        path = tmp_path / "tasks.json"
        spacy_lstm_crf.suggest(trained, [TEXT], path, format=tool, quiet=True)
        with pytest.raises(InputError, match="no annotated text"):
            read_corpus(path, NLP)
        with pytest.raises(InputError, match="none is new"):
            spacy_lstm_crf.suggest(trained, [TEXT], exclude=[path], quiet=True)
        return path

    return write


def test_the_command(command, trained, tmp_path):
    trained.to_disk(tmp_path / "model")
    (tmp_path / "raw.txt").write_text("\n".join(texts(30) * 2 + ["", "!" * 3000]))
    done = write_jsonl(tmp_path / "done.jsonl", pairs(20, seed=1))
    words = "suggest", tmp_path / "model", tmp_path / "raw.txt"
    status, said = command(*words, tmp_path / "next.jsonl", "--n", 15, "--exclude", done)
    assert status == 0 and "Wrote 10 texts" in said and "cannot be tokenized" in said
    chosen = [task["text"] for task in srsly.read_jsonl(tmp_path / "next.jsonl")]
    assert sorted(chosen) == sorted(texts(30)[20:])
    for more, cause in [
        ([tmp_path / "raw.txt"], "also an input"),
        ([tmp_path / "x.json", "--format", "brat"], "prodigy, label-studio, doccano"),
        ([tmp_path / "x.json", "--n", 0], "at least 1"),
        ([tmp_path / "x.json", "--exclude", tmp_path / "none"], "does not exist"),
    ]:
        status, said = command(*words, *more)
        assert status == 1 and cause in said


def test_prodigy(tasks_for):
    (task,) = srsly.read_jsonl(path := tasks_for("prodigy"))
    tokens = task["tokens"]
    assert "".join(token["text"] + " " * token["ws"] for token in tokens) == TEXT
    for span in task["spans"]:
        assert tokens[span["token_start"]]["start"] == span["start"]
        assert tokens[span["token_end"]]["end"] == span["end"]
    srsly.write_jsonl(path, [task | {"answer": "accept"}])
    assert entities(path) == [["Ivo", "Lisbon"]]


def test_label_studio(tasks_for):
    (task,) = srsly.read_json(path := tasks_for("label-studio"))
    (prediction,) = task["predictions"]
    first = prediction["result"][0]
    assert first["value"] == {"start": 9, "end": 12, "text": "Ivo", "labels": ["PERSON"]}
    assert prediction["score"] == min(each["score"] for each in prediction["result"])
    control = ElementTree.parse(path.with_suffix(".xml")).find("Labels")
    assert (control.get("name"), control.get("toName")) == (first["from_name"], first["to_name"])
    assert [label.get("value") for label in control] == ["GEO-POL", "PERSON"]
    srsly.write_json(path, [task | {"annotations": [{"result": [first], "lead_time": 2.0}]}])
    assert entities(path) == [["Ivo"]]


def test_label_studios_own_validator_accepts_it(tasks_for):
    sdk = pytest.importorskip("label_studio_sdk.label_interface")
    (task,) = srsly.read_json(path := tasks_for("label-studio"))
    interface = sdk.LabelInterface(path.with_suffix(".xml").read_text("utf-8"))
    interface.validate()
    assert interface.validate_task({"data": task["data"]})
    assert interface.validate_prediction(task["predictions"][0])
    task["predictions"][0]["result"][0]["value"]["labels"] = ["OTHER"]
    assert not interface.validate_prediction(task["predictions"][0])


def test_doccano(tasks_for):
    (task,) = srsly.read_jsonl(path := tasks_for("doccano"))
    assert task["label"] == [[10, 13, "PERSON"], [17, 23, "GEO-POL"]]
    assert entities(path, trust=True) == [["Ivo", "Lisbon"]]
    unopened = task | {"text": "Another member's copy.", "label": []}
    srsly.write_jsonl(path, [task | {"label": task["label"][:1], "Comments": []}, unopened])
    assert entities(path) == [["Ivo"]]


def test_nested_spans_are_suggested(nested_once, tmp_path):
    spacy_lstm_crf.suggest(nested_once, [toy.NESTED[0][0]], tmp_path / "a.jsonl", quiet=True)
    task = json.loads((tmp_path / "a.jsonl").read_text())
    assert [(s["start"], s["end"], s["label"]) for s in task["spans"]] == toy.NESTED[0][1]
    assert task["_view_id"] == "spans_manual"


@pytest.mark.slow
def test_wrong_annotations_come_first_in_the_tasks_and_the_report(command, trained, tmp_path):
    made = pairs(60)
    made[7][1].pop()
    made[21][1][0] = (*made[21][1][0][:2], "LOC")
    made[40][1].append((0, made[40][0].index(" "), "PER"))
    wrong = {made[place][0] for place in (7, 21, 40)}
    trained.to_disk(tmp_path / "model")
    data, out = tmp_path / "data.jsonl", tmp_path / "check.jsonl"
    rows = ({"id": id, "text": text, "label": spans} for id, (text, spans) in enumerate(made))
    srsly.write_jsonl(data, rows)
    status, said = command(
        "suggest", tmp_path / "model", data, out, "--mistakes", "-n", 3, *flags()
    )
    assert status == 0 and "Labelled nothing, but the model has" in said
    found = {task["text"]: task for task in srsly.read_jsonl(out)}
    assert set(found) == wrong and found[made[7][0]]["id"] == 7
    assert len(found[made[7][0]]["spans"]) == 1 and "LOC" in found[made[7][0]]["meta"]["check"]

    result = spacy_lstm_crf.train(data, tmp_path / "out", overrides=TINY, curve=False, quiet=True)
    notes = {task["meta"]["check"] for task in found.values()}
    assert {suspect["note"] for suspect in result.report["suspects"][:3]} == notes
    assert "Annotations to check" in (tmp_path / "out" / "report" / "report.html").read_text()


@pytest.mark.parametrize("tool", ["prodigy", "label-studio", "doccano"])
def test_other_fields_are_kept_and_never_taken_for_annotation(trained, tmp_path, tool):
    plain = {"id": "T-7", "customer": {"from": "web"}}
    clashing = {"answer": "accept", "label": "urgent", "pii": [[0, 1, "X"]], "tags": ["O"] * 8}
    clashing["meta"] = {"a": 1}
    rows = [{"body": "!" * 3000, "id": "refused"}, {"body": TEXT} | plain | clashing]
    srsly.write_jsonl(tmp_path / "raw.jsonl", rows)
    out = tmp_path / "out.json"
    options = {"format": tool, "text_field": "body", "quiet": True}
    spacy_lstm_crf.suggest(trained, tmp_path / "raw.jsonl", out, **options)
    task = json.loads(out.read_text("utf-8"))
    task = task[0]["data"] if tool == "label-studio" else task
    assert (plain | {"text": TEXT, "original_fields": clashing}).items() <= task.items()
    with pytest.raises(InputError, match="no annotated text"):
        read_corpus(out, NLP)


def test_the_outputs_name_is_true_of_its_content(trained, tmp_path):
    spacy_lstm_crf.suggest(trained, [TEXT], tmp_path / "next.jsonl.gz", quiet=True)
    assert json.loads(gzip.decompress((tmp_path / "next.jsonl.gz").read_bytes()))["text"] == TEXT
    for name in ("next.xlsx", "next.CSV", "next.csv.gz", "next.spacy"):
        with pytest.raises(InputError, match="cannot hold the tasks"):
            spacy_lstm_crf.suggest(trained, [TEXT], tmp_path / name, quiet=True)


def test_an_edited_labelling_config_is_kept(trained, tmp_path, capsys):
    edited = '<View><Labels><Label value="PERSON" hotkey="p"/></Labels></View>'
    (tmp_path / "next.xml").write_text(edited)
    spacy_lstm_crf.suggest(trained, [TEXT], tmp_path / "next.json", format="label-studio")
    assert (tmp_path / "next.xml").read_text() == edited
    assert "needs the labels GEO-POL, PERSON" in " ".join(capsys.readouterr().out.split())


def test_texts_on_which_the_sources_disagree_come_first(trained, tmp_path):
    trained.to_disk(tmp_path / "model-best")
    raw = [*texts(20), "Nothing much happened. " * 200 + "\n\nThe end."]
    usual = [one.text for one in spacy_lstm_crf.suggest(trained, raw, n=21, quiet=True)]
    disputed = next(text for text in usual[::-1] if text != raw[-1])
    passages = {disputed: 0.2, list(cut_passages(raw))[-1]: 0.9}
    rows = [{"key": text_key(text), "disagreement": value} for text, value in passages.items()]
    srsly.write_jsonl(tmp_path / "sources.jsonl", rows)
    found = spacy_lstm_crf.suggest(tmp_path / "model-best", raw, n=5)
    assert [one.text for one in found[:2]] == [raw[-1], disputed] and len(found) == 5
