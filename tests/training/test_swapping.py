"""From spaCy's `ner` to ours, in a config that the user already has."""

import pytest
import spacy
from spacy.cli.init_config import init_config as stock_config
from spacy.cli.train import train
from spacy.tokens import DocBin
from thinc.api import Config

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.training.swapping import swap_ner

from .. import toy
from .test_spacy_train import init_config

BILSTM = "spacy_lstm_crf.BiLSTMEncoder.v1"
TRANSFORMER = {"@architectures": "spacy-transformers.TransformerListener.v1", "grad_factor": 1.0}


@pytest.fixture(scope="module")
def alone():
    return stock_config(lang="en", pipeline=["ner"])


@pytest.fixture(scope="module")
def shared():
    return stock_config(lang="en", pipeline=["tagger", "ner"])


def encoder_of(config):
    return config["components"]["ner"]["model"]["tok2vec"]


def convert_and_train(config, folder):
    config.to_disk(folder / "old.cfg", interpolate=False)
    result = init_config(folder / "new.cfg", "--from", folder / "old.cfg")
    assert result.exit_code == 0 and "'ner' is now an lstm_crf_ner" in result.output
    docs = [example.reference for example in toy.examples(spacy.blank("en"))]
    for token in (token for doc in docs for token in doc):
        token.tag_ = "NAME" if token.ent_type_ else "WORD"
    DocBin(docs=docs).to_disk(data := str(folder / "data.spacy"))
    steps = {"training.max_steps": 40, "training.eval_frequency": 40}
    train(folder / "new.cfg", folder, overrides={"paths.train": data, "paths.dev": data} | steps)
    return spacy.load(folder / "model-best")


def test_a_cnn_that_only_ner_used_becomes_the_bilstm(alone, tmp_path):
    nlp = convert_and_train(alone, tmp_path)
    assert nlp.pipe_names == ["ner"] and encoder_of(nlp.config)["@architectures"] == BILSTM
    assert toy.knows(nlp) and nlp.get_pipe("ner").temperature != 1
    assert "Okafor" not in (tmp_path / "model-best" / "vocab" / "strings.json").read_text("utf-8")


def test_a_shared_tok2vec_and_everything_else_stay(shared, tmp_path):
    nlp = convert_and_train(shared, tmp_path)
    assert toy.knows(nlp) and nlp(toy.TEXTS[1])[2].tag_ == "NAME"
    old, new = (spacy.util.load_config(tmp_path / name) for name in ("old.cfg", "new.cfg"))
    assert encoder_of(new) == encoder_of(old)
    for config in (old, new):
        del config["components"]["ner"], config["training"]["before_to_disk"]
    assert new == old


def test_only_training_settings_that_had_spacys_default_change(alone):
    old = alone.copy()
    old["training"]["optimizer"]["learn_rate"] = 0.0005
    old["initialize"]["components"]["ner"] = {"labels": {"@readers": "spacy.read_labels.v1"}}
    old["pretraining"] = {"component": "tok2vec", "layer": ""}
    new, notes = swap_ner(old)
    assert new["training"]["optimizer"] == old["training"]["optimizer"] | {"use_averages": True}
    assert "use_averages" in " ".join(notes) and old["components"]["ner"]["factory"] == "ner"
    assert swap_ner(alone)[0]["training"]["optimizer"]["learn_rate"] > 0.001
    assert new["initialize"]["components"] == {}
    assert new["pretraining"] == {"component": "ner", "layer": "tok2vec"}
    new["components"]["stock"] = {"factory": "ner"}
    new["nlp"]["pipeline"].insert(0, "stock")
    assert swap_ner(new) == (new, [])


