"""Every command, with its output on, inside and around its inputs, or on the user's own files."""

import os
import shutil
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_lstm_crf.files import replacing_folder

from .. import toy
from .data import flags, pairs, texts, write_jsonl

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links")

GLOVE = "the 1 2\nof 2 1\nOslo 3 1\n"


@pytest.fixture(scope="module")
def template(tmp_path_factory, trained_once):
    """A user's working folder. `out/` is as an earlier run of `train` could have left it."""
    root = tmp_path_factory.mktemp("template")
    for name in ("labelled", "raw", "links", "vectors", "report", "pipe"):
        (root / name).mkdir()
    write_jsonl(root / "labelled/a.jsonl", pairs(30))
    docs = [example.reference for example in toy.examples(spacy.blank("en"), pairs(30))]
    DocBin(docs=docs).to_disk(root / "labelled/b.spacy")
    srsly.write_jsonl(root / "raw/a.jsonl", [{"text": text} for text in texts(30)])
    (root / "links/a.jsonl").symlink_to("../raw/a.jsonl")
    (root / "shortcut").symlink_to("labelled")
    (root / "vectors/glove.txt").write_text(GLOVE)
    (root / "glove.txt").write_text(GLOVE)
    (root / "labels.yml").write_text("MAIL:\n  builtin: email\n")
    write_jsonl(root / "report/report.json", pairs(30))
    srsly.write_jsonl(root / "terms-used.jsonl", [{"label": "LOC", "pattern": "Oslo"}])
    (root / "terms.txt").write_text("Oslo\n")
    spacy.blank("en").to_disk(root / "pipe")
    for name in ("model", "pipe/mine"):
        trained_once.to_disk(root / name)
    with replacing_folder(root / "out/model-best") as partial:
        trained_once.to_disk(partial)
    for name in ("labelled/a.jsonl", "terms.txt", "labels.yml", "glove.txt"):
        shutil.copy(root / name, root / "out/model-best")
    return root


@pytest.fixture
def changed_files(template, tmp_path, monkeypatch):
    """Work in a copy of the template. Gives a function that lists the files lost or changed."""
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "work", symlinks=True))
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    return lambda: [
        str(path) for path, data in before.items() if not path.exists() or path.read_bytes() != data
    ]


@pytest.mark.parametrize(
    "line",
    [
        "convert labelled/b.spacy labelled/b.spacy",
        "convert labelled labelled/b.spacy",
        "convert labelled shortcut/b.spacy",
        "init-config model/config.cfg --base model --force",
        "init-config vectors/glove.txt --vectors vectors/glove.txt --force",
        "tag model raw/a.jsonl raw/a.jsonl",
        "tag model raw raw/a.jsonl",
        "tag model links raw/a.jsonl",
        "tag model raw links/a.jsonl",
        "tag model raw model/meta.json",
        "suggest model raw/a.jsonl raw/a.jsonl",
        "suggest model raw raw/a.jsonl",
        "suggest model links raw/a.jsonl",
        "suggest model raw model/meta.json",
        "suggest model raw shortcut/a.jsonl --exclude labelled",
        "suggest model labelled labelled/a.jsonl --mistakes --n 5",
        "report model report/report.json -o report",
        "report model labelled/a.jsonl -o report --train report/report.json",
        "report model labelled -o labelled/report",
        "report model labelled/a.jsonl -o report",
        "package model -o glove.txt",
        "replace pipe pipe/mine -o pipe --force",
        "replace pipe model -o model --force",
        "replace model out/model-best -o out/model-best --force",
        "replace pipe model -o pipe/vocab --force",
        "replace pipe model -o . --force",
        "replace model out/model-best -o pipe --force",
        "train labelled -o labelled/out",
        "train labelled/a.jsonl --vectors vectors/glove.txt -o .",
        "train labelled/a.jsonl --vectors glove.txt -o . --force",
        "train labelled/a.jsonl -o . --force",
        "train labelled/a.jsonl --base model -o model --force",
        "train labelled/a.jsonl --base out/model-best -o out --force",
        "train labelled/a.jsonl --init out/model-best -o out --force",
        "train labelled/a.jsonl --text raw --teacher out/model-best -o out --force",
        "train out/model-best/a.jsonl -o out --force",
        "train labelled/a.jsonl --dev out/model-best/a.jsonl -o out --force",
        "train labelled/a.jsonl --test out/model-best/a.jsonl -o out --force",
        "train labelled/a.jsonl --taught out/model-best/a.jsonl -o out --force",
        "train labelled/a.jsonl --text out/model-best/a.jsonl --teacher self -o out --force",
        "train labelled/a.jsonl --terms LOC=out/model-best/terms.txt -o out --force",
        "train labelled/a.jsonl --labels out/model-best/labels.yml -o out --force",
        "train labelled/a.jsonl --vectors out/model-best/glove.txt -o out --force",
    ],
)
def test_these_are_refused(command, changed_files, line):
    status, said = command(*line.split(), *(flags() if line.startswith("train") else ()))
    causes = "also an input", "did not write it", "among the data", "is a file", "is no pipeline"
    assert changed_files() == []
    assert status == 1 and any(cause in said for cause in causes), said


@pytest.mark.parametrize(
    "line",
    [
        "terms-used.jsonl",
        "terms-used.jsonl --terms terms-used.jsonl",
        "vectors --vectors vectors/glove.txt",
        "vectors --vectors glove.txt",
    ],
)
def test_train_stops_at_each_of_the_users_own_files(command, changed_files, line):
    name, *options = line.split()
    removed = {"report/report.json", "terms-used.jsonl"} - {name}
    for file in removed:
        os.remove(file)
    status, said = command("train", "labelled/a.jsonl", "-o", ".", "--force", *options, *flags())
    assert set(changed_files()) == removed
    assert status == 1 and name in said, said


@pytest.mark.parametrize(
    "line",
    [
        "tag model raw model/tagged.jsonl",
        "suggest model raw next.json --format label-studio",
        "report model labelled/a.jsonl -o model",
        "replace pipe pipe/mine -o pipe/combined --force",
        pytest.param("package model -o model", marks=pytest.mark.slow),
    ],
)
def test_these_can_be_run_again(command, changed_files, line):
    for _ in range(2):
        status, said = command(*line.split())
        assert status == 0, said
    assert changed_files() == []


@pytest.mark.slow
def test_train_again_keeps_what_the_user_put_in_its_folder(command, changed_files):
    os.rename("model", "out/teacher")
    with replacing_folder(Path("out/taught")) as partial:
        (partial / "00099.spacy").write_text("an earlier run's")
    shutil.copy("labelled/b.spacy", "out/taught/my-own-labels-01.spacy")
    Path("out/.model-best.backup01/new").mkdir(parents=True)
    line = "train labelled/a.jsonl --text raw --teacher out/teacher -o out --force --cores 1"
    for vectors in ("glove.txt", "out/vectors"):
        words = *line.split(), "--vectors", vectors, *flags(), "--training.max_steps", 5
        status, said = command(*words)
        assert status == 0, said
    os.rename("out/teacher", "model")
    assert {Path(path).parts[:2] for path in changed_files()} == {("out", "model-best")}
    assert Path("out/model-best/glove.txt").read_text() == GLOVE
    assert Path("out/taught/my-own-labels-01.spacy").exists()
    assert not Path("out/taught/00099.spacy").exists()
    assert [path.name for path in Path("out").glob(".m*")] == [".model-best.backup01"]
