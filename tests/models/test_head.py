"""The head on a pretrained encoder, where the tags of a label share a part of their weights."""

import numpy
import pytest
import spacy
from thinc.api import Adam

from spacy_lstm_crf.crf.tags import tag_set
from spacy_lstm_crf.models.tagger import HeadWeights, head_of
from spacy_lstm_crf.training.warm_start import PRETRAINING, create_encoder_initializer

from .. import toy


def test_it_learns_as_the_sum_of_a_weight_for_each_tag_and_one_for_each_label():
    generator, tags = numpy.random.default_rng(0), tag_set(2)
    head = HeadWeights(use_crf=True, crf_per_label=False)
    head.initialize(input_width=5, n_labels=2)
    head.prepare_for_pretrained_encoder()
    optimizer, reference = Adam(0.1), Adam(0.1)
    own, shared = numpy.zeros((5, tags.n_tags), "f"), numpy.zeros((5, 2), "f")
    groups = 2 * numpy.array([tags.label_of == 0, tags.label_of == 1], "f")
    for _ in range(4):
        states, d_emissions = (generator.normal(size=(7, n)).astype("f") for n in own.shape)
        (_, transitions), backprop = head.trainable.run_for_update(states)
        backprop([d_emissions, 0 * transitions])
        head.finish_update(optimizer)
        own, _ = reference((0, "own"), own, states.T @ d_emissions)
        shared, _ = reference((0, "shared"), shared, states.T @ d_emissions @ groups.T)
    numpy.testing.assert_allclose(head.arrays["weight"], own + shared @ groups, atol=1e-5)


def test_it_takes_a_new_label_and_is_saved_as_any_other(tmp_path):
    nlp = toy.train(toy.blank(), updates=0)
    head_of(nlp.get_pipe("lstm_crf_ner").model).prepare_for_pretrained_encoder()
    optimizer = Adam(0.02, use_averages=True)
    data = [*toy.DATA, ("Shares of Acme fell.", [(10, 14, "ORG")])]
    for step in range(60):
        nlp.update(toy.examples(nlp, data if step > 5 else toy.DATA), sgd=optimizer)
    with nlp.use_params(optimizer.averages):
        nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    for text, expected in data:
        assert [(e.start_char, e.end_char, e.label_) for e in loaded(text).ents] == expected


@pytest.mark.parametrize("meta, from_zeros", [({PRETRAINING: {}}, True), ({}, False)])
def test_it_is_not_used_on_an_encoder_that_learned_from_labels(tmp_path, meta, from_zeros):
    starter, nlp = (toy.train(toy.blank(), updates=0) for _ in range(2))
    starter.meta.update(meta)
    starter.to_disk(tmp_path / "model-best")
    create_encoder_initializer(str(tmp_path))(nlp)
    assert head_of(nlp.get_pipe("lstm_crf_ner").model).arrays["weight"].any() != from_zeros
