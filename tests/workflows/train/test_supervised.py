import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy
import pytest
import spacy
import srsly

import spacy_lstm_crf
from spacy_lstm_crf.corpus import ReadOptions
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.files import digest
from spacy_lstm_crf.models.encoder import find_encoders
from spacy_lstm_crf.nn.settings import EncoderSettings
from spacy_lstm_crf.training import trainer
from spacy_lstm_crf.training.gold import read_data
from spacy_lstm_crf.training.presets import preset_config
from spacy_lstm_crf.training.recipe import Recipe
from spacy_lstm_crf.training.sizing import settings_for_size

from ... import toy
from ..data import TINY, flags, only_memorable, pairs, write_jsonl


def train(data, output=None, overrides=None, **options):
    settings = {"quiet": True, "curve": False, "overrides": TINY | (overrides or {})}
    return spacy_lstm_crf.train(data, output, **settings | options)


def quickly(data, output=None, **options):
    """One model, barely trained."""
    parts = {"dev": pairs(3, 8), "test": pairs(3, 9)}
    return train(data, output, {"training.max_steps": 2}, **parts | options)


@pytest.mark.slow
def test_the_command_on_little_data(command, tmp_path):
    data, out = write_jsonl(tmp_path / "data.jsonl", pairs(60)), tmp_path / "out"
    status, said = command("train", *flags(), data, "--output", out, "--cores", 1)
    assert status == 0, said
    report = srsly.read_json(out / "report" / "report.json")
    assert report["total"]["gold"] == 120 and report["total"]["f1"] > 0.8
    assert f"F1 {100 * report['total']['f1']:.1f} (95% interval" in said
    loading = f"spacy.load('{out}/model-best')"
    for words in ["5-fold", "Labels: ", loading, "spacy download", "dev F1"]:
        assert words in said
    assert [point["words"] for point in report["training"]["curve"]] == pytest.approx(
        [share * report["size"]["tokens"] for share in (0.2, 0.4, 0.8)], rel=0.1
    )
    assert 'id="learning"' in (out / "report" / "report.html").read_text()
    nlp = spacy.load(out / "model-best")
    assert nlp.get_pipe("lstm_crf_ner").temperature != 1
    assert nlp.meta["performance"]["ents_f"] == report["total"]["f1"]
    config = spacy.util.load_config(out / "config.cfg")
    assert config["training"]["max_steps"] == 80 and config["paths"]["train"] is None
    assert sorted(path.name for path in out.glob("[!.]*")) == ["config.cfg", "model-best", "report"]


@pytest.mark.slow
def test_the_score_is_of_unseen_texts_and_the_pipeline_has_seen_them_all():
    made = only_memorable(20)
    copies = [(f"{text} indeed", spans) for text, spans in made]
    result = train(made + copies, overrides={"training.max_steps": 150}, cores=1)
    assert result.scores["ents_f"] < 0.4 and result.report["size"]["documents"] == 40
    assert sum(toy.knows(result.nlp, [pair]) for pair in made) > 0.6 * len(made)


@pytest.mark.slow
def test_processes_give_the_same_model_as_one_does(monkeypatch):
    monkeypatch.setattr(trainer, "_FEWEST_STEPS_FOR_PROCESSES", 0)
    one, two = (quickly(pairs(12), cores=cores, curve=True) for cores in (1, 2))
    assert toy.weights(one.nlp) == toy.weights(two.nlp)
    assert toy.weights(one.nlp) != toy.weights(quickly(pairs(12), seed=1).nlp)


def test_paths_docs_examples_and_pairs_are_the_same_data(tmp_path):
    made, nlp = pairs(12), spacy.blank("en")
    docs = [example.reference for example in toy.examples(nlp, made)]
    before = [doc.to_bytes() for doc in docs]
    as_dicts = [(text, {"entities": spans}) for text, spans in made]
    path = str(write_jsonl(tmp_path / "a.jsonl", made))
    forms = [made, iter(as_dicts), docs, toy.examples(nlp, made), path]
    assert len({toy.weights(quickly(form).nlp) for form in forms}) == 1
    assert [doc.to_bytes() for doc in docs] == before


