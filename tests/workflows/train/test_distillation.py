import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing

import pytest
import spacy
import srsly

import spacy_lstm_crf
from spacy_lstm_crf.bulk.tagger import BatchTagger
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching import pseudo_labels
from spacy_lstm_crf.teaching.pipeline_teacher import PipelineTeacher
from spacy_lstm_crf.teaching.protocol import ScoredSpan
from spacy_lstm_crf.training import fitting

from ... import toy
from ...teaching.llm_server import error, llm_server
from ..data import (
    PEOPLE,
    PLACES,
    TINY,
    FunctionTeacher,
    flags,
    only_memorable,
    pairs,
    texts,
    write_jsonl,
)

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
def register():
    """Register a function as the teacher `NAME:`, in the way that a user would."""

    def add(name, function):
        teacher = FunctionTeacher(function, key=name)
        spacy.registry.lstm_crf_teachers.register(name, func=lambda _, context: teacher)
        return teacher

    return add


def names_in(text):
    every = [(name, "PER") for name in PEOPLE] + [(name, "LOC") for name in PLACES]
    return [(name, label) for name, label in every if name in text]


def spans_in(text):
    return [(text.index(n), text.index(n) + len(n), label) for n, label in names_in(text)]


def taught_texts(out):
    return {doc.text for doc in read_corpus(out / "taught", spacy.blank("en")).docs}


def test_with_no_labels_the_score_is_called_agreement(command, tmp_path, ruler):
    (tmp_path / "raw.txt").write_text("\n".join(texts(100)))
    options = "--teacher", ruler, "--teacher-labels", "PER=PERSON,LOC", *flags()
    status, said = command("train", "--text", tmp_path / "raw.txt", "-o", tmp_path, *options)
    assert status == 0, said
    assert "Agreement with the teacher: F1" in said and "the teacher's MISC too" in said
    report = srsly.read_json(tmp_path / "report" / "report.json")
    assert report["total"]["f1"] > 0.8 and report["size"]["documents"] == 10
    assert "Agreement: F1" in (tmp_path / "report" / "report.html").read_text()
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.get_pipe("lstm_crf_ner").labels == ("LOC", "PERSON") and not nlp.meta["performance"]
    assert len(read_corpus(tmp_path / "taught", nlp).docs) == 90


def test_passages_that_are_scored_on_have_no_near_duplicate_in_the_students_text(tmp_path, ruler):
    originals = texts(30)
    text = [*originals, *(f"{text} Indeed." for text in originals)]
    train(None, tmp_path, text=text, teacher=ruler, overrides=BRIEF)
    unseen = set(text) - taught_texts(tmp_path)
    assert len(unseen) == 6 and len({text.removesuffix(" Indeed.") for text in unseen}) == 3


@pytest.mark.slow
def test_self_training_keeps_the_gold_texts_out_of_the_raw_text(tmp_path):
    made = pairs(60)
    copies = [f"As we said: {text.upper()}" for text, _ in made]
    result = train(made, tmp_path, text=iter(texts(100) + copies))
    assert taught_texts(tmp_path) == set(texts(100)) and result.report["size"]["documents"] == 10
    rows = result.report["training"]["models"]
    assert [row["name"] for row in rows] == ["ours alone", "teacher", "student"]
    assert all(row["words_per_second"] > 0 for row in rows)


@pytest.mark.slow
def test_held_out_labels_reach_nothing_that_is_scored():
    learned = set()

    class Learner:
        def fit(self, docs):
            learned.update(doc.text for doc in docs)
            return FunctionTeacher(lambda text: [ScoredSpan(0, text.index(" "), "A")])

    spacy.registry.lstm_crf_teachers.register("learner", func=lambda name, context: Learner())
    made, settings = only_memorable(36), TINY | {"training.max_steps": 200}
    result = train(made, text=texts(3), teacher="learner:", overrides=settings, cores=1)
    held_out = [(text, spans) for text, spans in made if text not in learned]
    assert len(held_out) == result.report["size"]["documents"] == 6
    assert all(row["f1"] < 0.6 for row in result.report["training"]["models"])
    assert toy.knows(result.nlp, held_out)


