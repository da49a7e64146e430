"""project.yml, copied to a folder of its own."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.tokens import DocBin
from typer.testing import CliRunner
from weasel.cli import run as weasel_run

import spacy_lstm_crf.cli  # noqa: F401

ROOT = Path(__file__).parents[2]
SHORT = "training.max_steps=2"


class Project:
    """`spacy project run`, whose steps run in this process for speed."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, command, **variables):
        """Return whether it worked. `steps` then has the commands run, and `said` the output."""
        self.steps, self.said = [], ""
        overrides = {f"vars.{name}": str(value) for name, value in variables.items()}
        try:
            weasel_run.project_run(self.folder, command, overrides=overrides)
        except SystemExit:
            return False
        return True

    def run_step(self, command, capture):
        assert command[:3] == [sys.executable, "-m", "spacy"]
        self.steps.append(command[4] if command[3] == "lstm-crf" else command[3])
        result = CliRunner().invoke(spacy.cli.app, command[3:], catch_exceptions=False)
        self.said += " ".join(result.output.split())
        if result.exit_code:
            sys.exit(result.exit_code)

    def texts(self, part):
        docs = DocBin().from_disk(self.folder / "corpus" / f"{part}.spacy")
        return [doc.text.strip() for doc in docs.get_docs(spacy.blank("xx").vocab)]


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "the project")
    project.folder.mkdir()
    shutil.copy(ROOT / "project.yml", project.folder)
    monkeypatch.setattr(weasel_run, "run_command", project.run_step)
    return project


def write_conll(path, prefix="A", number=20):
    """Write a document, "We met NAME.", for each of `number` names, and return their texts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    names = [f"{prefix}{i}" for i in range(number)]
    rows = (f"-DOCSTART- O\n\nWe O\nmet O\n{name} B-PERSON\n. O\n\n" for name in names)
    path.write_text("".join(rows), encoding="utf-8")
    return [f"We met {name}." for name in names]


@pytest.mark.slow
def test_a_copy_trains_on_the_sample_with_the_real_command(tmp_path):
    shutil.copy(ROOT / "project.yml", tmp_path)
    shutil.copytree(ROOT / "project", tmp_path / "project")
    command = ["spacy", "project", "run", "train", str(tmp_path), "--vars.overrides", SHORT]
    subprocess.run([sys.executable, "-m", *command], check=True)
    assert (tmp_path / "training" / "report" / "report.html").is_file()


@pytest.mark.slow
def test_one_file_in_and_a_scored_wheel_out(project, tmp_path):
    write_conll(train := tmp_path / "Ann's données (v2) #1" / "all.conll")
    (tmp_path / "my glove.txt").write_text("we 0.1 0.2\nmet 0.3 -0.1\n")
    variables = {"train": train, "vectors": tmp_path / "my glove.txt", "lang": "de", "seed": 3}
    assert project.run("train", overrides=f"{SHORT} --training.dropout 0.25", **variables)
    assert project.steps == ["split", "init-config", "train", "report"]
    nlp = spacy.load(project.folder / "training" / "model-best")
    assert nlp.lang == "de" and nlp.vocab.has_vector("met")
    training = nlp.config.interpolate()["training"]
    assert (training["seed"], training["max_steps"], training["dropout"]) == (3, 2, 0.25)
    report = srsly.read_json(project.folder / "training" / "report" / "report.json")
    assert (report["data"], report["train"]) == ("corpus/test.spacy", "corpus/train.spacy")
    assert project.run("package", name="people", version="1.10.0"), project.said
    with zipfile.ZipFile(project.folder / "packages/de_people-1.10.0-py3-none-any.whl") as wheel:
        card = wheel.read("de_people-1.10.0.dist-info/METADATA").decode()
    assert "over 2 entities in 8 words, measured on test.spacy" in card and "LOSS" not in card


@pytest.mark.slow
def test_it_trains_again_when_something_changes_and_only_then(project, tmp_path):
    def steps(**changes):
        variables.update(changes)
        assert project.run("train", **variables), project.said
        return project.steps[2:]

    variables = {"train": tmp_path / "folder", "lang": "xx", "overrides": SHORT}
    write_conll(tmp_path / "folder" / "a.conll")
    assert steps() == ["train", "report"]
    assert steps() == []
    write_conll(tmp_path / "folder" / "b.conll", "B")
    assert "train" in steps()
    assert "train" in steps(preset="fast")


def test_one_file_is_split_and_the_config_suits_its_size(project, tmp_path):
    texts = write_conll(tmp_path / "all.conll")
    assert project.run("convert", train=tmp_path / "all.conll")
    train, dev, test = map(project.texts, ("train", "dev", "test"))
    assert (len(train), len(dev), len(test)) == (16, 2, 2)
    assert sorted(train + dev + test) == sorted(texts)
    assert project.run("configure")
    training = spacy.util.load_config(project.folder / "training" / "config.cfg")["training"]
    assert (training["max_steps"], training["batcher"]["case_prob"]) == (300, 0)


@pytest.mark.parametrize(("given", "missing"), [("dev", "test"), ("test", "dev")])
def test_only_the_missing_part_is_split_off(project, given, missing):
    texts = write_conll(project.folder / "train.conll")
    others = write_conll(project.folder / "other.conll", "B", 5)
    assert project.run("convert", train="train.conll", **{given: "other.conll"})
    assert project.texts(given) == others and len(project.texts(missing)) == 2
    assert sorted(project.texts("train") + project.texts(missing)) == sorted(texts)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"dev": "no such.conll"}, "no such.conll"),
        ({"train": ""}, "is empty"),
        ({"vectors": "nonesuch"}, "nonesuch is no installed"),
        ({"preset": "nonesuch"}, "no preset"),
        ({"lang": "nonesuch"}, "nonesuch"),
    ],
)
def test_a_wrong_variable_stops_it_before_training(project, variables, cause):
    write_conll(project.folder / "all.conll")
    assert not project.run("train", **{"train": "all.conll"} | variables)
    assert "train" not in project.steps and cause in project.said.partition("Error")[2]


@pytest.mark.parametrize("source", ["corpus", "corpus/test.spacy", "all.conll"])
def test_a_file_of_the_users_is_never_written_over(project, source):
    write_conll(project.folder / "all.conll")
    write_conll(path := project.folder / "corpus" / "test.spacy")
    before = path.read_bytes()
    assert not project.run("convert", train=source)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
