from itertools import cycle

import numpy
import pytest
import spacy
import torch
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.models.weights import Weights
from spacy_lstm_crf.nn import bilstm, recurrence
from spacy_lstm_crf.pipeline import base

from .. import toy


def test_a_bare_component_overfits_saves_and_reloads_in_the_place_of_ner(tmp_path):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    ner = nlp.add_pipe("lstm_crf_ner", name="ner")
    batch = toy.examples(nlp)
    optimizer = nlp.initialize(lambda: batch)
    for _ in range(150):
        losses = nlp.update(batch, sgd=optimizer)
    assert losses["ner"] < 0.1
    assert ner.label_data == ["GEO-POL", "PERSON"]
    assert toy.knows(nlp)
    assert nlp.evaluate(batch)["ents_per_type"]["GEO-POL"]["f"] == 1
    nlp.to_disk(tmp_path)
    assert toy.results(spacy.load(tmp_path).pipe(toy.TEXTS)) == toy.results(nlp.pipe(toy.TEXTS))


def test_the_plain_pytorch_path_trains_and_tags_on_its_own(monkeypatch):
    monkeypatch.setattr(bilstm, "recur", recurrence.plain_recurrence)
    monkeypatch.setattr(Weights, "uses_kernels", False)
    assert toy.knows(toy.train(toy.blank(), updates=40, drop=0.1))


@pytest.mark.slow
def test_training_on_several_threads():
    torch.set_num_threads(2)
    try:
        assert toy.knows(toy.train(toy.add_vectors(toy.blank()), updates=40, drop=0.1))
    finally:
        torch.set_num_threads(1)


def test_one_seed_gives_the_same_weights():
    runs = [toy.weights(toy.train(toy.blank(), updates=5, seed=s, drop=0.5)) for s in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


def test_dropout_takes_effect_in_training_only():
    nlp = toy.train(toy.blank({"word_dropout": "none"}), updates=30)
    batch, expected = toy.examples(nlp), toy.results(nlp.pipe(toy.TEXTS))
    losses = [
        sum(nlp.update(batch, drop=drop, sgd=False)["lstm_crf_ner"] for _ in range(5))
        for drop in (0.0, 0.8)
    ]
    assert losses[1] > 5 * losses[0]
    assert toy.results(nlp.pipe(toy.TEXTS)) == expected


def test_averages_take_effect_and_are_put_back():
    nlp = toy.blank()
    batch = toy.examples(nlp)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.02, use_averages=True))
    for _ in range(30):
        nlp.update(batch, sgd=optimizer)
    latest = toy.results(nlp.pipe(toy.TEXTS))
    with nlp.use_params(optimizer.averages):
        averaged, saved = toy.results(nlp.pipe(toy.TEXTS)), toy.copy(nlp)
    assert toy.results(saved.pipe(toy.TEXTS)) == averaged != latest
    assert toy.results(nlp.pipe(toy.TEXTS)) == latest


def test_get_loss_is_what_update_learns_from(unsure):
    ner, batch = unsure.get_pipe("lstm_crf_ner"), toy.examples(unsure)[:1]
    docs = [example.predicted for example in batch]
    value, gradient = ner.get_loss(batch, ner.model.predict(docs))
    probs = {
        tuple((e.start_char, e.end_char, e.label_) for e in ents): p
        for ents, p in ner.nbest(docs[0], 2000)
    }
    assert value == pytest.approx(-numpy.log(probs[tuple(toy.DATA[0][1])]), rel=1e-4)
    assert gradient.emissions.sum(axis=1) == pytest.approx(0, abs=1e-5)
    assert ner.get_loss(batch, ner.predict(docs))[0] == value


ODD_TEXTS = ["", " ", "\n\n", " Ivo \n in\tLisbon ", "\0 😀 ١٢ İß"]


def test_odd_docs_train_and_tag(trained):
    ner = trained.get_pipe("lstm_crf_ner")
    docs = [Doc(trained.vocab, words=["x" * 300_000, "Ivo"]), *trained.pipe(ODD_TEXTS)]
    docs = list(ner.pipe(docs))
    assert all(doc.has_annotation("ENT_IOB", require_complete=True) for doc in docs)
    assert list(ner.pipe([])) == []
    ner.set_annotations([], ner.predict([]))
    assert ner.nbest(docs[1], 3) == [([], 1.0)] and ner.span_probs(docs[1]) == []
    assert ner.update([]) == ner.update([Example(docs[1], docs[1])]) == {"lstm_crf_ner": 0.0}
    assert 0 < ner.update([Example(doc, doc) for doc in docs])["lstm_crf_ner"] < 100


