"""Real pipelines, run on annotated docs."""

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

from spacy_lstm_crf.annotation import without_annotation
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.evaluation.comparison import (
    LEAST_GOLD_PROB,
    predict_and_compare,
)
from spacy_lstm_crf.evaluation.figures import gather_figures

from .util import annotated

TRAIN = ["[Ada Byron|PER] left [Paris|LOC] .", "We saw [Bo|PER] in [Rome|LOC] ."]
# The same texts, annotated otherwise, so that a model that has learnt them makes errors.
TEST = ["[Ada|PER] Byron left [Paris|PER] .", "[We|PER] saw Bo in [Rome|LOC] ."]


def trained(factory, steps):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    nlp.add_pipe(factory)
    examples = [
        Example(without_annotation(doc, vocab=nlp.vocab), doc) for doc in map(annotated, TRAIN)
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def test_the_pipeline_gets_tokens_and_sentence_starts_but_no_answers():
    gold = Doc(
        spacy.blank("xx").vocab,
        words=["New York", "!", "Yes", "no"],
        spaces=[False, True, True, False],
        sent_starts=[True, False, True, None],
        ents=["B-LOC", "O", "O", "O"],
    )
    gold.spans["incorrect_spans"] = [gold[2:3]]
    doc = without_annotation(gold, vocab=spacy.blank("xx").vocab)
    assert [token.text_with_ws for token in doc] == ["New York", "! ", "Yes ", "no"]
    assert [token.is_sent_start for token in doc] == [True, False, True, None]
    assert not doc.has_annotation("ENT_IOB")
    assert not doc.spans


def test_spacys_ner_scores_as_in_evaluate_and_has_no_probabilities():
    nlp = trained("ner", steps=25)
    docs = [annotated(text) for text in TEST]
    figures = gather_figures(list(predict_and_compare(nlp, docs)))
    expected = nlp.evaluate(
        [Example(without_annotation(doc, vocab=nlp.vocab), doc) for doc in docs]
    )
    assert 0 < figures["total"]["f1"] == pytest.approx(expected["ents_f"])
    assert figures["probabilities"] is None
    assert {error["prob"] for error in figures["errors"]} == {None}


def test_errors_carry_the_models_probabilities_of_both_sides():
    nlp = trained("lstm_crf_ner", steps=60)
    nlp.get_pipe("lstm_crf_ner").temperature = 4.0  # so that the gold entities are candidates
    docs = [annotated(text) for text in TEST]
    figures = gather_figures(list(predict_and_compare(nlp, docs)))
    assert figures["error_kinds"] == dict.fromkeys(figures["error_kinds"], 1)
    assert figures["probabilities"]["entities"] == figures["total"]["predicted"] == 4
    assert figures["errors"][-1]["kind"] == "missed"
    for error in figures["errors"]:
        doc = without_annotation(docs[error["document"] - 1], vocab=nlp.vocab)
        candidates = nlp.get_pipe("lstm_crf_ner").span_probs(doc, LEAST_GOLD_PROB)
        probs = {(span.start_char, span.end_char, span.label_): prob for span, prob in candidates}
        for entity in error["gold"] + error["predicted"]:
            expected = probs.get((entity["start"], entity["end"], entity["label"]), 0)
            assert entity["prob"] == pytest.approx(expected, abs=1e-4)
    assert any(entity["prob"] for error in figures["errors"] for entity in error["gold"])


def test_a_component_may_merge_tokens():
    nlp = spacy.blank("xx")
    patterns = [{"label": "PER", "pattern": "Ada Byron"}, {"label": "LOC", "pattern": "Paris"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("merge_entities")
    [comparison] = predict_and_compare(nlp, [annotated(TRAIN[0])])
    assert comparison.counts == (2, 2, 2)


def test_a_tokenizer_that_changes_or_refuses_the_text_is_named():
    def refuse(text):
        raise RuntimeError("too long")

    nlp = spacy.blank("xx")
    for tokenizer, message in [
        (lambda text: Doc(nlp.vocab, text.lower().split()), "tokenizer changed the text"),
        (refuse, "tokenizer refused .* too long"),
    ]:
        nlp.tokenizer = tokenizer
        with pytest.raises(InputError, match=message):
            list(predict_and_compare(nlp, [annotated(TRAIN[0])], raw=True))
