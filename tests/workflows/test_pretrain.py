from pathlib import Path

import numpy
import pytest
import spacy
import srsly
from spacy.strings import get_string_id

import spacy_lstm_crf
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching.huggingface.states import StateWriter, fit_projection, read_shard
from spacy_lstm_crf.teaching.pretraining import fit_encoder
from spacy_lstm_crf.training.warm_start import encoders_of

from .. import toy
from .data import pairs, texts

pytest.importorskip("transformers")
pytestmark = pytest.mark.slow

TEACHER = Path(__file__).parent.parent / "release" / "runs" / "a0d1269" / "encoder"
BRIEF = {"teacher": TEACHER, "preset": "fast", "steps": 3, "cores": 1, "quiet": True}


def test_the_output_serves_as_init_and_its_score_is_held_out(tmp_path, command):
    toy.add_vectors(spacy.blank("es")).to_disk(tmp_path / "vectors")
    raw, out = tmp_path / "raw.txt", tmp_path / "out"
    raw.write_text("\n".join([*texts(30), "Zyxwort met Zyxwort in Oslo."]))
    flags = ["--vectors", tmp_path / "vectors", "--preset", "fast", "--steps", 3, "--output", out]
    code, printed = command("pretrain", raw, "--teacher", TEACHER, *flags)
    assert code == 0 and f"--init {out} --lang es" in printed

    (pretrained,) = encoders_of(spacy.load(out / "model-best"))
    keys = pretrained.arrays["words.embed._extra_state"][0].view("uint64").tolist()
    assert get_string_id("oslo") in keys and get_string_id("zyxwort") not in keys
    assert "Zyxwort" not in srsly.read_json(out / "model-best" / "vocab" / "strings.json")

    still = {"training.max_steps": 20, "training.optimizer.learn_rate.peak_rate": 0.0}
    nlp = spacy_lstm_crf.train(
        pairs(10), init=out, lang="es", overrides=still, curve=False, cores=1, quiet=True
    ).nlp
    weights = encoders_of(nlp)[0].arrays["lstm.recurrent"]
    numpy.testing.assert_allclose(weights, pretrained.arrays["lstm.recurrent"], atol=1e-4)
    assert nlp.meta["held_out"]


def test_the_teacher_reads_each_text_once(tmp_path):
    spacy_lstm_crf.pretrain(texts(200), output=tmp_path, **BRIEF)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("states/*.npz")}
    assert len(written) == 2
    with pytest.raises(InputError, match="--force"):
        spacy_lstm_crf.pretrain(texts(200), output=tmp_path, **BRIEF)
    spacy_lstm_crf.pretrain(texts(200), output=tmp_path, force=True, **BRIEF)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("states/*.npz")} == written


def test_training_learns_the_states_and_goes_on_from_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.teaching.pretraining._STEPS_BETWEEN_CHECKPOINTS", 40)
    writer = StateWriter(str(TEACHER), tmp_path, layer=None, gpu_id=-1, threads=1)
    shards = [writer.write(list(spacy.blank("en").pipe(texts(100))))]

    def untrained():
        toy.fix_random_seed(0)
        nlp = spacy.blank("en")
        nlp.add_pipe("tok2vec", config={"model": toy.ENCODER})
        nlp.initialize()
        return nlp

    def unexplained(nlp):
        """The share of the targets that no linear function of the encoder's output gives."""
        docs, targets, _ = zip(*read_shard(shards[0], nlp.vocab), strict=True)
        outputs = numpy.vstack(nlp.get_pipe("tok2vec").predict(list(docs)))
        targets = numpy.vstack(targets).astype("f")
        return numpy.linalg.lstsq(outputs, targets, rcond=None)[1].sum() / (targets**2).sum()

    options = {"steps": 50, "checkpoint": tmp_path / "checkpoint"}
    assert list(fit_encoder(untrained(), shards, **options)) == list(range(1, 51))
    nlp = untrained()
    before = unexplained(nlp)
    assert list(fit_encoder(nlp, shards, **options)) == list(range(41, 51))
    assert unexplained(nlp) < 0.95 * before


def test_whitespace_has_no_target_and_moves_no_other(tmp_path):
    writer = StateWriter(str(TEACHER), tmp_path, layer=1, gpu_id=-1, threads=1)
    nlp = spacy.blank("en")
    shard = writer.write(list(nlp.pipe(["We met Bob.", "We met\n\nBob.", *texts(20)])))
    plain, broken, *_ = read_shard(shard, nlp.vocab)
    assert not broken.states[2].any()
    numpy.testing.assert_allclose(numpy.delete(broken.states, 2, 0), plain.states, atol=0.05)


def test_the_projection_scales_each_axis_by_the_fourth_root_of_its_variance():
    generator = numpy.random.default_rng(0)
    states = generator.normal(size=(2000, 6)) @ generator.normal(size=(6, 6)) + 3
    mean, projection = fit_projection(states)
    roots = numpy.linalg.eigvalsh(numpy.corrcoef(states.T)).clip(min=1e-4)[::-1] ** 0.5
    covariance = numpy.cov(((states - mean) @ projection).T, ddof=0)
    numpy.testing.assert_allclose(covariance, numpy.diag(roots / roots.mean()), atol=1e-3)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"layer": 9}, "--layer must be from 1"),
        ({"steps": 0}, "--steps must be at least 1"),
        ({"preset": "transformer"}, "no encoder of ours"),
        ({"vectors": spacy.blank("en")}, "no word vectors"),
        ({}, "no words"),
    ],
)
def test_bad_input_is_named(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        spacy_lstm_crf.pretrain([" ", "..."], output=tmp_path, **BRIEF | options)


def test_vectors_of_another_language_are_refused_before_the_teacher_reads(tmp_path):
    toy.add_vectors(spacy.blank("es")).to_disk(tmp_path / "vectors")
    options = {"vectors": tmp_path / "vectors", "lang": "de", **BRIEF}
    with pytest.raises(InputError, match="is for the language 'es'"):
        spacy_lstm_crf.pretrain(texts(30), output=tmp_path / "out", **options)
    assert not list(tmp_path.glob("out/states/*"))
