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
CUSTOM_CODE = """
from spacy.language import Language
from spacy.tokens import Doc

Doc.set_extension("shouted", default=None)


@Language.component("shout")
def shout(doc):
    doc._.shouted = doc.text.upper()
    return doc
"""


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
    assert status == 0 and "no longer finds OLD. To keep them, pass --keep-ner" in said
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
        ("other", model, "out", "other word vectors.* this pipeline as --vectors"),
        ("german", model, "out", "is for 'de'"),
        ("host", "host", "out", "must have one lstm_crf_ner"),
        ("nonesuch", model, "out", "not a pipeline that loads"),
        ("host", model, "other", "did not write it"),
        ("host", model, ".", "also an input"),
    ]:
        with pytest.raises(InputError, match=cause):
            spacy_lstm_crf.replace(tmp_path / pipeline, tmp_path / source, tmp_path / output)
    assert not (tmp_path / "out").exists()
    spacy_lstm_crf.replace(tmp_path / "host", model, tmp_path / "out")
    with pytest.raises(InputError, match="--force"):
        spacy_lstm_crf.replace(tmp_path / "host", model, tmp_path / "out")


def test_keep_ner_puts_our_entities_first_and_the_stock_ones_in_the_gaps(
    command, trained, tmp_path
):
    host = spacy.blank("en")
    host.add_pipe("ner")
    text, ours = toy.DATA[1]
    toy.train(host, [(text, [(7, 10, "OLD"), (21, 26, "DATE")])], updates=30).to_disk(
        tmp_path / "a"
    )
    trained.to_disk(tmp_path / "b")
    status, said = command(
        "replace", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "c", "--keep-ner"
    )
    assert status == 0 and "no longer finds" not in said
    nlp = spacy.load(tmp_path / "c")
    assert nlp.pipe_names == ["lstm_crf_ner", "ner"]
    assert toy.ents(nlp(text)) == [*ours, (21, 26, "DATE")]
    assert [ent._.ner_prob is None for ent in nlp(text).ents] == [False, False, True]


def test_replace_leaves_loaded_pipelines_as_they_are(model, tmp_path):
    host, ours = save_host(tmp_path / "host", vectors=False), spacy.load(model)
    before = host.to_bytes(), ours.to_bytes()
    nlp = spacy_lstm_crf.replace(host, ours, tmp_path / "out", quiet=True)
    assert (host.to_bytes(), ours.to_bytes()) == before
    assert toy.results([nlp(TEXT)]) == toy.results([ours(TEXT)])


def test_a_loaded_pipeline_is_packaged_pruned_and_left_as_it_is(model, tmp_path):
    ours = spacy.load(model)
    before = ours.to_bytes()
    options = {"name": "en_people", "version": "1.10.0", "prune_vectors": 3, "quiet": True}
    wheel = spacy_lstm_crf.package(ours, tmp_path, **options).pipeline
    assert ours.to_bytes() == before and wheel.name == "en_people-1.10.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    nlp = spacy.util.load_model_from_init_py(tmp_path / "site" / "en_people" / "__init__.py")
    assert nlp.vocab.vectors.shape == (3, 6) and nlp(TEXT).has_annotation("ENT_IOB")


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([], "not a pipeline that loads"),
        (["--name", "my-ner"], "'my-ner'"),
        (["--version", "1.1"], "three parts"),
    ],
)
def test_package_refuses(command, tmp_path, flags, cause):
    status, said = command("package", tmp_path / "absent", "-o", tmp_path / "wheels", *flags)
    assert status == 1 and cause in said and not list(tmp_path.iterdir())


def test_japanese_requires_its_tokenizer():
    nlp = spacy.blank("ja", config={"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}})
    nlp.add_pipe("lstm_crf_ner")
    assert nlp.meta["requirements"] == [REQUIREMENT.replace(">=", "[ja]>=")]


@pytest.mark.slow
def test_code_serves_suggest_and_replace_and_travels_in_the_wheel(trained, tmp_path):
    def run(*words, **environment):
        options = {"cwd": tmp_path, "env": os.environ | environment, "text": True}
        return subprocess.check_output([sys.executable, *words], **options)

    (tmp_path / "my-code.py").write_text(CUSTOM_CODE)
    (tmp_path / "raw.txt").write_text(toy.TEXTS[1])
    trained.add_pipe("merge_entities", name="shout")
    trained.to_disk(tmp_path / "model")
    config = tmp_path / "model" / "config.cfg"
    config.write_text(config.read_text().replace('"merge_entities"', '"shout"'))
    with pytest.raises(InputError, match="--code"):
        spacy_lstm_crf.package(tmp_path / "model", tmp_path)
    for words in (
        "suggest model raw.txt next.jsonl",
        "replace model model -o both",
        "package both -o dist",
    ):
        run("-m", "spacy", "lstm-crf", *words.split(), "--code", "my-code.py")
    with zipfile.ZipFile(tmp_path / "dist" / "en_lstm_crf-0.1.0-py3-none-any.whl") as archive:
        archive.extractall(tmp_path / "site")
    program = "import spacy; print(spacy.load('en_lstm_crf')('We met Ivo.')._.shouted)"
    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    assert run("-c", program, PYTHONPATH=path) == "WE MET IVO.\n"


def test_rules_and_rulers_survive_replace(model, tmp_path, capsys):
    host = save_host(tmp_path / "host")
    host.add_pipe("entity_ruler").add_patterns([{"label": "HOSTS", "pattern": "one"}])
    host.to_disk(tmp_path / "host")
    ours = spacy.load(model)
    ours.add_pipe("entity_ruler", first=True).add_patterns([{"label": "BEFORE", "pattern": "two"}])
    ours.add_pipe("span_ruler").add_patterns([{"label": "AFTER", "pattern": "three"}])
    ours.add_pipe("merge_entities")
    add_rules(ours, [Rule("MAIL", builtin="email")])
    ours.to_disk(tmp_path / "ours")
    spacy_lstm_crf.replace(tmp_path / "host", tmp_path / "ours", tmp_path / "out")
    assert "left out: merge_entities" in capsys.readouterr().out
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
