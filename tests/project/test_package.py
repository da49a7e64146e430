import email
import zipfile
from importlib.metadata import version

import numpy as np
import pytest
import spacy
import srsly
from spacy.training import Example
from spacy.vectors import Vectors

from project.scripts.package import write_source

WORDS = ["We", "met", "Ann", "Bob"]


def save_pipeline(path, nlp):
    keys = [nlp.vocab.strings.add(word) for word in WORDS]
    nlp.vocab.vectors = Vectors(data=np.eye(4, dtype="f"), keys=keys)
    nlp.add_pipe("lstm_crf_ner")
    example = Example.from_dict(nlp.make_doc("We met Ann"), {"entities": [(7, 10, "PERSON")]})
    nlp.initialize(lambda: [example])
    path.parent.mkdir(exist_ok=True)
    nlp.to_disk(path)
    return path


def test_both_wheels(project, tmp_path):
    model = save_pipeline(project.folder / "training" / "model-best", spacy.blank("en"))
    run = project.run("package", name="en_people", version="1.10.0", prune_vectors=3)
    assert run.status == 0, run.output
    assert 'spacy.load("en_people")' in run.output
    pipeline, plugin = sorted((project.folder / "packages").glob("*.whl"))
    assert pipeline.name == "en_people-1.10.0-py3-none-any.whl"
    assert plugin.name == f"spacy_lstm_crf-{version('spacy-lstm-crf')}-py3-none-any.whl"
    with zipfile.ZipFile(plugin) as wheel:
        assert "spacy_lstm_crf/py.typed" in wheel.namelist()
        assert all(name.startswith("spacy_lstm_crf") for name in wheel.namelist())
    with zipfile.ZipFile(pipeline) as wheel:
        wheel.extractall(tmp_path / "site")
        about = email.message_from_bytes(wheel.read("en_people-1.10.0.dist-info/METADATA"))
    assert about.get_all("Requires-Dist") == [f"spacy-lstm-crf>={version('spacy-lstm-crf')}"]
    nlp = spacy.util.load_model_from_init_py(tmp_path / "site" / "en_people" / "__init__.py")
    assert nlp.vocab.vectors.shape == (3, 4)
    assert nlp("We met Bob").has_annotation("ENT_IOB")
    assert spacy.load(model).vocab.vectors.shape == (4, 4)


def test_japanese_requires_its_tokenizer(tmp_path):
    plain_tokenizer = {"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}}
    model = save_pipeline(tmp_path / "model", spacy.blank("ja", config=plain_tokenizer))
    source = write_source(model, tmp_path, "news", "1.0.0", 0)
    requirements = srsly.read_json(source / "meta.json")["requirements"]
    assert requirements == [f"spacy-lstm-crf[ja]>={version('spacy-lstm-crf')}"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "Run `spacy project run train` first"),
        ({"name": "my-ner"}, "--vars.name: 'my-ner'"),
        ({"version": "1.10"}, "Give three parts"),
    ],
)
def test_refusals(project, variables, cause):
    run = project.run("package", **variables)
    assert run.status == 1 and cause in run.output
    assert not (project.folder / "packages").exists()
