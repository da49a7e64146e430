import os
import statistics
import subprocess
import sys
import time

import pytest
import spacy
import srsly

import spacy_lstm_crf
from spacy_lstm_crf.bulk.tagger import BatchTagger
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching import shards
from spacy_lstm_crf.teaching.teachers import Teacher

from .. import toy
from .data import PEOPLE, PLACES, TINY, flags, pairs, texts, write_jsonl

BRIEF = TINY | {"training.max_steps": 2}


def train(data, output=None, **options):
    return spacy_lstm_crf.train(data, output, **{"quiet": True, "overrides": TINY} | options)


def save_ruler(path, **names):
    nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": name} for label in names for name in names[label]]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk(path)
    return path


@pytest.fixture
def ruler(tmp_path):
    return save_ruler(tmp_path / "ruler", PER=PEOPLE, LOC=PLACES, MISC=["rain"])


@pytest.fixture
def labelled_texts(monkeypatch):
    """Every passage that a teacher is given."""
    seen, find = [], Teacher.find
    monkeypatch.setattr(
        Teacher, "find", lambda self, given: seen.extend(given) or find(self, given)
    )
    return seen


def test_with_no_labels_the_score_is_called_agreement(command, tmp_path, ruler, tasks):
    (tmp_path / "raw.txt").write_text("\n".join(texts(100)))
    options = "--teacher", ruler, "--teacher-labels", "PER=PERSON,LOC", *flags()
    status, said = command("train", "--text", tmp_path / "raw.txt", "-o", tmp_path, *options)
    assert status == 0, said
    assert "Agreement with the teacher: F1" in said and "Dropped from the teacher: MISC" in said
    report = srsly.read_json(tmp_path / "report" / "report.json")
    assert report["total"]["f1"] > 0.8 and report["size"]["documents"] == 10
    assert "Agreement: F1" in (tmp_path / "report" / "report.html").read_text()
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.get_pipe("lstm_crf_ner").labels == ("LOC", "PERSON") and not nlp.meta["performance"]
    assert len(read_corpus(tmp_path / "taught", nlp).docs) == 90


def test_self_teaching_keeps_the_held_out_labels_and_their_texts_away(tasks, labelled_texts):
    made = pairs(60)
    copies = [f"As we said: {text.upper()}" for text, _ in made]
    result = train(made, text=iter(texts(100) + copies))
    assert sorted(labelled_texts) == sorted(texts(100))
    (alone, _), (student, _) = tasks[:2]
    assert {doc.text for doc in alone.docs} == {doc.text for doc in student.docs}
    assert (len(alone.docs), result.report["size"]["documents"]) == (50, 10)
    rows = result.report["training"]["models"]
    assert [row["name"] for row in rows] == ["ours alone", "teacher", "student"]
    assert all(row["words_per_second"] > 0 for row in rows)
    assert [row["f1"] for row in rows if row["kept"]] == [max(row["f1"] for row in rows)]


def test_a_worse_student_is_not_kept(tmp_path, tasks):
    wrong = save_ruler(tmp_path / "wrong", LOC=PEOPLE, PER=PLACES)
    result = train(pairs(60), tmp_path / "out", text=texts(300), teacher=wrong, test=pairs(9, 9))
    alone, teacher, student = result.report["training"]["models"]
    assert alone["kept"] and alone["f1"] > student["f1"]
    assert teacher["f1"] == 0 and "ours alone was kept" in result.report["training"]["notices"][0]
    (_, first), (task, again) = tasks[1:]
    saved = spacy.load(tmp_path / "out" / "model-best")
    assert len(task.docs) == 60 and not task.shards and toy.weights(saved) == toy.weights(again)
    temperatures = {nlp.get_pipe("lstm_crf_ner").temperature for nlp in (first, saved)}
    assert len(temperatures) == 1 and temperatures != {1.0}


def test_a_label_that_only_one_side_has_is_learned(tmp_path):
    teacher = save_ruler(tmp_path / "ruler", LOC=PLACES, MISC=["rain"])
    options = {"teacher": teacher, "teacher_labels": "LOC,MISC", "dev": pairs(9, 9)}
    settings = TINY | {"training.max_steps": 150}
    result = train(pairs(40), text=texts(80), overrides=settings, **options)
    assert result.report["training"]["models"][-1]["kept"]
    doc = result.nlp("the rain of song met Bob quiet train in Oslo paper plan.")
    assert [ent.label_ for ent in doc.ents] == ["MISC", "PER", "LOC"]


