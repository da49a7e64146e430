import zipfile

import numpy as np
import pytest
import spacy
import srsly

from project.scripts import fit
from spacy_lstm_crf.errors import InputError

from .util import names, write_conll

SHORT = "training.max_steps=2"


def save_vectors(path, seed, lang="xx"):
    nlp = spacy.blank(lang)
    for word, row in zip(["We", "met"], np.random.default_rng(seed).random((2, 4)), strict=True):
        nlp.vocab.set_vector(word, np.float32(row))
    nlp.to_disk(path)
    return path


def test_one_file_in_and_a_scored_model_out(project, tmp_path):
    train = write_conll(tmp_path / "Ann's data" / "all.conll", names("A", 20))
    vectors = save_vectors(tmp_path / "Ann's vectors", seed=0, lang="de")
    run = project.run("train", train=train, vectors=vectors, lang="de", seed=3, overrides=SHORT)
    assert (run.status, run.steps) == (0, ["configure", "convert", "fit", "report"]), run.output
    nlp = spacy.load(project.folder / "training" / "model-best")
    assert nlp.lang == "de" and nlp.vocab.has_vector("met")
    assert (nlp.config["system"]["seed"], nlp.config["training"]["max_steps"]) == (3, 2)
    assert [set(labels) for labels in nlp.pipe_labels.values()] == [{"PERSON"}]
    report = srsly.read_json(project.folder / "training" / "report" / "report.json")
    assert (report["data"], report["train"]) == ("corpus/test.spacy", "corpus/train.spacy")


@pytest.mark.slow
def test_it_trains_again_when_anything_changes_and_only_then(project, tmp_path, monkeypatch):
    def pretend_to_train(*args):
        nlp = spacy.blank("xx")
        nlp.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": "A1"}])
        nlp.to_disk("training/model-best")

    def steps(**changes):
        variables.update(changes)
        run = project.run("train", **variables)
        assert run.status == 0, run.output
        return run.steps[2:]

    monkeypatch.setattr(fit, "run_spacy", pretend_to_train)
    variables = {"train": tmp_path / "folder", "lang": "xx"}
    write_conll(tmp_path / "folder" / "a.conll", names("A", 20))
    assert steps() == ["fit", "report"]
    assert steps() == []
    write_conll(tmp_path / "folder" / "a.conll", names("B", 20))
    assert "fit" in steps()
    write_conll(tmp_path / "folder" / "deeper" / "b.conll", names("C", 20))
    assert "fit" in steps()
    assert "fit" in steps(vectors=save_vectors(tmp_path / "vectors", 0))
    save_vectors(tmp_path / "vectors", 1)
    assert "fit" in steps()
    for change in [{"seed": 1}, {"preset": "paper"}, {"overrides": SHORT}]:
        assert "fit" in steps(**change), change
    assert "fit" in steps(test=write_conll(tmp_path / "test.conll", names("D", 2)))
    write_conll(tmp_path / "test.conll", names("E", 2))
    assert steps() == ["report"]


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("vectors", "nonesuch"), ("preset", "paper"), ("lang", "nonesuch")],
)
def test_a_wrong_variable_stops_at_the_first_step(project, variable, cause):
    run = project.run("train", **{variable: "nonesuch"})
    assert run.status and run.steps == ["configure"]
    assert cause in run.output.partition("Error")[2]


def test_vectors_that_will_not_do(project, tmp_path):
    run = project.run("configure", vectors=save_vectors(tmp_path / "vectors", 0, lang="xx"))
    assert run.status == 1 and "taken to be 'en'. Give --vars.lang xx" in run.output
    spacy.blank("xx").to_disk(tmp_path / "empty")
    run = project.run("configure", vectors=tmp_path / "empty", lang="xx")
    assert run.status == 1 and "has no word vectors" in run.output


@pytest.mark.parametrize(
    "arguments",
    [
        ["--vars.overrides", "training.max_steps=5 paths.x='a b'"],
        ["--vars.overrides=--training.max_steps 5 --paths.x 'a b'"],
        ["--vars.overrides", "training.max_steps 5 --paths.x='a b'"],
    ],
)
def test_overrides_reach_spacy_train(project, monkeypatch, arguments):
    calls = []
    monkeypatch.setattr(fit, "run_spacy", lambda *args: calls.append(args))
    for name in [
        "training/config.cfg",
        "training/vectors.md5",
        "corpus/train.spacy",
        "corpus/dev.spacy",
    ]:
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).touch()
    assert project.run("fit", *arguments).status == 0
    assert calls[0][-4:] == ("--training.max_steps", "5", "--paths.x", "a b")


@pytest.mark.parametrize("overrides", ["training.max_steps", "paths.x='a"])
def test_broken_overrides(overrides):
    with pytest.raises(InputError, match="--vars.overrides: .* Write pairs"):
        fit.parse_overrides(overrides)


@pytest.mark.slow
def test_windows_splitting(project, tmp_path, monkeypatch):
    monkeypatch.setattr("weasel.util.commands.is_windows", True)
    train = write_conll(tmp_path / "Ann's data" / "all.conll", names("A", 20))
    run = project.run("train", train=train, overrides=f"{SHORT} training.dropout=0.25")
    assert (run.status, run.steps) == (0, ["configure", "convert", "fit", "report"]), run.output
    assert spacy.load(project.folder / "training/model-best").config["training"]["dropout"] == 0.25
    run = project.run("package", name="people")
    assert run.status == 0, run.output
    with zipfile.ZipFile(project.folder / "packages/en_people-0.1.0-py3-none-any.whl") as wheel:
        card = wheel.read("en_people-0.1.0.dist-info/METADATA").decode()
    assert "over 2 entities in 8 words, measured on test.spacy" in card and "LOSS" not in card


def test_a_path_that_weasel_cannot_take_comes_from_the_environment(project, tmp_path, monkeypatch):
    train = write_conll(tmp_path / r'C:\data $1 "new"' / "all.conll", names("A", 20))
    monkeypatch.setenv("LSTM_CRF_TRAIN", str(train))
    assert project.run("convert").status == 0
    assert len(project.texts("train")) == 16


def test_text_vectors_and_steps_that_follow_the_size(project, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(fit, "run_spacy", lambda *args: calls.append(args))
    (tmp_path / "glove.txt").write_text("we 0.1 0.2\nmet 0.3 -0.1\n")
    for step in ("configure", "convert", "fit"):
        assert project.run(step, vectors=tmp_path / "glove.txt").status == 0
    assert spacy.load(project.folder / "training" / "vectors").vocab.vectors.shape == (2, 2)
    assert 500 < int(calls[0][calls[0].index("--training.max_steps") + 1]) < 2000
    assert calls[0][calls[0].index("--training.batcher.case_prob") + 1] == "0.0"
