"""`init-config`, then `spacy train`."""

import pytest
import spacy
import srsly
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.training.pretrain import pretrain
from typer.testing import CliRunner

from spacy_lstm_crf.cli import app
from spacy_lstm_crf.training import calibrate

from .. import toy

ENCODER = "components.lstm_crf_ner.model.tok2vec"
SMALL = {f"{ENCODER}.{key}": value for key, value in toy.ENCODER.items() if key[0] != "@"}


def init_config(*arguments):
    return CliRunner().invoke(app, ["init-config", *map(str, arguments)])


def run(folder, *options, data=toy.DATA, steps=60, **overrides):
    folder.mkdir(exist_ok=True)
    result = init_config(folder / "config.cfg", *options)
    assert result.exit_code == 0, result.output
    path = str(folder / "data.spacy")
    DocBin(docs=[example.reference for example in toy.examples(spacy.blank("en"), data)]).to_disk(
        path
    )
    settings = {
        "paths.train": path,
        "paths.dev": path,
        "training.max_steps": steps,
        "training.eval_frequency": steps,
        "training.batcher.size_factor": 10,
        "training.optimizer.learn_rate.peak_rate": 0.03,
    }
    train(folder / "config.cfg", folder, overrides=settings | overrides)
    return spacy.load(folder / "model-best")


@pytest.mark.parametrize("preset", ["default", "paper", "accurate"])
def test_each_preset_learns_and_is_calibrated(preset, tmp_path):
    toy.add_vectors(spacy.blank("en")).to_disk(tmp_path / "my vectors")
    options = "--preset", preset, "--vectors", tmp_path / "my vectors"
    nlp = run(tmp_path, *options, steps=100, **SMALL)
    assert toy.knows(nlp) and nlp.vocab.vectors.shape == (4, 6)
    assert nlp.get_pipe("lstm_crf_ner").temperature != 1
    assert nlp.resume_training().learn_rate == 0.001
    assert (nlp.config["components"]["lstm_crf_ner"]["model"]["tok2vec"]["cell"] == "paper") == (
        preset == "paper"
    )


@pytest.mark.slow
def test_seed_dropout_and_averages_take_effect(tmp_path):
    changes = [
        {},
        {},
        {"system.seed": 1},
        {"training.dropout": 0.0},
        {"training.optimizer.use_averages": False},
    ]
    weights = []
    for index, change in enumerate(changes):
        nlp = run(tmp_path / str(index), steps=3, **SMALL | change)
        weights.append(nlp.get_pipe("lstm_crf_ner").model.layers[0].shims[0].to_bytes())
    assert weights[0] == weights[1] and len(set(weights)) == 4


@pytest.mark.slow
def test_fine_tuning_adds_a_label_and_keeps_those_that_the_data_leaves_out(trained, tmp_path):
    trained.add_pipe("entity_ruler", first=True).add_patterns([{"label": "RULE", "pattern": "zed"}])
    trained.tokenizer.add_special_case("zed's", [{"ORTH": "zed's"}])
    trained.vocab.lookups.add_table("lexeme_norm", {"zed": "z"})
    (tmp_path / "base").mkdir()
    trained.to_disk(tmp_path / "base/model-best")  # A run's output folder stands for its model.
    data = [(toy.TEXTS[0], []), (toy.TEXTS[1], [(21, 26, "DATE")]), (toy.TEXTS[2], [])]
    nlp = run(tmp_path, "--base", tmp_path / "base", data=data, steps=100)
    assert toy.knows(
        nlp, [(text, old + new) for (text, old), (_, new) in zip(toy.DATA, data, strict=True)]
    )
    assert nlp.pipe_names == trained.pipe_names and toy.ents(nlp("zed")) == [(0, 3, "RULE")]
    assert len(nlp("zed's")) == 1 and nlp("zed")[0].norm_ == "z"


