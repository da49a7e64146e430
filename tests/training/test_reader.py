import pickle

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.models.cuts import MAX_WINDOW
from spacy_lstm_crf.models.encoder import find_encoders
from spacy_lstm_crf.training import create_batcher, create_corpus, linear_decay
from spacy_lstm_crf.training.presets import preset_config

from .. import toy

NLP = spacy.blank("en")


def sentence_docs(n_sentences):
    words = ["New", "York-based", "Straße", "grew", "."] * n_sentences
    tags = ["B-X", "I-X", None, "O", "O"] * n_sentences
    return Doc(NLP.vocab, words, ents=tags, sent_starts=[word == "New" for word in words])


def read(tmp_path, docs, **settings):
    DocBin(docs=docs).to_disk(tmp_path / "data.spacy")
    return list(create_corpus(tmp_path / "data.spacy", **settings)(NLP))


def test_gold_tokens_documents_and_sentences_are_kept_beside_a_raw_copy(tmp_path):
    gold, raw = read(tmp_path, [sentence_docs(2)], raw_copies=True)
    assert [len(sentence) for sentence in gold.predicted.sents] == [5, 5]
    assert [token.text for token in raw.predicted[:4]] == ["New", "York", "-", "based"]
    assert not raw.predicted.has_annotation("SENT_START")
    assert not gold.predicted.has_annotation("ENT_IOB") and len(raw.reference.ents) == 2


def test_a_long_doc_is_cut_up_and_nothing_is_lost(tmp_path):
    doc = sentence_docs(700)
    doc.set_ents([Span(doc, MAX_WINDOW - 2, MAX_WINDOW + 2, "LONG")], default="unmodified")
    doc.spans["incorrect_spans"] = [Span(doc, 3001, 3003, "X")]
    pieces = [example.reference for example in read(tmp_path, [doc])]
    assert len(pieces) == 4 and max(map(len, pieces)) <= MAX_WINDOW + 2
    assert [(t.text, t.ent_iob_, t.ent_type_) for piece in pieces for t in piece] == [
        (t.text, t.ent_iob_, t.ent_type_) for t in doc
    ]
    assert [s.text for piece in pieces for s in piece.spans["incorrect_spans"]] == [
        "York-based Straße"
    ]


@pytest.mark.parametrize(
    "name, message", [("absent.spacy", "does not exist"), ("a.conll", "convert")]
)
def test_a_wrong_path_is_named(tmp_path, name, message):
    (tmp_path / "a.conll").write_text("a O")
    with pytest.raises(InputError, match=message):
        list(create_corpus(tmp_path / name)(NLP))


@pytest.mark.parametrize("n_examples, batch_size", [(80, 4), (8000, 40)])
def test_batches_grow_with_the_root_of_the_corpus(n_examples, batch_size):
    examples = [Example(*[sentence_docs(1)] * 2)] * n_examples
    batches = list(create_batcher(1.0)(examples))
    assert {len(batch) for batch in batches} == {batch_size}
    assert sum(map(len, create_batcher(1.0)(iter(examples)))) == n_examples


def test_case_varies_afresh_in_each_epoch():
    spacy.util.fix_random_seed(0)
    examples = [Example(*[sentence_docs(1)] * 2)] * 20
    batcher = create_batcher(case_prob=0.5)
    first, second = ([eg.x.text for batch in batcher(examples) for eg in batch] for _ in range(2))
    assert first != second
    assert set(first) == {
        "New York-based Straße grew . ",
        "new york-based straße grew . ",
        "NEW YORK-BASED Straße GREW . ",
    }


@pytest.mark.parametrize(
    "total, rates", [(4, [0.5, 0.75, 0.5, 0.25, 0, 0]), (0, [0.5, 1, 1, 1, 1, 1])]
)
def test_the_learning_rate(total, rates):
    assert [rate for rate, _ in zip(linear_decay(1.0, 2, total), range(6), strict=False)] == rates


@pytest.mark.parametrize(
    "settings, lengths",
    [
        ({"max_length": 11}, [10, 5, 5, 5]),
        ({"max_length": 5}, []),
        ({"limit": 1}, [10]),
        ({"gold_preproc": True}, [5] * 5),
        ({"augmenter": lambda nlp, example: [example] * 2}, [10, 10, 15, 15]),
    ],
)
def test_the_settings_of_spacys_own_reader(tmp_path, settings, lengths):
    examples = read(tmp_path, [sentence_docs(2), sentence_docs(3)], **settings)
    assert [len(example) for example in examples] == lengths
    assert all(5 * len(example.reference.ents) == len(example) for example in examples)


def test_a_pipeline_pickles_with_its_schedule():
    nlp = spacy.util.load_model_from_config(preset_config())
    nlp.resume_training()
    optimizer = pickle.loads(pickle.dumps(nlp))._optimizer
    optimizer.step_schedules()
    assert optimizer.learn_rate == 0.001


def test_a_name_that_recurs_in_one_long_doc_alone_gets_no_row(tmp_path):
    other = Doc(NLP.vocab, ["Bo", "grew"], ents=["B-X", "O"])
    examples = read(tmp_path, [sentence_docs(600), other], raw_copies=True)
    nlp = toy.blank()
    optimizer = nlp.initialize(lambda: examples)
    for batch in create_batcher(case_prob=0.5)(examples):
        nlp.update(batch, sgd=optimizer)
    (encoder,) = find_encoders(nlp.get_pipe("lstm_crf_ner").model)
    keys = [int(key) % 2**64 for key in encoder.module.words.embed.index.keys]
    assert keys == [NLP.vocab.strings["grew"]]