def test_odd_labels_and_folders(tmp_path):
    label = 'US$ <b>"${x}"'
    made = [(text, [(*spans[0][:2], label)]) for text, spans in pairs(12)]
    out = tmp_path / "a $1 \\ é"
    quickly(made, out)
    assert spacy.load(out / "model-best").get_pipe("lstm_crf_ner").labels == (label,)


def test_an_earlier_model_is_replaced_only_when_asked_and_only_whole(tmp_path, monkeypatch):
    quickly(pairs(12), tmp_path)
    before = digest(tmp_path)
    with pytest.raises(InputError, match="model-best exists. Pass --force"):
        quickly(pairs(12), tmp_path)

    def refuse_the_pipeline(path, target):
        if path.suffix == ".partial" and target.name == "model-best":
            raise OSError("No space left on device")
        return rename(path, target)

    rename = Path.rename
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "rename", refuse_the_pipeline)
        quickly(pairs(13), tmp_path, force=True, seed=7)
    assert digest(tmp_path) == before
    result = quickly(pairs(13), tmp_path, force=True)
    assert toy.weights(spacy.load(tmp_path / "model-best")) == toy.weights(result.nlp)


@pytest.mark.parametrize("header", ["", "2 3\n"])
@pytest.mark.slow
def test_vectors_from_a_text_file_are_converted_once(command, tmp_path, header, monkeypatch):
    vectors = tmp_path / "vectors.txt.gz"
    vectors.write_bytes(gzip.compress(f"{header}met 0.1 0.2 0.3\noslo 0.3 -0.1 0\n".encode()))
    result = quickly(pairs(12), tmp_path / "out", vectors=vectors)
    assert spacy.load(tmp_path / "out/model-best").vocab.vectors.shape == (2, 3)
    assert result.nlp("We met in Oslo").has_annotation("ENT_IOB")
    monkeypatch.setattr("spacy_lstm_crf.vectors.loading.convert_vectors", None)
    data = write_jsonl(tmp_path / "data.jsonl", pairs(12))
    options = "--vectors", vectors, "--force", "--training.max_steps=1", "--no-curve"
    status, said = command("train", data, "-o", tmp_path / "out", *options)
    assert status == 0, said


@pytest.mark.slow
def test_several_sets_of_vectors_are_joined(command, tmp_path):
    (tmp_path / "lower.txt").write_text("oslo 3 4\nmet 0 2\n")
    nlp = toy.add_vectors(spacy.blank("en"), ["Oslo", "Lima"], width=3)
    nlp.vocab.strings.add("Oslo")  # Of "Lima" it knows only the hash.
    nlp.to_disk(tmp_path / "cased")
    data = write_jsonl(tmp_path / "data.jsonl", pairs(12))
    sets = "--vectors", tmp_path / "cased", "--vectors", tmp_path / "lower.txt"
    status, _ = command(
        "train", data, "-o", tmp_path / "out", *sets, "--training.max_steps=1", "--no-curve"
    )
    assert status == 0
    vocab, cased = (spacy.load(tmp_path / name).vocab for name in ("out/model-best", "cased"))
    assert list(vocab.vectors.key2row) == [
        vocab.strings[w] for w in ("Oslo", "Lima", "oslo", "met")
    ]
    assert vocab.vectors.shape == (3, 5)
    first, second = numpy.split(vocab["Oslo"].vector, [3])
    assert first / first[0] == pytest.approx(cased["Oslo"].vector / cased["Oslo"].vector[0])
    assert second[1] / second[0] == pytest.approx(4 / 3)
    assert (first**2).mean() == pytest.approx((second**2).mean())
    assert (vocab["oslo"].vector == vocab["Oslo"].vector).all()
    assert not vocab["Lima"].vector[3:].any() and not vocab["met"].vector[:3].any()
    with pytest.raises(InputError, match="absent is no installed spaCy pipeline"):
        quickly(pairs(12), vectors=[tmp_path / "cased", tmp_path / "absent"])


