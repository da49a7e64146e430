"""Wrong vectors are never silent, and the right ones pass in any form."""

from pathlib import Path

import numpy
import pytest
import spacy
from spacy.vectors import Vectors

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.vectors.pruning import prune_vectors

from .. import toy

WORDS = ["maria", "Lisbon", *(f"w{i}" for i in range(1000))]
OTHER = "trained with other word vectors"


def with_vectors(nlp, seed=0, width=20, **options):
    data = numpy.random.default_rng(seed).normal(size=(len(WORDS), width)).astype("f")
    options = options or {"keys": [nlp.vocab.strings.add(word) for word in WORDS]}
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, **options)
    return nlp


@pytest.fixture
def nlp():
    """As in spaCy's own pipelines, the rows are not in the order of the keys."""
    nlp = with_vectors(toy.blank())
    nlp.vocab.vectors.data[-1] = nlp.vocab.vectors.data[-2]
    nlp.vocab.deduplicate_vectors()
    return toy.train(nlp, updates=1)


def test_other_vectors_are_refused_in_use_in_training_and_on_loading(nlp, tmp_path):
    nlp("Ivo")
    with_vectors(nlp, seed=1).to_disk(tmp_path)
    for use in (
        lambda: nlp("Ivo"),
        lambda: nlp.update(toy.examples(nlp)),
        lambda: spacy.load(tmp_path),
    ):
        with pytest.raises(InputError, match=OTHER):
            use()


@pytest.mark.filterwarnings("ignore:.*W113")
@pytest.mark.parametrize(
    "prepare, cause",
    [
        (lambda nlp: None, "20 wide, but the pipeline has none"),
        (lambda nlp: with_vectors(nlp, width=5), "has vectors 5 wide"),
        (lambda nlp: with_vectors(nlp, seed=1), OTHER),
        (lambda nlp: with_vectors(nlp, seed=1).vocab.prune_vectors(20), OTHER),
        (lambda nlp: toy.add_vectors(nlp, ["no", "word", "shared"], 20), OTHER),
        (lambda nlp: with_vectors(nlp, mode="floret", minn=2, maxn=3), OTHER),
    ],
)
def test_a_component_sourced_beside_other_vectors(nlp, prepare, cause):
    host = spacy.blank("en")
    prepare(host)
    ner = host.add_pipe("lstm_crf_ner", source=nlp)
    for use in (lambda: ner.check_vectors(host.vocab), lambda: host("Ivo")):
        with pytest.raises(InputError, match=cause):
            use()


def change_data(nlp, change):
    nlp.vocab.vectors.data = change(nlp.vocab.vectors.data).astype("f")


@pytest.mark.parametrize(
    "change",
    [
        lambda nlp: nlp.vocab.prune_vectors(3),
        lambda nlp: prune_vectors(nlp, 3),
        lambda nlp: nlp.vocab.set_vector("maria", numpy.ones(20, "f")),
        lambda nlp: change_data(nlp, lambda data: 3 * data.astype("float16")),
    ],
)
def test_the_same_vectors_in_another_form_pass(nlp, change):
    before = nlp.vocab.vectors.to_bytes(exclude=["strings"])
    change(nlp)
    assert nlp.vocab.vectors.to_bytes(exclude=["strings"]) != before
    assert toy.copy(nlp)("Ivo").has_annotation("ENT_IOB")


def test_vectors_may_be_set_after_loading(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    with pytest.warns(UserWarning, match="the pipeline has none"):
        loaded = spacy.load(tmp_path, exclude=["vectors"])
    loaded.vocab.vectors = nlp.vocab.vectors
    assert toy.results(loaded.pipe(toy.TEXTS)) == toy.results(nlp.pipe(toy.TEXTS))


def test_floret_vectors_have_a_fingerprint():
    floret = {"mode": "floret", "minn": 2, "maxn": 3}
    nlp = toy.copy(toy.train(with_vectors(toy.blank(), **floret), updates=1))
    with pytest.raises(InputError, match=OTHER):
        with_vectors(nlp, seed=1, **floret)("Ivo")


def test_a_model_of_format_1_or_without_vectors_accepts_any(trained):
    old = spacy.load(Path(__file__).parents[1] / "release" / "pipelines" / "format-1-default")
    for nlp in (old, trained):
        with_vectors(nlp, width=old.vocab.vectors_length)
        assert toy.copy(nlp)("Ivo").has_annotation("ENT_IOB")
