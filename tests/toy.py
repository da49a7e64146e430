"""Toy data and small pipelines."""

import numpy
import spacy
from spacy.training import Example
from spacy.vectors import Vectors
from thinc.api import Adam, fix_random_seed

DATA = [
    ("Maria Okafor flew to New York City.", [(0, 12, "PERSON"), (21, 34, "GEO-POL")]),
    ("We met Ivo in Lisbon today.", [(7, 10, "PERSON"), (14, 20, "GEO-POL")]),
    ("Nothing much happened, she said.", []),
]
TEXTS = [text for text, _ in DATA]
NESTED = [
    ("Bank of Lisbon hired Ivo.", [(0, 14, "ORG"), (8, 14, "GEO"), (21, 24, "PERSON")]),
    ("We met the Maria Okafor Trust today.", [(11, 29, "ORG"), (11, 23, "PERSON")]),
    ("Nothing much happened, she said.", []),
]
ENCODER = {
    "@architectures": "spacy_lstm_crf.BiLSTMEncoder.v1",
    "width": 24,
    "lstm_width": 32,
    "char_width": 16,
    "char_embed_width": 8,
    "word_width": 8,
    "shape_width": 4,
}


def config(encoder=None, head=None, **settings):
    model = {"@architectures": "spacy_lstm_crf.CRFTagger.v1", "tok2vec": ENCODER | (encoder or {})}
    return {"model": model | (head or {}), **settings}


def blank(encoder=None, head=None, **settings):
    nlp = spacy.blank("en")
    nlp.add_pipe("lstm_crf_ner", config=config(encoder, head, **settings))
    return nlp


def examples(nlp, data=DATA):
    return [Example.from_dict(nlp.make_doc(text), {"entities": ents}) for text, ents in data]


def train(nlp, data=DATA, updates=60, seed=0, **options):
    fix_random_seed(seed)
    batch = examples(nlp, data)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.02))
    for _ in range(updates):
        nlp.update(batch, sgd=optimizer, **options)
    return nlp


def nested_examples(nlp, data=NESTED):
    return [Example.from_dict(nlp.make_doc(text), {"spans": {"sc": gold}}) for text, gold in data]


def train_nested(updates=80):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    head = {"@architectures": "spacy_lstm_crf.SpanCRFTagger.v1"}
    nlp.add_pipe("lstm_crf_spans", config=config(head=head))
    batch = nested_examples(nlp)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.02))
    for _ in range(updates):
        nlp.update(batch, sgd=optimizer)
    return nlp


def copy(nlp):
    """Save and reload `nlp`. The tokenizer is left out, as rebuilding it would double the time."""
    saved = nlp.to_bytes(exclude=["tokenizer"])
    return spacy.util.load_model_from_config(nlp.config).from_bytes(saved)


def add_vectors(nlp, words=("maria", "Lisbon", "flew", "0000"), width=6):
    data = numpy.random.default_rng(0).normal(size=(len(words), width)).astype("f")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, keys=list(words))
    return nlp


def ents(doc):
    return [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def results(docs):
    return [[(ent.start, ent.end, ent.label_, ent._.ner_prob) for ent in doc.ents] for doc in docs]


def knows(nlp, data=DATA):
    return [ents(nlp(text)) for text, _ in data] == [gold for _, gold in data]


def weights(nlp, name="lstm_crf_ner"):
    return nlp.get_pipe(name).model.to_bytes()