def test_each_source_is_scored_if_it_has_any_of_the_labels(register):
    register("first", spans_in), register("second", lambda text: spans_in(text)[:1])
    register("other", lambda text: [(0, 3, "DATE")])
    teachers = ["first:", "second:", "other:"]
    result = train(pairs(24), text=texts(20), teacher=teachers, overrides=BRIEF)
    rows = {row["name"]: row for row in result.report["training"]["sources"]}
    assert list(rows) == ["first:", "second:", "baseline", "combination"]
    assert [rows["second:"]["labels"][label]["recall"] for label in ("PER", "LOC")] == [1, 0]
    notices = " ".join(result.report["training"]["notices"])
    assert "first: has probably seen the labels" in notices and "second:" not in notices


@pytest.mark.slow
def test_the_ner_that_comes_with_the_vectors_is_not_scored_on_labels_that_it_lacks():
    vectors = toy.add_vectors(spacy.blank("en"))
    vectors.add_pipe("ner").add_label("LOC")
    vectors.initialize()
    result = train(pairs(24), text=texts(9), vectors=vectors, dev=pairs(3, 9), cores=1)
    training = result.report["training"]
    assert [row["name"] for row in training["sources"]] == ["self", "combination"]
    assert "the ner of" not in " ".join(training["notices"])


def test_a_loaded_pipeline_can_teach(ruler):
    result = train(None, text=texts(20), teacher=spacy.load(ruler), overrides=BRIEF)
    assert {"LOC", "PER"} <= set(result.nlp.get_pipe("lstm_crf_ner").labels)
    assert result.report["training"]["teacher"] == "en_pipeline"


def test_taught_files_and_raw_text_are_read_as_the_flags_say(command, tmp_path, ruler):
    rows = [{"text": f"{text} Привет", "label": spans} for text, spans in pairs(12)]
    rows.append({"text": "Too short", "label": [[0, 99, "PER"]]})
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    (tmp_path / "taught.jsonl").write_text("\n".join(lines), "koi8-r")
    (tmp_path / "raw.txt").write_text("\n".join(f"{text} Пока" for text in texts(12)), "koi8-r")
    options = "--taught", tmp_path / "taught.jsonl", "--text", tmp_path / "raw.txt"
    options += "--teacher", ruler, "--encoding", "koi8-r", "-o", tmp_path / "out", *flags(BRIEF)
    status, said = command("train", *options, "--strict")
    assert status == 1 and "taught.jsonl" in said
    status, said = command("train", *options)
    assert status == 0 and "Warning: " in said and "line 13" in said, said
    assert {text.split()[-1] for text in taught_texts(tmp_path / "out")} == {"Привет", "Пока"}


@pytest.mark.slow
def test_a_source_with_no_answers_for_the_test_data_is_scored_on_the_held_out_labels():
    taught = [(text, spans[:1]) for text, spans in pairs(24) + pairs(20, 1)]
    result = train(pairs(24), taught=taught, test=pairs(9, 9), overrides=BRIEF)
    training = result.report["training"]
    source, *others = training["sources"]
    assert (source["precision"], source["recall"], source["documents"]) == (1, 0.5, 4)
    assert [row["name"] for row in others] == ["baseline", "combination"]
    assert [row["name"] for row in training["models"]] == ["ours alone", "student"]
    assert "not on the test data" in " ".join(training["notices"])