def test_a_doc_does_not_depend_on_its_batch(unsure):
    texts = [
        *toy.TEXTS,
        "",
        "Ivo " * 1500,
        *(" ".join(toy.TEXTS[: n % 4]) + " Ivo" * n for n in range(70)),
    ]
    alone = toy.results(map(toy.copy(unsure), texts))
    assert any(alone)
    assert toy.results(unsure.pipe(texts)) == alone
    assert toy.results(unsure.pipe(texts[::-1], batch_size=7)) == alone[::-1]


def test_words_with_neighbouring_symbol_ids_do_not_share_context(unsure):
    texts = ["We met Meta in Lisbon", "We met Mark in Lisbon"]
    model = unsure.get_pipe("lstm_crf_ner").model
    together, *apart = (
        model.predict([*map(unsure.make_doc, t)]) for t in (texts, texts[:1], texts[1:])
    )
    assert (together.emissions == numpy.vstack([scores.emissions for scores in apart])).all()


def test_docs_may_each_have_their_own_vocab(trained):
    docs = [spacy.blank("en")(text) for text in toy.TEXTS]
    assert toy.results(trained.pipe(docs)) == toy.results(trained.pipe(toy.TEXTS))


def test_data_with_no_entities_is_named():
    with pytest.raises(InputError, match="has no entities"):
        toy.train(toy.blank(), toy.DATA[2:])


def test_labels_can_be_given_without_data():
    nlp = toy.blank()
    nlp.get_pipe("lstm_crf_ner").add_label("PERSON")
    nlp.initialize()
    assert nlp("Hello").has_annotation("ENT_IOB")
    ner = toy.blank().get_pipe("lstm_crf_ner")
    ner.initialize(lambda: toy.examples(nlp), labels=["B", "A"])
    assert ner.labels == ("B", "A")


def test_an_endless_corpus_starts(monkeypatch):
    monkeypatch.setattr(base, "MAX_SURVEYED_WORDS", 100)
    nlp = toy.blank()
    nlp.initialize(lambda: cycle(toy.examples(nlp)))
    assert nlp.get_pipe("lstm_crf_ner").labels == ("GEO-POL", "PERSON")


@pytest.mark.parametrize("examples", [None, lambda: [], lambda: ["text"]])
def test_initialize_wants_a_function_that_gives_examples(examples):
    with pytest.raises(TypeError, match="E930|E978"):
        toy.blank().get_pipe("lstm_crf_ner").initialize(examples)


def test_decoding_each_token_alone_ignores_the_transitions(unsure):
    nlp = toy.copy(unsure)
    ner, text = nlp.get_pipe("lstm_crf_ner"), " ".join(toy.TEXTS)
    ner.decode_each_token = True
    before = toy.ents(nlp(text))
    head = ner.model.shims[0]
    head.module.transitions.data[:, 2] += 50  # to O
    head.weights_changed()
    assert toy.ents(nlp(text)) == before != []
    ner.decode_each_token = False
    assert not nlp(text).ents


def test_more_tags_than_states_give_the_same_scores(unsure):
    nlp = toy.copy(unsure)
    ner, docs = nlp.get_pipe("lstm_crf_ner"), [*map(nlp.make_doc, ["", *toy.TEXTS])]
    for number in range(10):
        ner.add_label(f"L{number}")
    assert (ner.predict(docs).decoder.emissions == ner.model.predict(docs).emissions).all()
    assert [*map(toy.ents, nlp.pipe(toy.TEXTS))] == [*map(toy.ents, unsure.pipe(toy.TEXTS))]
    assert not nlp("").ents


def test_use_before_initialize_is_named():
    with pytest.raises(InputError, match="no weights"):
        toy.blank()("Hello")


def test_scores_that_are_not_finite_are_named():
    nlp = toy.add_vectors(toy.blank())
    nlp.vocab.vectors.data[0, 0] = numpy.nan
    with pytest.raises(InputError, match="no longer finite.*word vectors"):
        toy.train(nlp)
    with pytest.raises(InputError, match="not finite"):
        nlp("maria")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_is_named(trained):
    with pytest.raises(InputError, match="learning rate"):
        for _ in range(5):
            trained.update(toy.examples(trained), sgd=Adam(1e30))
