import email
import os
import subprocess
import sys
import zipfile

import numpy
import pytest
import spacy
import srsly
from spacy.cli.package import get_meta
from spacy.training import Example

import spacy_lstm_crf
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.pipeline import Rule, add_rules
from spacy_lstm_crf.workflows.plugin_wheel import write_plugin_wheel

from .. import toy
from .data import TINY, pairs

REQUIREMENT = f"spacy-lstm-crf>={spacy_lstm_crf.__version__}"
TEXT = pairs(1, 5)[0][0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    toy.add_vectors(spacy.blank("en")).to_disk(folder / "vectors")
    parts = {"dev": pairs(5, 8), "test": pairs(9, 9), "vectors": folder / "vectors"}
    spacy_lstm_crf.train(pairs(40), folder, overrides=TINY, quiet=True, curve=False, **parts)
    return folder / "model-best"


def save_host(path, *, vectors=True, shift=0):
    nlp = spacy.blank("en", meta={"name": "core", "version": "3.0.0", "author": "Its maker"})
    if vectors:
        table = toy.add_vectors(nlp).vocab.vectors.data
        table[:] = numpy.roll(table, shift, axis=1)
    for name in ("tagger", "ner", "sentencizer"):
        nlp.add_pipe(name)
    annotation = {"tags": ["N", "V"], "entities": ["U-OLD", "O"]}
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("Ann left"), annotation)])
    nlp.meta["performance"] = {"tag_acc": 0.9, "ents_f": 0.123, "speed": 5.0}
    nlp.to_disk(path)
    return nlp