def test_calibration_lowers_confidence_that_is_misplaced_and_keeps_the_entities(trained):
    data = [*toy.DATA, *((text, []) for text in toy.TEXTS)] * 10
    before = toy.results(trained.pipe(toy.TEXTS))
    calibrate(trained, toy.examples(trained, data))
    after = toy.results(trained.pipe(toy.TEXTS))
    assert [[ent[:3] for ent in doc] for doc in after] == [
        [ent[:3] for ent in doc] for doc in before
    ]
    assert trained.get_pipe("lstm_crf_ner").temperature > 1.5
    assert max(ent[3] for doc in after for ent in doc) < min(
        ent[3] for doc in before for ent in doc
    )
    calibrate(trained, [Example.from_dict(trained.make_doc(toy.TEXTS[0]), {})])
    assert trained.get_pipe("lstm_crf_ner").temperature == 1


@pytest.mark.parametrize(
    "options, message",
    [
        (["--preset", "best"], "no preset 'best'"),
        (["--lang", "qq"], "qq"),
        (["--base", "my$base"], "has a $"),
        (["--vectors", "absent"], "no installed spaCy pipeline"),
        (["--base", "absent"], "not a pipeline that loads"),
        (["--base", "blank:en"], "no lstm_crf_ner component"),
        (["--base", "x", "--vectors", "y"], "drop --preset and --vectors"),
    ],
)
def test_bad_options_are_named(options, message, tmp_path):
    result = init_config(tmp_path / "config.cfg", *options)
    assert result.exit_code == 1 and message in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flags, share", [([], 0.3), (["--vary-case"], 0.3), (["--no-vary-case"], 0.0)]
)
def test_case_is_varied_unless_that_is_turned_off(flags, share):
    assert f"case_prob = {share}" in init_config("-", *flags).output


def test_spacy_pretrain_takes_the_config_and_spacy_train_its_weights(tmp_path):
    init_config(tmp_path / "config.cfg")
    srsly.write_jsonl(tmp_path / "raw.jsonl", [{"text": text} for text in toy.TEXTS])
    settings = SMALL | {"paths.raw_text": str(tmp_path / "raw.jsonl"), "pretraining.max_epochs": 1}
    pretrain(spacy.util.load_config(tmp_path / "config.cfg", settings, interpolate=True), tmp_path)
    weights = tmp_path / "model-last.bin"
    settings = {"paths.init_tok2vec": str(weights), "training.optimizer.learn_rate.peak_rate": 0.0}
    settings["training.optimizer.use_averages"] = False
    nlp = run(tmp_path / "run", steps=1, **SMALL | settings)
    encoder = nlp.get_pipe("lstm_crf_ner").model.get_ref("tok2vec")
    trained = {name: array.copy() for name, array in encoder.shims[0].arrays.items()}
    pretrained = encoder.from_disk(weights).shims[0].arrays
    # The tables under `words` have since taken in the training data's words.
    names = [name for name in trained if not name.startswith("words.")]
    assert names and all(trained[name] == pytest.approx(pretrained[name]) for name in names)


def test_a_config_is_replaced_only_with_force(tmp_path):
    (tmp_path / "config.cfg").write_text("mine")
    assert init_config(tmp_path / "config.cfg").exit_code == 1
    assert (tmp_path / "config.cfg").read_text() == "mine"
    assert init_config(tmp_path / "config.cfg", "--force").exit_code == 0
    assert init_config("-").output.strip() == (tmp_path / "config.cfg").read_text().strip()


@pytest.mark.slow
@pytest.mark.conflicting_extra
def test_the_transformer_preset_learns_saves_and_reloads(tmp_path):
    pytest.importorskip("spacy_transformers")
    import transformers

    # A tiny encoder with random weights, so that the test needs no download.
    words = sorted({token.lower_ for text in toy.TEXTS for token in spacy.blank("en")(text)})
    vocab = {
        word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    transformers.BertTokenizer(vocab=vocab, model_max_length=512).save_pretrained(tmp_path / "bert")
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocab), **sizes)).save_pretrained(
        tmp_path / "bert"
    )
    overrides = {"components.transformer.model.name": str(tmp_path / "bert")}
    assert toy.knows(run(tmp_path, "--preset", "transformer", steps=100, **overrides))