@pytest.mark.parametrize(
    "choices, n_words, is_varied",
    [
        ({}, 50_000, True),
        ({}, 49_999, False),
        ({"vary_case": True}, 100, True),
        ({"vary_case": False}, 50_000, False),
        ({"preset": "paper"}, 50_000, False),
        ({"preset": "paper", "vary_case": True}, 50_000, True),
    ],
)
def test_case_is_varied_in_all_but_little_data_and_the_papers_preset(choices, n_words, is_varied):
    assert bool(Recipe(**choices).config(n_words)["training"]["batcher"]["case_prob"]) == is_varied


def test_vectors_that_will_not_do(tmp_path):
    (tmp_path / "a.bin").write_bytes(b"2 3\n\xff\xfe\x00\x01")
    (tmp_path / "empty.txt").touch()
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        for name in ("50d.txt", "100d.txt"):
            archive.writestr(name, "a 1 2")
    spacy.blank("en").to_disk(tmp_path / "none")
    toy.add_vectors(spacy.blank("de")).to_disk(tmp_path / "german")
    for name, cause in [
        ("a.bin", "no text file of word vectors"),
        ("empty.txt", "no text file of word vectors"),
        ("glove.zip", "Unpack it"),
        ("none", "has no word vectors"),
        ("german", "--lang de"),
        ("nonesuch", "spacy download"),
    ]:
        with pytest.raises(InputError, match=cause):
            quickly(pairs(12), vectors=tmp_path / name)


