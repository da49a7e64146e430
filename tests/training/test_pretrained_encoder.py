"""The shipped encoder needs `en_core_web_lg`. These tests give it a stand-in's fingerprint."""

import numpy
import pytest
import spacy
from spacy.training.initialize import init_nlp
from typer.testing import CliRunner

import spacy_lstm_crf
from spacy_lstm_crf.cli import app
from spacy_lstm_crf.corpus import write_docs
from spacy_lstm_crf.models.fingerprint import take_fingerprint
from spacy_lstm_crf.models.tagger import head_of
from spacy_lstm_crf.training import warm_start
from spacy_lstm_crf.training.recipe import Recipe
from spacy_lstm_crf.training.warm_start import SHIPPED_ENCODER, encoders_of

from .. import toy
from ..workflows.data import pairs

ENCODER = "components.lstm_crf_ner.model.tok2vec"


@pytest.fixture
def vectors(tmp_path, monkeypatch):
    nlp = toy.add_vectors(spacy.blank("en"), width=300)
    nlp.to_disk(tmp_path / "vectors")
    arrays = dict(numpy.load(SHIPPED_ENCODER)) | take_fingerprint(nlp.vocab).to_arrays()
    numpy.savez(tmp_path / "en.npz", **arrays)
    monkeypatch.setattr(warm_start, "SHIPPED_ENCODER", tmp_path / "en.npz")
    return str(tmp_path / "vectors")


def is_pretrained(nlp):
    own = encoders_of(nlp)[-1].arrays["lstm.recurrent"]
    shipped = numpy.load(SHIPPED_ENCODER)["lstm.recurrent"]
    return own.shape == shipped.shape and numpy.corrcoef(own.ravel(), shipped.ravel())[0, 1] > 0.9


def test_it_is_small_and_comes_with_its_notice():
    assert SHIPPED_ENCODER.stat().st_size < 6e6
    assert "share-alike" in SHIPPED_ENCODER.with_name("NOTICE.md").read_text("utf-8")


@pytest.mark.slow
def test_train_starts_from_it_and_learns_new_words_and_the_result_stands_alone(
    vectors, tmp_path, capsys
):
    data = [(f"{text} Zyxwort.", ents) for text, ents in pairs(20)]
    brief = {"overrides": {"training.max_steps": 60}, "curve": False, "cores": 1}
    result = spacy_lstm_crf.train(data, tmp_path / "out", vectors=vectors, **brief)
    assert capsys.readouterr().out.count("pretrained English encoder") == 1
    assert "cross-validation" in result.report["training"]["method"] and result.nlp.meta["held_out"]

    (tmp_path / "en.npz").unlink()
    nlp = spacy.load(tmp_path / "out" / "model-best")
    assert is_pretrained(nlp) and nlp(data[0][0]).ents
    keys = encoders_of(nlp)[0].arrays["words.embed._extra_state"][0].view("uint64")
    assert nlp.vocab.strings["zyxwort"] in keys.tolist()


@pytest.mark.parametrize(
    "options",
    [{"init": "none"}, {"preset": "fast"}, {"overrides": {f"{ENCODER}.whitening_power": 0.0}}],
)
def test_train_starts_from_random_weights_if_asked_or_for_another_encoder(vectors, options):
    recipe = Recipe(vectors=vectors, **options)
    assert not recipe.config(1000)["initialize"]["after_init"] and not recipe.notes


def test_with_other_vectors_it_says_what_is_missing(tmp_path):
    toy.add_vectors(spacy.blank("en"), width=300).to_disk(tmp_path)
    recipe = Recipe(vectors=str(tmp_path))
    assert not recipe.config(1000)["initialize"]["after_init"]
    (note,) = recipe.notes
    assert "needs en_core_web_lg's vectors" in note


@pytest.mark.parametrize(
    "flags, overrides, expected",
    [
        ([], {}, True),
        (["--nested"], {}, True),
        (["--init", "none"], {}, False),
        ([], {f"{ENCODER}.lstm_width": 32}, False),
        ([], {"paths.vectors": None}, False),
    ],
)
def test_a_config_uses_it_once_it_is_given_the_vectors(
    vectors, tmp_path, flags, overrides, expected
):
    config, data = tmp_path / "config.cfg", str(tmp_path / "data.spacy")
    assert CliRunner().invoke(app, ["init-config", str(config), *flags]).exit_code == 0
    write_docs([example.reference for example in toy.examples(spacy.blank("en"))], data)
    paths = {"paths.train": data, "paths.dev": data, "paths.vectors": vectors}
    nlp = init_nlp(spacy.util.load_config(config, overrides=paths | overrides))
    assert is_pretrained(nlp) == expected
    starts_from_zeros = not head_of(nlp.pipeline[-1][1].model).arrays["weight"].any()
    assert starts_from_zeros == (expected and "--nested" not in flags)


@pytest.mark.parametrize(
    "init, expected", [(None, (6000, 0.002, 0.1)), ("none", (8000, 0.003, 0.2))]
)
def test_it_is_trained_more_gently_than_random_weights(vectors, tmp_path, init, expected):
    path, flags = tmp_path / "config.cfg", ["--init", init] if init else []
    CliRunner().invoke(app, ["init-config", str(path), "--vectors", vectors, *flags])
    for config in (spacy.util.load_config(path), Recipe(vectors=vectors, init=init).config(10**6)):
        steps, optimizer = config["training"]["max_steps"], config["training"]["optimizer"]
        assert (steps, optimizer["learn_rate"]["peak_rate"], optimizer["L2"]) == expected