@pytest.mark.slow
def test_a_worse_student_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.training.recipe.count_gold_steps", lambda *_: 0)
    swap = {"PER": "LOC", "LOC": "PER"}
    wrong = [
        (text, [(*span[:2], swap[span[2]]) for span in spans]) for text, spans in pairs(300, 1)
    ]
    result = train(pairs(60), tmp_path / "out", taught=wrong, test=pairs(9, 9))
    baseline, student = result.report["training"]["models"]
    assert baseline["kept"] and baseline["f1"] > student["f1"]
    notices = " ".join(result.report["training"]["notices"])
    assert "the baseline was kept" in notices
    saved = spacy.load(tmp_path / "out" / "model-best")
    assert toy.weights(saved) == toy.weights(train(pairs(60), curve=False, cores=1).nlp)
    assert saved.get_pipe("lstm_crf_ner").temperature != 1


@pytest.mark.slow
def test_a_worse_student_is_kept_if_only_it_knows_a_label(monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.training.recipe.count_gold_steps", lambda *_: 0)
    swap = {"PER": "LOC", "LOC": "NAME"}
    wrong = [
        (text, [(*span[:2], swap[span[2]]) for span in spans]) for text, spans in pairs(300, 1)
    ]
    result = train(pairs(60), dev=pairs(9, 9), taught=wrong, teacher_labels="LOC,NAME")
    baseline, student = result.report["training"]["models"]
    assert student["kept"] and baseline["f1"] > student["f1"]
    assert "only it knows NAME" in " ".join(result.report["training"]["notices"])
    assert "NAME" in result.nlp.get_pipe("lstm_crf_ner").labels


def test_the_student_streams_every_shard_and_ends_on_gold(register, monkeypatch):
    monkeypatch.setattr(pseudo_labels, "WORDS_IN_SHARD", 60)
    monkeypatch.setattr(fitting, "SHARDS_IN_MEMORY", 2)
    batches, update = [], spacy.Language.update

    def record(nlp, examples, *args, **options):
        batches.append({example.reference.text for example in examples})
        return update(nlp, examples, *args, **options)

    monkeypatch.setattr(spacy.Language, "update", record)
    gold, settings = pairs(3), TINY | {"training.max_steps": 60}
    train(gold, dev=pairs(2, 9), taught=pairs(20, 1), overrides=settings, cores=1)
    main, last = set().union(*batches[:61]), set().union(*batches[61:77])
    assert main == {*texts(20), *dict(gold)} and last == set(dict(gold))


@pytest.mark.slow
def test_a_label_that_only_one_side_has_is_learned(tmp_path):
    teacher = save_ruler(tmp_path / "ruler", LOC=PLACES, MISC=["rain"])
    options = {"teacher": teacher, "teacher_labels": "LOC,MISC", "dev": pairs(9, 9)}
    settings = TINY | {"training.max_steps": 150}
    result = train(pairs(40), text=texts(80), overrides=settings, **options)
    assert result.report["training"]["models"][-1]["kept"]
    doc = result.nlp("the rain of song met Bob quiet train in Oslo paper plan.")
    assert [ent.label_ for ent in doc.ents] == ["MISC", "PER", "LOC"]


def test_no_text_is_labelled_twice_until_the_teacher_changes(tmp_path, ruler, monkeypatch):
    asked, annotate = [], PipelineTeacher.annotate

    def record(teacher, given):
        asked.extend(given if "entity_ruler" in teacher.nlp.pipe_names else ())
        return annotate(teacher, given)

    def newly_labelled(text, **options):
        asked.clear()
        settings = {"text": text, "teacher": ruler, "overrides": BRIEF, "force": True}
        train(None, tmp_path / "out", dev=pairs(3, 9), **settings | options)
        assert taught_texts(tmp_path / "out") == set(text)
        return len(asked)

    monkeypatch.setattr(PipelineTeacher, "annotate", record)
    assert newly_labelled(texts(10)) == 13
    assert newly_labelled(texts(10), seed=1, teacher_labels="PER=PERSON") == 0
    assert newly_labelled(texts(12)) == 2
    save_ruler(ruler, PER=PEOPLE)
    assert newly_labelled(texts(10)) == 13


@pytest.mark.slow
def test_the_output_of_tag_can_be_taught(command, tmp_path, ruler):
    (tmp_path / "raw.txt").write_text("\n".join(texts(100)))
    assert command("tag", ruler, tmp_path / "raw.txt", tmp_path / "tagged.jsonl")[0] == 0
    result = train(pairs(18), taught=tmp_path / "tagged.jsonl")
    assert [row["name"] for row in result.report["training"]["models"]] == ["ours alone", "student"]
    assert result.scores["ents_f"] > 0.8 and set(result.scores["ents_per_type"]) == {"PER", "LOC"}


def test_every_label_of_every_source_is_learned(tmp_path, register):
    register("people", lambda text: [span for span in spans_in(text) if span[2] == "PER"])
    places = [(text, spans[1:]) for text, spans in pairs(10, 1)]
    terms = {"WEATHER": ["rain"]}
    options = {"teacher": "people:", "taught": places, "terms": terms, "overrides": BRIEF}
    result = train(None, text=texts(30), **options)
    assert result.nlp.get_pipe("lstm_crf_ner").labels == ("LOC", "PER", "WEATHER")


def test_a_nested_pipeline_can_teach(nested_once, tmp_path):
    (tmp_path / "nested").mkdir()
    nested_once.to_disk(tmp_path / "nested/model-best")
    known = [text for text, _ in toy.NESTED]
    settings = {"training.max_steps": 2}
    options = {"teacher": tmp_path / "nested", "nested": True, "overrides": settings}
    train(None, tmp_path / "out", text=known, dev=pairs(2), **options)
    docs = read_corpus(tmp_path / "out" / "taught", spacy.blank("en")).docs
    assert any(len(doc.spans.get("sc", ())) > len(doc.ents) for doc in docs)


@pytest.fixture
def label_file(tmp_path):
    path = tmp_path / "labels.yml"
    path.write_text("PER: A person.\nLOC: A town.\nORDER:\n  regex: 'ORD-\\d+-[A-Z]+'\n")
    return path


@pytest.mark.slow
def test_from_descriptions_and_an_llm_to_a_pipeline_with_rules(command, tmp_path, label_file):
    pytest.importorskip("openai")
    (tmp_path / "raw.txt").write_text("\n".join(texts(100)))
    refused, out = texts(100)[::7], tmp_path / "out"
    with llm_server(lambda text: error(400) if text in refused else names_in(text)) as server:
        options = "--labels", label_file, "--text", tmp_path / "raw.txt", "-o", out, *flags()
        options += "--teacher", "llm:mock", "--llm-url", server.url, "--llm-texts", 80
        status, said = command("train", *options)
        assert status == 0, said
        asked = [text for text in server.texts if text in texts(100)]
        assert len(set(asked)) == 80 and "ORDER" not in str(server.requests[0].body)
        assert taught_texts(out) < set(asked) - set(refused)
        server.requests.clear()
        assert command("train", *options, "--force", "--training.max_steps", 80)[0] == 0
        assert set(server.texts) & set(texts(100)) <= set(refused)
    doc = spacy.load(out / "model-best")("the plan of song met Bob in Oslo about ORD-1041-GP.")
    assert {("Bob", "PER"), ("ORD-1041-GP", "ORDER")} <= {(e.text, e.label_) for e in doc.ents}


@pytest.mark.slow
def test_a_learner_carries_an_llms_few_labels_to_the_rest(tmp_path, label_file):
    pytest.importorskip("openai")
    learned = []

    class Learner:
        def fit(self, docs):
            learned.extend(docs)
            return FunctionTeacher(lambda text: [ScoredSpan(*span) for span in spans_in(text)])

    spacy.registry.lstm_crf_teachers.register("learner", func=lambda name, context: Learner())
    with llm_server(names_in) as server:
        options = {"teacher": ["llm:mock", "learner:"], "llm_url": server.url, "llm_texts": 20}
        train(pairs(12), tmp_path, text=texts(50), labels=label_file, overrides=BRIEF, **options)
    assert len(server.requests) == 20 and taught_texts(tmp_path) == set(texts(50))
    n_raw = len(set(server.texts) & set(texts(50)))
    assert n_raw >= 10 and len(learned) == 10 + n_raw


def test_rules_alone_are_a_pipeline(command, tmp_path):
    (tmp_path / "labels.yml").write_text("EMAIL:\n  builtin: email\n")
    options = "--labels", tmp_path / "labels.yml", "-o", tmp_path / "out"
    status, said = command("train", *options)
    assert status == 0 and "only rules" in said, said
    nlp = spacy.load(tmp_path / "out" / "model-best")
    assert [ent.text for ent in nlp("Email:bob@example.com").ents] == ["bob@example.com"]
    test = write_jsonl(tmp_path / "test.jsonl", [("Ask a@example.com", [(4, 17, "EMAIL")])])
    status, said = command("train", *options, "--test", test, "--force")
    assert status == 0 and "F1 100.0" in said, said


def test_a_teacher_that_gives_nothing_to_learn_is_refused(register):
    register("nothing", lambda text: [])
    register("unsure", lambda text: [ScoredSpan(*span, 0.6) for span in spans_in(text)])
    for name in "nothing:", "unsure:":
        with pytest.raises(InputError, match="no entities .* sure enough"):
            train(None, text=texts(9), teacher=name)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (None, {"text": texts(9)}, "must first learn from labelled data"),
        (pairs(12), {"teacher": "self"}, "--text"),
        (pairs(12), {"text": texts(9), "teacher": "nonesuch:x"}, "no kind of teacher"),
        (pairs(12), {"text": texts(9), "llm_url": "http://127.0.0.1:1"}, "llm:MODEL"),
        (None, {"taught": pairs(9), "recall": {"PER": 0.9}}, "--recall"),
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


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("LSTM_CRF_DOWNLOADS"), reason="LSTM_CRF_DOWNLOADS is unset")
def test_a_real_teacher_that_is_killed_goes_on(tmp_path):
    out = tmp_path / "out"
    (tmp_path / "raw.txt").write_text("\n".join(texts(1000)))
    arguments = [write_jsonl(tmp_path / "data.jsonl", pairs(60)), "--text", tmp_path / "raw.txt"]
    arguments += ["--teacher", "sentence-transformers/all-MiniLM-L6-v2", "-o", out, *flags()]
    command = [sys.executable, "-m", "spacy", "lstm-crf", "train", *map(str, arguments)]

    def n_stored():
        if not (out / "answers.sqlite").exists():
            return 0
        with closing(sqlite3.connect(out / "answers.sqlite")) as store:
            has_table = store.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
            return has_table and store.execute("SELECT count(*) FROM answers").fetchone()[0]

    with subprocess.Popen(command) as first:
        while not n_stored() and first.poll() is None:
            time.sleep(0.05)
        first.kill()
    assert 0 < n_stored() < 1000 and not (out / "model-best").exists()

    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "already learned" in said and n_stored() == 1010
    rows = srsly.read_json(out / "report" / "report.json")["training"]["models"]
    assert len(rows) == 3 and all(row["f1"] > 0.8 for row in rows[1:])
    assert spacy.load(out / "model-best").pipe_names == ["lstm_crf_ner"]

    # The manual's way to label on many machines.
    found = [ent for row in BatchTagger(out / "teacher")(texts(20)) for ent in row["ents"]]
    least = statistics.median(ent["prob"] for ent in found)
    rows = BatchTagger(out / "teacher", min_prob=least)(texts(20))
    unsure = [ent for row in rows for ent in row.get("unsure_ents", ())]
    assert unsure and unsure == [ent for ent in found if ent["prob"] < least]
