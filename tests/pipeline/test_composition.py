"""With spaCy's own components and architectures."""

from itertools import product

import numpy
import pytest
import spacy
import srsly
from spacy.language import DEFAULT_CONFIG_PRETRAIN_PATH
from spacy.training import Example
from spacy.training.pretrain import pretrain
from thinc.api import Adam

from .. import toy

LISTENER = {
    "@architectures": "spacy.Tok2VecListener.v1",
    "width": toy.ENCODER["width"],
    "upstream": "*",
}
HEAD = {"@architectures": "spacy_lstm_crf.CRFTagger.v1"}
CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": toy.ENCODER["width"],
    "depth": 1,
    "embed_size": 200,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
    "pretrained_vectors": None,
}


def only(label):
    return [(text, [ent for ent in ents if ent[2] == label]) for text, ents in toy.DATA]


def with_listener():
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec", config={"model": toy.ENCODER})
    nlp.add_pipe(
        "tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": LISTENER}}
    )
    nlp.add_pipe("lstm_crf_ner", config={"model": HEAD | {"tok2vec": LISTENER}})
    batch = toy.examples(nlp)
    for example in batch:
        for token in example.reference:
            token.tag_ = "WORD" if token.is_alpha else "MARK"
    toy.fix_random_seed(0)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.02))
    for _ in range(50):
        nlp.update(batch, sgd=optimizer)
    return nlp


def test_spacys_ner_trains_on_our_encoder():
    nlp = spacy.blank("en")
    nlp.add_pipe(
        "ner",
        config={
            "model": {
                "@architectures": "spacy.TransitionBasedParser.v2",
                "state_type": "ner",
                "extra_state_tokens": False,
                "hidden_width": 32,
                "maxout_pieces": 2,
                "use_upper": True,
                "tok2vec": toy.ENCODER,
            }
        },
    )
    assert toy.knows(toy.copy(toy.train(nlp)))


def test_our_head_trains_on_spacys_cnn():
    nlp = spacy.blank("en")
    nlp.add_pipe("lstm_crf_ner", config={"model": HEAD | {"tok2vec": CNN}})
    assert toy.knows(toy.copy(toy.train(nlp)))
    assert [len(doc.ents) for doc in nlp.pipe(["", toy.TEXTS[0]])] == [0, 2]


def test_a_shared_encoder_and_replace_listeners():
    nlp = with_listener()
    assert toy.knows(nlp)
    expected = toy.results(nlp.pipe(["", *toy.TEXTS]))
    nlp.replace_listeners("tok2vec", "lstm_crf_ner", ["model.tok2vec"])
    nlp.remove_pipe("tagger")
    nlp.remove_pipe("tok2vec")
    assert toy.results(toy.copy(nlp).pipe(["", *toy.TEXTS])) == expected


def test_a_batch_that_we_skip_still_trains_the_shared_encoder():
    nlp = with_listener()
    before = toy.weights(nlp)
    encoder = nlp.get_pipe("tok2vec").model.shims[0].module
    encoder.zero_grad()
    nlp.update([Example.from_dict(nlp.make_doc("We met"), {"tags": ["MARK", "MARK"]})], sgd=Adam())
    assert encoder.lstm.bias.grad.any()
    assert toy.weights(nlp) == before


def test_fine_tuning_a_saved_pipeline_through_a_listener():
    nlp = toy.copy(with_listener())
    data = [*toy.DATA, ("Ivo took aspirin today.", [(0, 3, "PERSON"), (9, 16, "DRUG")])]
    before, optimizer = toy.weights(nlp, "tok2vec"), Adam(0.02)
    for _ in range(50):
        nlp.update(toy.examples(nlp, data), sgd=optimizer)
    assert toy.weights(nlp, "tok2vec") != before and toy.knows(toy.copy(nlp), data)


@pytest.mark.parametrize("with_vectors", [False, True])
def test_pretraining_keeps_the_vectors_and_leaves_room_for_new_words(with_vectors, tmp_path):
    settings = toy.ENCODER | {"max_words": 30, "embed_rare_words": True}
    source = toy.add_vectors(toy.blank(settings))
    toy.add_vectors(spacy.blank("en")).to_disk(tmp_path / "vectors")
    words = ["".join(letters) for letters in product("abcdefg", repeat=2)]
    srsly.write_jsonl(tmp_path / "text.jsonl", [{"text": " ".join(words)}])
    config = spacy.util.load_config(DEFAULT_CONFIG_PRETRAIN_PATH).merge(source.config)
    config["paths"] |= {
        "raw_text": str(tmp_path / "text.jsonl"),
        "vectors": str(tmp_path / "vectors") if with_vectors else None,
    }
    config["pretraining"] |= {"component": "lstm_crf_ner", "layer": "tok2vec", "max_epochs": 2}
    pretrain(config.interpolate(), tmp_path)

    encoder = toy.train(source, updates=0).get_pipe("lstm_crf_ner").model.get_ref("tok2vec")
    weights = encoder.from_disk(tmp_path / "model-last.bin").shims[0]
    table = weights.module.words.embed
    keys = numpy.array([source.vocab.strings["okafor"]], "uint64").view("int64")
    assert len(table.index.keys) == 29 and not table.index.find(keys)
    source.update(toy.examples(source))
    assert table.index.find(keys) and len(weights.arrays["vector_weight"]) == 6
    assert toy.results(toy.copy(source).pipe(toy.TEXTS)) == toy.results(source.pipe(toy.TEXTS))


def test_a_frozen_annotating_encoder():
    nlp = toy.copy(with_listener())
    before = toy.weights(nlp, "tok2vec"), toy.weights(nlp)
    nlp.update(toy.examples(nlp), sgd=Adam(), exclude=["tok2vec", "tagger"], annotates=["tok2vec"])
    assert toy.weights(nlp, "tok2vec") == before[0] and toy.weights(nlp) != before[1]


def test_training_after_an_annotating_ruler_that_contradicts_the_gold():
    nlp = toy.blank()
    toy.train(nlp, updates=0)
    nlp.add_pipe("entity_ruler", first=True).add_patterns(
        [{"label": "X", "pattern": "Okafor flew"}]
    )
    optimizer = Adam(0.02)
    for _ in range(60):
        nlp.update(toy.examples(nlp), sgd=optimizer, annotates=["entity_ruler", "lstm_crf_ner"])
    nlp.remove_pipe("entity_ruler")
    assert toy.knows(nlp)


def test_two_sourced_instances_keep_each_others_entities():
    people, places = (toy.train(toy.blank(), only(label)) for label in ("PERSON", "GEO-POL"))
    nlp = spacy.blank("en")
    nlp.add_pipe("lstm_crf_ner", name="people", source=people)
    nlp.add_pipe("lstm_crf_ner", name="places", source=places)
    doc = toy.copy(nlp)(toy.TEXTS[0])
    assert toy.ents(doc) == toy.DATA[0][1]
    assert all(0.9 < ent._.ner_prob <= 1 for ent in doc.ents)


def test_another_pipelines_component_of_the_same_name_is_not_us():
    people, places = (toy.train(toy.blank(), only(label)) for label in ("PERSON", "GEO-POL"))
    assert toy.ents(places(people(toy.TEXTS[0]))) == toy.DATA[0][1]
