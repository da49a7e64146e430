import random
from contextlib import closing

import pytest
import spacy
from spacy.tokens import Doc, Span

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching.combiner import Combiner, Source, disagreement
from spacy_lstm_crf.teaching.labels import LabelPlan, parse_choice
from spacy_lstm_crf.teaching.protocol import ScoredSpan, TokenizedText
from spacy_lstm_crf.teaching.recorded import RecordedTeacher
from spacy_lstm_crf.teaching.store import Store
from spacy_lstm_crf.teaching.voting import Opinion, vote

from .. import toy
from ..workflows.data import FunctionTeacher, pairs

nlp = spacy.blank("en")
BOTH = frozenset({"PER", "LOC"})
ANN, ANN_AS_PLACE, ANN_LEE = (
    ScoredSpan(0, 3, "PER"),
    ScoredSpan(0, 3, "LOC"),
    ScoredSpan(0, 7, "PER"),
)


@pytest.mark.parametrize(
    ("opinions", "winner"),
    [
        ([([ANN], BOTH), ([ANN], BOTH), ([], BOTH)], ANN),
        ([([ANN], BOTH), ([], BOTH), ([], BOTH)], None),
        ([([ANN], BOTH), ([ANN_AS_PLACE], BOTH)], None),
        ([([ANN], BOTH), ([ANN_LEE], BOTH), ([ANN_LEE], BOTH)], ANN_LEE),
        # A source has no vote on a label that it lacks, or where it is unsure or has no opinion.
        ([([ANN], BOTH), ([], {"LOC"})], ANN),
        ([([ANN], BOTH), ([ANN._replace(prob=0.6)], BOTH)], ANN),
        ([([ANN], BOTH), ([ScoredSpan(0, 9, "")], BOTH)], ANN),
        ([([ANN], BOTH), ([], BOTH, False)], ANN),
        ([([ANN], BOTH), ([ANN_AS_PLACE], BOTH, False)], None),
    ],
)
def test_the_vote(opinions, winner):
    spans = vote([Opinion(*opinion) for opinion in opinions], 10, 0.8)
    assert [span[:3] for span in spans if span.label] == ([winner[:3]] if winner else [])
    assert winner or any(span[:3] == (0, 3, "") for span in spans)


def test_disagreement_counts_only_what_both_sources_could_say():
    same, other, blind = Opinion([ANN], BOTH), Opinion([ANN_AS_PLACE], BOTH), Opinion([], {"X"})
    assert disagreement([same, same]) == disagreement([same, blind]) == 0
    assert disagreement([same, Opinion([], BOTH, False)]) == 0
    assert disagreement([same, other]) == pytest.approx(2 / 3)


def combined_f1(tmp_path, functions, n_gold):
    """The F1 of the combination of sources, each a function from true spans to its answer."""
    truth = dict(pairs(80))
    texts = list(truth)
    gold = [example.reference for example in toy.examples(nlp, list(truth.items())[:n_gold])]
    with closing(Store(tmp_path / f"{n_gold}.sqlite")) as store:
        sources = []
        for number, function in enumerate(functions):
            teacher = FunctionTeacher(lambda text, f=function: f(truth[text]), key=str(number))
            store.fill(teacher, texts)
            labels = frozenset(span.label for text in texts for span in store.get(teacher, text))
            renamed = LabelPlan(BOTH).rename(labels, is_chosen=True)
            sources.append(Source(str(number), teacher, store, labels, renamed))
        combiner = Combiner(sources, gold, texts[40:], nlp)
        joint = {text: combiner.combine(text, mask=False) for text in texts[40:]}
    found = {(t, *s[:3]) for t, one in joint.items() if one for s in one.spans if s.label}
    right = {(text, *span) for text in texts[40:] for span in truth[text]}
    return 2 * len(found & right) / (len(found) + len(right))


def test_gold_data_teaches_whom_to_trust_and_what_their_labels_mean(tmp_path):
    generator = random.Random(0)

    def foreign(spans):
        return [(start, end, {"PER": "PERSON", "LOC": "GPE"}[label]) for start, end, label in spans]

    def guessing(spans):
        return [(start, end, generator.choice(["PER", "LOC"])) for start, end, _ in spans]

    functions = [foreign, guessing, guessing]
    assert combined_f1(tmp_path, functions, n_gold=0) < 0.6
    assert combined_f1(tmp_path, functions, n_gold=20) > 0.95


def test_a_model_that_learned_from_a_source_only_stands_in_for_it(tmp_path):
    answered, other = "Ann left Oslo.", "Ann stayed."
    oslo = ScoredSpan(9, 13, "LOC")
    first = FunctionTeacher(lambda text: [ANN, oslo] if text == answered else None, key="first")
    second = FunctionTeacher(lambda text: [ANN_AS_PLACE], key="second")
    same = {label: label for label in BOTH}
    with closing(Store(tmp_path / "a.sqlite")) as store:
        for teacher in first, second:
            store.fill(teacher, [answered, other])
        source = Source("first", first, store, BOTH, same)
        learner = Source("second", second, store, BOTH, same, learned_from=[source])
        combiner = Combiner([source, learner], [], [answered, other], nlp)
        assert combiner.combine(answered).spans == [ANN, oslo]
        assert combiner.combine(other).spans == [ANN_AS_PLACE]
        first.is_complete = False  # As a term list, it keeps a match that the model has missed.
        assert oslo in combiner.combine(answered).spans


def test_recorded_answers_are_found_in_other_spacing_and_other_documents():
    def doc_of(*sentences):
        words = [word for sentence in sentences for word in sentence.split()]
        starts = [not i for sentence in sentences for i in range(len(sentence.split()))]
        return Doc(nlp.vocab, words, sent_starts=starts)

    first, second = doc_of("Ann Lee left .", "It rained ."), doc_of("We saw Oslo .")
    first.ents, second.ents = [Span(first, 0, 2, "PER")], [Span(second, 2, 3, "LOC")]
    regrouped = TokenizedText.of(doc_of("We saw Oslo .", "Bob came .", "Ann Lee left ."))
    texts = ["Ann\nLee  left. It rained.", regrouped, "Something else"]
    answers = RecordedTeacher([first, second]).annotate(texts)
    assert [
        spans and [(text[span.start : span.end], span.label) for span in spans]
        for text, spans in zip(texts, answers, strict=True)
    ] == [[("Ann\nLee", "PER")], [("Oslo", "LOC"), ("Bob came .", ""), ("Ann Lee", "PER")], None]


def test_choosing_labels():
    chosen = parse_choice("PER=PERSON, ORG")
    assert chosen == parse_choice(["PER=PERSON", "ORG"])
    plan = LabelPlan(frozenset({"PERSON", "Y"}), chosen)
    assert plan.rename({"PER", "ORG", "Y"}, is_chosen=True) == chosen
    assert plan.rename({"PERSON", "X"}, is_chosen=True) == {"PERSON": "PERSON"}
    assert plan.rename({"Y", "X"}, is_chosen=False) == {"Y": "Y"}
    assert LabelPlan(frozenset()).rename({"X"}, is_chosen=True) == {"X": "X"}
    with pytest.raises(InputError, match="names ORG, but the teacher's labels are: PER"):
        plan.check({"PER"})
    with pytest.raises(InputError, match="as in PER=PERSON"):
        parse_choice("PER=")