def read_metadata(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = [name for name in archive.namelist() if name.endswith("/METADATA")]
        return email.message_from_bytes(archive.read(name))


@pytest.mark.slow
def test_the_card_has_the_held_out_score_and_the_server_needs_no_pytorch(model, tmp_path):
    wheels = spacy_lstm_crf.package(model, tmp_path, name="people", quiet=True)
    about = read_metadata(wheels.pipeline)
    assert about.get_all("Requires-Dist") == [REQUIREMENT]
    card = about.get_payload()
    assert "over 18 entities" in card and "on your test data" in card and "LOSS" not in card
    full, server = (read_metadata(wheel).get_all("Requires-Dist") for wheel in wheels[1:])
    assert {line.partition(">")[0] for line in set(full) - set(server)} == {"torch"}
    with zipfile.ZipFile(wheels.plugin) as archive:
        names = archive.namelist()
        listed = [line.split(",")[0] for line in archive.read(names[-1]).decode().splitlines()]
    assert listed == names and "spacy_lstm_crf/evaluation/templates/errors.js" in names


def test_plain_spacy_package_sets_no_upper_bound(trained, tmp_path):
    trained.to_disk(tmp_path)
    meta = get_meta(tmp_path, srsly.read_json(tmp_path / "meta.json"))
    assert meta["requirements"] == [REQUIREMENT]


@pytest.mark.parametrize("vectors", [True, False])
def test_replace_changes_ner_alone(command, model, tmp_path, vectors):
    host = save_host(tmp_path / "host", vectors=vectors)
    status, said = command("replace", tmp_path / "host", model, "--output", tmp_path / "out")
    assert status == 0, said
    nlp, ours = spacy.load(tmp_path / "out"), spacy.load(model)
    assert nlp.pipe_names == ["tagger", "ner", "sentencizer"]
    assert toy.weights(nlp, "tagger") == toy.weights(host, "tagger")
    assert toy.results([nlp(TEXT)]) == toy.results([ours(TEXT)]) != [[]]
    meta = srsly.read_json(tmp_path / "out" / "meta.json")
    assert meta["labels"]["ner"] == ["LOC", "PER"] and meta["requirements"] == [REQUIREMENT]
    assert meta["performance"] == {"tag_acc": 0.9} | ours.meta["performance"]
    assert (meta["name"], meta["author"]) == ("core_lstm_crf", "")
    assert (meta["sources"][0]["author"], meta["vectors"]["width"]) == ("Its maker", 6)


def test_replace_refuses(model, tmp_path):
    save_host(tmp_path / "host")
    save_host(tmp_path / "other", shift=1)
    spacy.blank("de").to_disk(tmp_path / "german")
    for pipeline, source, output, cause in [
        ("other", model, "out", "does not have the vectors of .* other word vectors"),
        ("german", model, "out", "is for 'de'"),
        ("host", "host", "out", "must have one lstm_crf_ner"),
        ("nonesuch", model, "out", "not a pipeline that loads"),
        ("host", model, "other", "--force"),
        ("host", model, ".", "is no pipeline"),
    ]:
        with pytest.raises(InputError, match=cause):
            spacy_lstm_crf.replace(tmp_path / pipeline, tmp_path / source, tmp_path / output)
    assert not (tmp_path / "out").exists()


def test_rules_and_rulers_survive_replace(model, tmp_path):
    host = save_host(tmp_path / "host")
    host.add_pipe("entity_ruler").add_patterns([{"label": "HOSTS", "pattern": "one"}])
    host.to_disk(tmp_path / "host")
    ours = spacy.load(model)
    ours.add_pipe("entity_ruler", first=True).add_patterns([{"label": "BEFORE", "pattern": "two"}])
    ours.add_pipe("span_ruler").add_patterns([{"label": "AFTER", "pattern": "three"}])
    ours.add_pipe("merge_entities")
    add_rules(ours, [Rule("MAIL", builtin="email")])
    ours.to_disk(tmp_path / "ours")
    with pytest.warns(UserWarning, match="left out: merge_entities"):
        spacy_lstm_crf.replace(tmp_path / "host", tmp_path / "ours", tmp_path / "out")
    nlp = spacy.load(tmp_path / "out")
    before = ["lstm_crf_rules", "tagger", "entity_ruler_lstm_crf"]
    assert nlp.pipe_names == [*before, "ner", "span_ruler", "sentencizer", "entity_ruler"]
    doc = nlp("two three To:a@b.org")
    assert {(0, 3, "BEFORE"), (13, 20, "MAIL")} <= set(toy.ents(doc)) and doc.spans["ruler"]


@pytest.mark.slow
def test_with_the_server_wheel_installed_package_writes_the_same_wheels(model, tmp_path):
    nlp = spacy.load(model)
    add_rules(nlp, [Rule("MAIL", builtin="email")])
    nlp.to_disk(tmp_path / "model")
    wheels = [write_plugin_wheel(tmp_path, for_server=flag) for flag in (False, True)]
    with zipfile.ZipFile(wheels[1]) as archive:
        archive.extractall(tmp_path / "site")
    program = (
        "import spacy_lstm_crf as plugin; assert plugin.__version__.endswith('+server'); "
        "plugin.package('model', 'dist')"
    )
    said = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.splitlines()
    assert wheels[1].name in said[-2] and said[-1].endswith("spacy lstm-crf serve en_lstm_crf")
    for wheel, folder in zip(wheels, ("dist", "dist/server"), strict=True):
        assert read_metadata(tmp_path / folder / wheel.name).items() == read_metadata(wheel).items()
    needs = read_metadata(wheels[1]).get_all("Requires-Dist")
    assert any(line.startswith("fastapi") and "extra" not in line for line in needs)
    (pipeline,) = (tmp_path / "dist").glob("en_lstm_crf*.whl")
    assert read_metadata(pipeline).get_all("Requires-Dist") == [REQUIREMENT]
    with zipfile.ZipFile(pipeline) as archive:
        archive.extractall(tmp_path / "unpacked")
    packaged = spacy.load(tmp_path / "unpacked" / "en_lstm_crf" / "en_lstm_crf-0.1.0")
    assert (3, 10, "MAIL") in toy.ents(packaged("To:a@b.org"))
