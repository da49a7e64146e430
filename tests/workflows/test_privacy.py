"""No word of the user's text is in a pipeline or a wheel that we write."""

import re
import zipfile

import pytest
import spacy

import spacy_lstm_crf

from .. import toy
from .data import TINY, pairs, texts

MARKER = re.compile(rb"(?i)zqxj[a-z]+")


def marked(part, seed):
    return [(f"{text} Zqxj{part}", spans) for text, spans in pairs(20, seed)]


def markers_in(path):
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            contents = [wheel.read(name) for name in wheel.namelist()]
    else:
        contents = [file.read_bytes() for file in path.rglob("*") if file.is_file()]
    assert contents
    return {found for data in contents for found in MARKER.findall(data)}


@pytest.mark.slow
def test_train_saves_no_word_of_any_text(tmp_path):
    spacy_lstm_crf.train(
        marked("train", 0),
        tmp_path,
        dev=marked("dev", 1),
        test=marked("test", 2),
        text=[f"Zqxjraw {text}" for text in texts(30, 3)],
        teacher="self",
        overrides=TINY,
        curve=False,
        cores=1,
        quiet=True,
    )
    assert markers_in(tmp_path / "model-best") == set()


@pytest.mark.slow
def test_the_words_that_an_older_pipeline_holds_are_not_passed_on(trained, tmp_path):
    old, host = tmp_path / "old", tmp_path / "host"
    for nlp, folder in ((trained, old), (toy.add_vectors(spacy.blank("en")), host)):
        nlp("Zqxjold")
        nlp.to_disk(folder)
        assert markers_in(folder)
    options = {"overrides": {"training.max_steps": 3}, "curve": False, "cores": 1, "quiet": True}
    spacy_lstm_crf.train(marked("new", 0), tmp_path, dev=marked("dev", 1), base=old, **options)
    spacy_lstm_crf.replace(host, old, tmp_path / "replaced")
    wheel = spacy_lstm_crf.package(old, tmp_path / "wheels", quiet=True).pipeline
    for path in (tmp_path / "replaced", wheel, tmp_path / "model-best"):
        assert markers_in(path) == set(), path
