"""What the releases promised: their public names keep working, and what they saved still loads.

`pin.py` wrote the fixtures that are named for a commit. Those named format-1 were saved by f629217.
"""

import re
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.cli.train import train
from spacy.tokens import DocBin

from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.kernels import tile

from .. import toy

HERE = Path(__file__).parent
RUN = HERE / "runs" / "a0d1269"
# The results were recorded with AVX2 and no VNNI. Other processors round to 8 bits differently.
ROUNDS_AS_RECORDED = tile.HAS_INTEGER_PRODUCTS and not tile.HAS_VNNI


def test_the_names_in_the_reference_can_be_imported():
    page = (HERE.parents[1] / "docs" / "reference.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `(spacy_lstm_crf[\w.]*)` \| (`\w+`(?:, `\w+`)*) \|", page)
    assert len(rows) >= 7
    for module, names in rows:
        if module.endswith("presidio") and not find_spec("presidio_analyzer"):
            continue
        for name in re.findall(r"\w+", names):
            assert hasattr(import_module(module), name), f"{module} has no {name}"


def assert_same(found, expected, nlp):
    """Compare two lists of (text, label, probability)."""
    if "use_int8 = true" in nlp.config.to_str() and not ROUNDS_AS_RECORDED:
        for text, label, prob in expected:
            is_close_call = prob is not None and prob < 0.6
            assert is_close_call or (text, label, pytest.approx(prob, abs=0.03)) in found
    else:
        assert found == [(*span, pytest.approx(prob, abs=5e-3)) for *span, prob in expected]


def saved_with(name):
    """The folder of each saved pipeline that has results in a file of this name."""
    folders = sorted(path.parent for path in HERE.rglob(name))
    return [pytest.param(path, id=path.relative_to(HERE).as_posix()) for path in folders]


@pytest.mark.parametrize("folder", saved_with("expected.json"))
def test_a_released_pipeline_gives_the_same_results(folder):
    if folder.name == "teacher":
        pytest.importorskip("transformers")
    nlp = spacy.load(folder)
    for text, expected in srsly.read_json(folder / "expected.json").items():
        assert_same(
            [(ent.text, ent.label_, ent._.ner_prob) for ent in nlp(text).ents], expected, nlp
        )


@pytest.mark.parametrize("folder", saved_with("expected-spans.json"))
def test_a_released_pipeline_gives_the_same_nested_spans(folder):
    nlp = spacy.load(folder)
    for text, expected in srsly.read_json(folder / "expected-spans.json").items():
        doc = nlp(text)
        scored = zip(doc.spans["sc"], doc.spans["sc"].attrs["scores"], strict=True)
        assert_same([(span.text, span.label_, float(prob)) for span, prob in scored], expected, nlp)


def test_format_1_is_migrated_as_it_is_read(tmp_path):
    old = spacy.load(HERE / "pipelines" / "format-1-default")
    old.to_disk(tmp_path)
    assert srsly.read_json(tmp_path / "lstm_crf_ner" / "cfg")["format_version"] >= 2
    texts = list(srsly.read_json(HERE / "pipelines" / "format-1-default" / "expected.json"))
    assert toy.results(spacy.load(tmp_path).pipe(texts)) == toy.results(old.pipe(texts))


def test_a_released_runs_teacher_labelled_text_is_read_whole():
    nlp = spacy.blank("en")
    (shard,) = (RUN / "out" / "taught").iterdir()
    saved = list(DocBin().from_disk(shard).get_docs(nlp.vocab))
    read = read_corpus(shard.parent, nlp).docs
    assert {token.ent_iob_ for doc in saved for token in doc} >= {"B", "O", ""}
    assert [doc.to_array(["ORTH", "ENT_IOB", "ENT_TYPE"]).tolist() for doc in read] == [
        doc.to_array(["ORTH", "ENT_IOB", "ENT_TYPE"]).tolist() for doc in saved
    ]


def test_a_released_runs_config_trains_again_with_its_vectors_and_terms(tmp_path, monkeypatch):
    shutil.copytree(RUN / "out", tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    paths = {"paths.train": "out/taught", "paths.dev": "out/taught"}
    train("out/config.cfg", "again", overrides=paths | {"training.max_steps": 2})
    again, released = spacy.load("again/model-last"), spacy.load("out/model-best")
    assert again.vocab.vectors.shape == released.vocab.vectors.shape != (0, 0)
    assert again.config["components"] == released.config["components"]
    assert again.config["components"]["lstm_crf_ner"]["model"]["use_terms"]
