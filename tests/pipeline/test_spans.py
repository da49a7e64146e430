"""`lstm_crf_spans`, which has one CRF for each label."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy
import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy import displacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Adam

from spacy_lstm_crf.crf.tags import ANY
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.pipeline.decoding import Entities
from spacy_lstm_crf.pipeline.flattening import best_flat_set
from spacy_lstm_crf.training import calibrate

from .. import toy
from ..crf.test_against_enumeration import Case

NAME = "lstm_crf_spans"
DATA = toy.NESTED
TEXTS = [text for text, _ in DATA]


@pytest.fixture
def nlp(nested_once):
    return toy.copy(nested_once)


@pytest.fixture(scope="module")
def doubtful():
    return toy.train_nested(updates=14)


def spans(doc, key="sc"):
    return [(span.start_char, span.end_char, span.label_) for span in doc.spans[key]]


def results(docs):
    return [(spans(doc), list(doc.spans["sc"].attrs["scores"])) for doc in docs]


def knows(nlp, data=DATA):
    return [spans(nlp(text)) for text, _ in data] == [gold for _, gold in data]


def test_with_no_config_it_overfits_scores_saves_and_shows(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe(NAME)
    batch = toy.nested_examples(nlp)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.005))
    for _ in range(60):
        nlp.update(batch, sgd=optimizer)
    assert knows(nlp) and nlp.evaluate(batch)["spans_sc_f"] == 1
    nlp.to_disk(tmp_path)
    assert results(spacy.load(tmp_path).pipe(TEXTS)) == results(nlp.pipe(TEXTS))
    doc = nlp(TEXTS[0])
    assert not doc.has_annotation("ENT_IOB")
    assert all(label in displacy.render(doc, style="span") for _, _, label in DATA[0][1])


def test_best_spans_probabilities_loss_and_gradient_against_enumeration(doubtful):
    nlp = toy.copy(doubtful)
    pipe = nlp.get_pipe(NAME)
    pipe.temperature = 1.3
    (example,) = toy.nested_examples(nlp, [("Bank of Lisbon hired", DATA[0][1][:2])])
    doc, scores = nlp(example.x.copy()), pipe.model.predict([example.x])
    gold = {(span.start, span.end, span.label_) for span in example.y.spans["sc"]}
    emissions, transitions = (torch.tensor(array).double().requires_grad_() for array in scores)
    best, probs, loss = set(), {}, 0
    for label, own, moves in zip(pipe.labels, emissions.split(5, 1), transitions, strict=True):
        case = Case(own, moves, numpy.ones((4, 5), bool), numpy.array([0, 4]))
        ((paths, totals),) = case.chains()
        readings = [{(start, end, label) for start, end, _ in found} for _, found in paths]
        best |= readings[totals.argmax()]
        probs |= {(*span[:2], label): p.item() for span, p in case.span_probs(1.3).items()}
        loss -= totals.log_softmax(0)[readings.index({span for span in gold if span[2] == label})]

    found = [(span.start, span.end, span.label_) for span in doc.spans["sc"]]
    assert set(found) == best != set()
    assert list(doc.spans["sc"].attrs["scores"]) == pytest.approx([probs[span] for span in found])
    candidates = pipe.span_probs(doc, 0)
    assert {(s.start, s.end, s.label_): p for s, p in candidates} == pytest.approx(probs)
    for given_scores in (scores, pipe.predict([example.x])):
        value, gradient = pipe.get_loss([example], given_scores)
        assert value == pytest.approx(loss.item())
        expected = torch.autograd.grad(loss, (emissions, transitions), retain_graph=True)
        for ours, theirs in zip(gradient, expected, strict=True):
            numpy.testing.assert_allclose(ours, theirs, atol=1e-6)


def gold_tags(nlp, gold, *, predicted="a b c d", ents=None):
    reference = Doc(nlp.vocab, list("abcd"), ents=ents)
    if gold is not None:
        reference.spans["sc"] = [Span(reference, *span) for span in gold]
    targets = nlp.get_pipe(NAME).targets([Example(Doc(nlp.vocab, predicted.split()), reference)])
    names = dict(enumerate("BOULI")) | {ANY: "?"}
    return ["".join(names[rule] for rule in own.gold) for own in targets]


@pytest.mark.parametrize(
    "gold, options, expected",
    [
        ([(0, 3, "ORG"), (2, 4, "GEO"), (0, 3, "PERSON")], {}, ["OOBL", "BILO", "BILO"]),
        (
            [(1, 2, "ORG"), (0, 3, "ORG"), (0, 3, "ORG"), (2, 4, "ORG")],
            {},
            ["OOOO", "BILO", "OOOO"],
        ),
        ([], {}, ["OOOO"] * 3),
        (None, {"ents": ["O"] * 4}, ["????"] * 3),
        ([(0, 1, "GEO")], {"ents": [None, None, "O", "O"]}, ["U?OO", "??OO", "??OO"]),
        ([(0, 2, "ORG"), (1, 2, "GEO")], {"predicted": "ab c d"}, ["?OO", "UOO", "OOO"]),
    ],
)
def test_gold_rules(nested_once, gold, options, expected):
    assert nested_once.get_pipe(NAME).labels == ("GEO", "ORG", "PERSON")
    assert gold_tags(nested_once, gold, **options) == expected


def test_a_doc_without_the_group_teaches_nothing_but_its_rejected_spans(nlp):
    example, optimizer = Example(nlp.make_doc(TEXTS[0]), nlp.make_doc(TEXTS[0])), Adam(0.01)
    example.y.spans["wrong"] = [Span(example.y, 2, 3, "GEO")]
    before = toy.weights(nlp, NAME)
    assert nlp.update([example], sgd=optimizer) == {NAME: 0} and toy.weights(nlp, NAME) == before
    nlp.get_pipe(NAME).incorrect_spans_key = "wrong"
    for _ in range(30):
        nlp.update([example], sgd=optimizer)
    assert DATA[0][1][1] not in spans(nlp(TEXTS[0]))


def test_a_new_label_changes_nothing_until_it_is_learnt(nlp):
    before = results(nlp.pipe(TEXTS))
    for label in ("ROLE", "DRUG", "DOSE"):  # With these, there are more tags than states.
        nlp.get_pipe(NAME).add_label(label)
    assert results(toy.copy(nlp).pipe(TEXTS)) == before
    data, optimizer = (
        [*DATA, ("The Lisbon mayor left.", [(4, 16, "ROLE"), (4, 10, "GEO")])],
        Adam(0.02),
    )
    for _ in range(60):
        nlp.update(toy.nested_examples(nlp, data), sgd=optimizer)
    assert knows(nlp, data)


def test_every_way_of_running_gives_the_same(doubtful):
    texts = [*TEXTS, "", " \n", " ".join(TEXTS * 80), *(f"Ivo{n} met Lisbon" for n in range(20))]
    expected = results(map(toy.copy(doubtful), texts))
    assert len(expected[5][0]) > 80
    assert results(doubtful.pipe(texts)) == expected
    assert results(pickle.loads(pickle.dumps(doubtful)).pipe(texts)) == expected
    assert results(doubtful.pipe(texts, n_process=2, batch_size=4)) == expected
    with ThreadPoolExecutor(4) as pool:
        assert results(pool.map(toy.copy(doubtful), texts)) == expected
    pipe = doubtful.get_pipe(NAME)
    pipe.set_annotations([], pipe.predict([]))


def test_the_key_the_threshold_and_the_bias(doubtful):
    nlp = toy.copy(doubtful)
    pipe, text = nlp.get_pipe(NAME), " ".join(TEXTS)
    ((found, probs),) = results([nlp(text)])
    pipe.spans_key, pipe.min_prob = "mine", float(numpy.mean(probs))
    likely = [span for span, prob in zip(found, probs, strict=True) if prob >= pipe.min_prob]
    assert spans(nlp(text), "mine") == likely != found
    pipe.min_prob, pipe.recall_bias = 0, 8
    doc = nlp(text)
    assert set(spans(doc, "mine")) > set(found) and list(doc.spans) == ["mine"]
    assert pipe.score([Example(doc, doc)])["spans_mine_f"] == 1


def test_the_best_flat_set_goes_to_ents_around_those_of_others(nlp):
    pipe = nlp.get_pipe(NAME)
    pipe.annotate_ents = True
    doc = nlp(nlp(TEXTS[0]))
    assert toy.ents(doc) == [DATA[0][1][0], DATA[0][1][2]] and spans(doc) == DATA[0][1]
    assert doc.ents[0]._.ner_prob == pytest.approx(doc.spans["sc"].attrs["scores"][0])
    doc.ents = [Span(doc, 0, 1, "RULE")]
    assert toy.ents(nlp(doc)) == [(0, 4, "RULE"), *DATA[0][1][1:]] and spans(doc) == DATA[0][1]
    pipe.overwrite = True
    assert toy.ents(nlp(doc)) == [DATA[0][1][0], DATA[0][1][2]]


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 4), st.floats(0, 1)), max_size=7))
def test_the_best_flat_set_against_every_subset(drawn):
    rows = [(start, start + size, 0, prob) for start, size, prob in drawn]
    columns = numpy.array(rows).reshape(-1, 4).T
    is_taken = numpy.arange(12) == 6
    flat = best_flat_set(Entities(*columns[:3].astype(int), columns[3]), is_taken)

    def merit(subset):
        tokens = [6, *(token for start, end, _, _ in subset for token in range(start, end))]
        is_flat = len(tokens) == len(set(tokens))
        return sum((end - start) * prob for start, end, _, prob in subset) if is_flat else -1

    subsets = [subset for n in range(len(rows) + 1) for subset in combinations(rows, n)]
    best = max(map(merit, subsets))
    assert merit(list(zip(*flat, strict=True))) == pytest.approx(best, abs=1e-7)
    assert list(flat.starts) == sorted(flat.starts)


def test_calibration_makes_an_overconfident_model_less_sure(nlp):
    calibrate(nlp, toy.nested_examples(nlp))
    assert nlp.get_pipe(NAME).temperature <= 1
    before = results(nlp.pipe(TEXTS))[0]
    calibrate(nlp, toy.nested_examples(nlp, [(text, gold[:1]) for text, gold in DATA]))
    after = results(nlp.pipe(TEXTS))[0]
    assert nlp.get_pipe(NAME).temperature > 1.2
    assert after[0] == before[0] and (numpy.array(after[1]) < before[1]).all()


def test_both_components_share_one_encoder():
    nlp = spacy.blank("en")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": toy.ENCODER["width"]}
    nlp.add_pipe("tok2vec", config={"model": toy.ENCODER})
    for name, head in (("lstm_crf_ner", "CRFTagger"), (NAME, "SpanCRFTagger")):
        model = {"@architectures": f"spacy_lstm_crf.{head}.v1", "tok2vec": listener}
        nlp.add_pipe(name, config={"model": model})
    batch = toy.examples(nlp)[:1] + toy.nested_examples(nlp)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.02))
    for _ in range(80):
        nlp.update(batch, sgd=optimizer)
    assert knows(toy.copy(nlp)) and toy.knows(nlp, toy.DATA[:1])


def test_faults_of_use_are_named():
    nlp = spacy.blank("en")
    with pytest.raises(InputError, match="must be a spacy_lstm_crf.SpanCRFTagger"):
        nlp.add_pipe(NAME, config=toy.config())
    with pytest.raises(InputError, match="are both 'sc'"):
        nlp.add_pipe(NAME, config={"incorrect_spans_key": "sc"})
    nlp.add_pipe(NAME)
    with pytest.raises(InputError, match=r"doc.spans\['sc'\]"):
        toy.train(nlp)
    with pytest.raises(InputError, match="no weights"):
        nlp("Hello")