@pytest.mark.slow
def test_a_base_pipeline_keeps_its_labels_which_are_not_scored(trained, tmp_path):
    trained.to_disk(tmp_path / "base")
    settings = {"training.max_steps": 5}
    result = spacy_lstm_crf.train(
        pairs(12), base=tmp_path / "base", overrides=settings, quiet=True, curve=False
    )
    assert set(result.nlp.get_pipe("lstm_crf_ner").labels) == {"PERSON", "GEO-POL", "PER", "LOC"}
    assert set(result.scores["ents_per_type"]) == {"PER", "LOC"}


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (None, {}, "nothing to learn from"),
        ([], {}, "empty"),
        (["just text"], {}, "Item 0 of the data"),
        ([("No names here", [])], {}, "no entities"),
        (pairs(2), {}, "too little data"),
        (pairs(9), {"overrides": {"training.max_step": 5}}, "max_step"),
        (pairs(9), {"overrides": {"training.max_steps": 0}}, "never end"),
        (pairs(9), {"overrides": {"paths.train": "x"}}, "Use DATA"),
        (pairs(9), {"preset": "nonesuch"}, "no preset"),
        (pairs(9), {"lang": "nonesuch"}, "nonesuch"),
        (pairs(9), {"cores": 0}, "--cores"),
    ],
)
def test_refusals_write_nothing(tmp_path, data, options, cause):
    with pytest.raises(InputError, match=cause):
        train(data, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_steps_follow_the_size_up_to_the_presets():
    config = preset_config()
    steps = [settings_for_size(config, n)["training.max_steps"] for n in (10, 8000, 200_000, 10**7)]
    assert steps[0] < steps[1] < steps[2] == steps[3] == config["training"]["max_steps"]
    assert settings_for_size(config, 0, 10**7)["training.max_steps"] > 2 * steps[3]


@pytest.mark.slow
def test_nested_spans_are_learned_and_scored_apart(command, tmp_path):
    def nested(made):
        return [(text, [*spans, (spans[1][0] - 3, spans[1][1], "WHERE")]) for text, spans in made]

    settings = {name.replace("_ner", "_spans"): value for name, value in TINY.items()}
    settings["training.max_steps"] = 100
    paths = [write_jsonl(tmp_path / f"{n}.jsonl", nested(pairs(n, n))) for n in (40, 9, 10)]
    parts = paths[0], "--dev", paths[1], "--test", paths[2], "--no-curve", "-o", tmp_path / "out"
    status, said = command("train", *parts, "--nested", *flags(settings))
    assert status == 0 and 'doc.spans["sc"]' in said, said
    report = srsly.read_json(tmp_path / "out" / "report" / "report.json")
    assert [report["nesting"][part]["gold"] for part in ("outer", "inner")] == [20, 10]
    assert report["nesting"]["inner"]["f1"] > 0.7
    assert spacy.load(tmp_path / "out/model-best").get_pipe("lstm_crf_spans").temperature != 1
    status, said = command("train", *parts, "--force", "--training.max_steps", 1)
    assert status == 0 and "--nested" in said


def test_pairs_with_no_spans_are_kept():
    given = pairs(10) + [(f"Nothing in text {number}.", []) for number in range(20)]
    assert len(read_data(given, spacy.blank("en"), ReadOptions()).docs) == 30


def test_a_test_set_that_was_trained_on_is_not_called_held_out(tmp_path):
    result = quickly(pairs(12), test=pairs(12))
    assert "100% was also used in training" in result.report["training"]["method"]
    meta = result.nlp.meta
    assert "test data" not in meta["notes"] and not meta["held_out"] and not meta["performance"]
    assert quickly(pairs(12)).nlp.meta["held_out"]


def test_init_starts_from_the_encoder_of_a_pipeline_with_other_labels(tmp_path):
    def arrays(nlp):
        return find_encoders(nlp.get_pipe("lstm_crf_ner").model)[0].arrays

    vectors = tmp_path / "vectors.txt"
    vectors.write_text("met 0.1 0.2 0.3\noslo 0.3 -0.1 0\n")
    first = quickly(pairs(12), tmp_path / "first", vectors=vectors).nlp
    renamed = [(text, [(*spans[0][:2], "NAME")]) for text, spans in pairs(12)]
    parts = {"dev": renamed[:2], "test": renamed[2:4], "init": tmp_path / "first/model-best"}
    still = {"training.max_steps": 1, "training.optimizer.learn_rate.peak_rate": 0.0}
    still["training.optimizer.use_averages"] = False
    second = spacy_lstm_crf.train(
        renamed[4:], overrides=still, curve=False, quiet=True, **parts
    ).nlp
    assert second.get_pipe("lstm_crf_ner").labels == ("NAME",)
    assert second.vocab.vectors.shape == (2, 3)
    for name in ("lstm.recurrent", "vector_weight", "context.weight"):
        assert arrays(second)[name] == pytest.approx(arrays(first)[name])

    vectors.write_text("met 0.5 0.2\noslo 0.3 -0.1\n")
    spacy.blank("en").to_disk(tmp_path / "blank")
    for options, cause in [
        ({"vectors": vectors}, "trained with word vectors 3 wide"),
        ({"preset": "accurate"}, "Drop --preset"),
        ({"lang": "de"}, "--lang en"),
        ({"init": tmp_path / "blank"}, "that this plugin trained"),
        ({"init": tmp_path / "absent"}, "--init: .* no installed"),
    ]:
        with pytest.raises(InputError, match=cause):
            spacy_lstm_crf.train(renamed[4:], quiet=True, **parts | options)


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    toy.train(toy.blank(), updates=1).to_disk(folder)
    return folder


def test_a_warm_start_is_cross_validated_but_not_called_held_out(starter):
    brief = {"overrides": {"training.max_steps": 2}, "quiet": True, "curve": False}
    result = spacy_lstm_crf.train(pairs(10), init=starter, **brief)
    training, meta = result.report["training"], result.nlp.meta
    assert result.report["size"]["documents"] == 10
    assert "may have been trained on" in training["method"] and "--test" in training["notices"][0]
    assert not training["is_held_out"] and not meta["held_out"] and not meta["performance"]
    parts = {"dev": pairs(2, 8), "test": pairs(2, 9)}
    assert spacy_lstm_crf.train(pairs(10), init=starter, **brief, **parts).nlp.meta["held_out"]


def test_only_weights_that_learned_from_labels_can_have_seen_the_gold_data(starter):
    assert Recipe(base=str(starter)).has_seen_labels and Recipe(init=str(starter)).has_seen_labels
    assert not Recipe().has_seen_labels and not Recipe(init="none").has_seen_labels


@pytest.mark.parametrize("flag", ["base", "init", "vectors"])
def test_a_loaded_pipeline_serves_as_its_folder_does(flag, tmp_path):
    nlp = toy.train(toy.add_vectors(toy.blank()), updates=1)
    nlp.to_disk(tmp_path / "model-best")  # A run's output folder stands for its model.
    before = toy.weights(nlp)
    options = {"dev": pairs(2, 8), "test": pairs(2, 9), "curve": False, "quiet": True}
    loaded, saved = (
        spacy_lstm_crf.train(
            pairs(8), overrides={"training.max_steps": 2}, **options, **{flag: one}
        )
        for one in (nlp, tmp_path)
    )
    assert toy.weights(loaded.nlp) == toy.weights(saved.nlp) and toy.weights(nlp) == before


@pytest.mark.parametrize("flag", ["base", "init", "vectors"])
def test_nothing_that_is_saved_names_a_temporary_file(flag, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    options = {"dev": pairs(2, 8), "test": pairs(2, 9), "curve": False, "quiet": True}
    options[flag] = toy.train(toy.add_vectors(toy.blank()), updates=1)
    options["terms"] = None if flag == "base" else {"PER": ["Bob"]}
    spacy_lstm_crf.train(pairs(8), tmp_path / "out", overrides={"training.max_steps": 2}, **options)
    for name in "config.cfg", "model-best/config.cfg", "model-best/meta.json":
        assert str(tmp_path / "scratch") not in (tmp_path / "out" / name).read_text()
    assert spacy.load(tmp_path / "out/model-best")("We met Bob.").has_annotation("ENT_IOB")


def test_a_named_label_that_nothing_teaches_gets_a_notice():
    result = quickly(pairs(12), terms={"DRUG": ["aspirin"]})
    assert "will not find any DRUG" in result.report["training"]["notices"][0]


@pytest.mark.parametrize(
    "name, rest", [("山田", "は昨日東京に行った。"), ("สมชาย", "ไปตลาดเมื่อวานนี้")]
)
def test_text_with_no_spaces_needs_its_language_to_be_named(name, rest):
    made = [(f"{name}{rest}{number}", [(0, len(name), "PER")]) for number in range(12)]
    with pytest.raises(InputError, match="Give --lang"):
        train(made)
    with pytest.raises(InputError, match="Give --lang"):
        train(None, text=list(dict(made)), terms={"PER": [name]})
    quoting = [(f"{text} {name}", spans) for text, spans in pairs(12)]
    assert quickly(quoting).nlp.lang == "en"
    assert quickly(made, lang="zh", dev=made[:2], test=made[:2]).nlp.lang == "zh"


def test_sizing_changes_no_weights_shape():
    def shapes(n_words):
        encoder = Recipe(vectors="v", init="none").config(n_words)["components"]["lstm_crf_ner"][
            "model"
        ]
        settings = {key: v for key, v in encoder["tok2vec"].items() if not key.startswith("@")}
        return settings, EncoderSettings(**settings).shapes()

    (little, little_shapes), (much, much_shapes) = shapes(100), shapes(10**6)
    assert little != much and little_shapes == much_shapes


def test_a_recall_target_is_saved_and_reported(command, tmp_path):
    data, dev = (write_jsonl(tmp_path / f"{n}.jsonl", pairs(n, n)) for n in (20, 9))
    options = data, "--dev", dev, "--test", dev, "--no-curve", "-o", tmp_path / "out", *flags()
    status, said = command("train", *options, "--recall", "PERSON=0.98")
    assert status == 1 and "PERSON" in said and "Training" not in said
    status, said = command("train", *options, "--recall", "PER=0.98")
    assert status == 0 and "Recall target for PER" in said and "cannot be promised" in said
    ner = spacy.load(tmp_path / "out/model-best").get_pipe("lstm_crf_ner")
    assert ner.token_threshold.startswith("PER=")
    assert "recall" in srsly.read_json(tmp_path / "out/report/report.json")