def test_shards_are_reused_until_the_text_or_the_teacher_changes(
    tmp_path, ruler, labelled_texts, monkeypatch
):
    def newly_labelled(text, **options):
        labelled_texts.clear()
        settings = {"text": text, "teacher": ruler, "overrides": BRIEF, "force": True}
        train(None, tmp_path / "out", dev=pairs(3, 9), **settings | options)
        assert len(read_corpus(tmp_path / "out" / "taught", spacy.blank("en")).docs) == len(text)
        return len(labelled_texts)

    monkeypatch.setattr(shards, "_WORDS_IN_SHARD", 100)
    assert newly_labelled(texts(40)) == 40
    assert newly_labelled(texts(40), seed=1) == 0
    min((tmp_path / "out" / "taught").iterdir()).unlink()
    assert 0 < newly_labelled(texts(40)) < 10
    assert newly_labelled(texts(40), teacher_labels="PER") == 40
    assert newly_labelled(texts(30, 2)) == 30
    save_ruler(ruler, PER=PEOPLE)
    assert newly_labelled(texts(30, 2)) == 30


def test_the_output_of_tag_can_be_taught(command, tmp_path, ruler):
    (tmp_path / "raw.txt").write_text("\n".join(texts(100)))
    assert command("tag", ruler, tmp_path / "raw.txt", tmp_path / "tagged.jsonl")[0] == 0
    result = train(pairs(18), taught=tmp_path / "tagged.jsonl")
    assert [row["name"] for row in result.report["training"]["models"]] == ["ours alone", "student"]
    assert result.scores["ents_f"] > 0.8 and set(result.scores["ents_per_type"]) == {"PER", "LOC"}


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (None, {"text": texts(9)}, "must first learn from labelled data"),
        (pairs(12), {"teacher": "self"}, "--text"),
        (pairs(12), {"text": texts(9), "taught": pairs(3)}, "drop --text"),
        (pairs(12), {"text": texts(12, 0)}, "Too little text"),
        (pairs(12), {"text": [3]}, "Item 0 of the text"),
        (pairs(12), {"text": texts(9), "max_words": 0}, "--max-words"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        train(data, **options)


def test_without_transformers_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"spacy-lstm-crf\[teacher\]"):
        train(pairs(12), text=texts(9), teacher="FacebookAI/roberta-base")


@pytest.mark.skipif(not os.environ.get("LSTM_CRF_DOWNLOADS"), reason="LSTM_CRF_DOWNLOADS is unset")
def test_a_real_teacher_that_is_killed_goes_on(tmp_path):
    out = tmp_path / "out"
    (tmp_path / "raw.txt").write_text("\n".join(texts(2500)))
    arguments = [write_jsonl(tmp_path / "data.jsonl", pairs(60)), "--text", tmp_path / "raw.txt"]
    arguments += ["--teacher", "sentence-transformers/all-MiniLM-L6-v2", "-o", out, *flags()]
    command = [sys.executable, "-m", "spacy", "lstm-crf", "train", *map(str, arguments)]
    with subprocess.Popen(command) as first:
        while not list(out.glob("taught/*.spacy")) and first.poll() is None:
            time.sleep(0.05)
        first.kill()
    done = {path: path.stat().st_mtime_ns for path in out.glob("taught/*.spacy")}
    assert done and not (out / "model-best").exists()

    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "already learned" in said and f"{len(done)} of 9 shards are already labelled" in said
    assert all(path.stat().st_mtime_ns == written for path, written in done.items())
    rows = srsly.read_json(out / "report" / "report.json")["training"]["models"]
    assert len(rows) == 3 and all(row["f1"] > 0.8 for row in rows[1:])
    assert spacy.load(out / "model-best").pipe_names == ["lstm_crf_ner"]

    # The manual's way to label on many machines.
    found = [ent for row in BatchTagger(out / "teacher")(texts(20)) for ent in row["ents"]]
    least = statistics.median(ent["prob"] for ent in found)
    rows = BatchTagger(out / "teacher", min_prob=least)(texts(20))
    unsure = [ent for row in rows for ent in row.get("unsure_ents", ())]
    assert unsure and unsure == [ent for ent in found if ent["prob"] < least]