def test_a_transformer_and_a_pretrained_tok2vec_are_kept(alone):
    with_transformer, pretrained = alone.copy(), alone.copy()
    with_transformer["components"]["tok2vec"] = {"factory": "transformer"}
    with_transformer["components"]["ner"]["model"]["tok2vec"] = TRANSFORMER
    pretrained["paths"]["init_tok2vec"] = "model-last.bin"
    for old in (with_transformer, pretrained):
        new, _ = swap_ner(old)
        assert encoder_of(new) == encoder_of(old) and new["nlp"] == old["nlp"]
        assert new["training"]["optimizer"] == old["training"]["optimizer"]


def test_an_unfilled_config_with_sourced_components(tmp_path):
    base = spacy.blank("en")
    base.add_pipe("ner")
    base.add_pipe("sentencizer")
    toy.train(base, updates=0).to_disk(tmp_path / "base")
    source = {"source": str(tmp_path / "base")}
    config = Config(
        {
            "nlp": {"lang": "en", "pipeline": ["sentencizer", "ner"]},
            "components": {"sentencizer": source, "ner": source},
            "training": {"frozen_components": ["sentencizer", "ner"]},
        }
    )
    new, notes = swap_ner(config)
    assert new["training"]["frozen_components"] == ["sentencizer"] and "untrained" in notes[1]
    assert (
        new["components"]["sentencizer"] == source and encoder_of(new)["@architectures"] == BILSTM
    )
    nlp = spacy.util.load_model_from_config(new, auto_fill=True)
    assert nlp.get_pipe_meta("ner").factory == "lstm_crf_ner"


@pytest.mark.parametrize(
    "text, flags, cause",
    [
        (None, [], "is no file"),
        ("Dear diary", [], "not a spaCy config"),
        ("[nlp]\nlang = ${absent.x}", [], "not a spaCy config"),
        ("[paths]\ntrain = null", [], "needs [components]"),
        ('[nlp]\nlang = "en"\npipeline = []\n[components]', [], "no `ner` to replace"),
        ("", ["--preset", "fast"], "only --vectors"),
    ],
)
def test_what_cannot_be_converted_is_named(tmp_path, text, flags, cause):
    if text is not None:
        (tmp_path / "old.cfg").write_text(text)
    result = init_config(tmp_path / "new.cfg", "--from", tmp_path / "old.cfg", *flags)
    assert result.exit_code == 1 and cause in result.output
    assert not (tmp_path / "new.cfg").exists()


def test_the_old_config_is_never_replaced(alone, tmp_path):
    alone.to_disk(path := tmp_path / "old.cfg")
    assert "also an input" in init_config(path, "--from", path, "--force").output


@pytest.mark.parametrize("unfilled", [False, True])
def test_changing_only_the_factory_says_what_else_to_change(alone, unfilled):
    config = alone.copy()
    ner = config["components"]["ner"]
    ner["factory"] = "lstm_crf_ner"
    if unfilled:
        del ner["moves"], ner["update_with_oracle_cut_size"]
    with pytest.raises(InputError, match="Delete moves .* --from OLD.cfg"):
        spacy.util.load_model_from_config(config)


@pytest.mark.parametrize("model", [toy.config()["model"], toy.ENCODER])
def test_changing_only_the_architecture_says_what_else_to_change(model):
    nlp = spacy.blank("en")
    nlp.add_pipe("ner", config={"model": model})
    with pytest.raises(InputError, match='factory = "lstm_crf_ner"'):
        toy.train(nlp, updates=0)


def test_the_call_that_the_error_names_leaves_the_other_components_as_they_are():
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    before = toy.weights(toy.train(nlp, updates=1), "ner")
    nlp.add_pipe("lstm_crf_ner", config=toy.config(), first=True)
    with pytest.raises(InputError, match="no weights") as error:
        nlp(toy.TEXTS[0])
    call = str(error.value).partition("Call ")[2].partition(", which")[0]
    eval(call, {"nlp": nlp, "examples": toy.examples(nlp)})
    assert nlp(toy.TEXTS[0]).has_annotation("ENT_IOB") and toy.weights(nlp, "ner") == before
