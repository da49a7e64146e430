import pytest
import spacy
from spacy.tokens import Doc, Span

from spacy_lstm_crf.annotation import ABSENT_LABELS
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching.labels import LabelMap, map_labels, parse_choice
from spacy_lstm_crf.teaching.shards import copy_entities, teach
from spacy_lstm_crf.teaching.teachers import Recorded, Teacher

from .. import toy

nlp = spacy.blank("en")


def tags(doc):
    return [token.ent_type_ or token.ent_iob_ or "?" for token in doc]


def labelled(text, *ents):
    doc = nlp(text)
    doc.ents = [Span(doc, *ent) for ent in ents]
    return doc


def test_what_the_teacher_doubts_is_unknown(unsure):
    ner, text = unsure.get_pipe("lstm_crf_ner"), "Ivo met Maria Okafor in New Lisbon today."
    rivals = ner.span_probs(unsure.make_doc(text), min_prob=0.05)
    found = []
    for sure in (0.0, 0.7, 0.95):
        (doc,) = teach(Teacher(unsure, ""), [text], nlp=nlp, labels=LabelMap(), sure=sure)
        kept = [ent for ent in unsure(text).ents if ent._.ner_prob >= sure]
        assert toy.ents(doc) == [(ent.start_char, ent.end_char, ent.label_) for ent in kept]
        doubted = {token.i for span, prob in rivals if sure and prob > 1 - sure for token in span}
        unknown = {token.i for token in doc if not token.ent_iob}
        assert unknown == doubted - {token.i for ent in kept for token in ent}
        found.append(len(unknown))
    assert found[0] == 0 < found[2] and ner.spans_key is None


def test_an_entity_that_misses_our_tokens_is_unknown_and_a_dropped_one_is_outside():
    theirs = Doc(nlp.vocab, ["Oslo", "ites", "and", "Ann", "left", "Rome"], [0, 1, 1, 1, 1, 0])
    theirs.ents = [Span(theirs, 0, 1, "LOC"), Span(theirs, 3, 4, "PER"), Span(theirs, 5, 6, "X")]
    labels = LabelMap({"LOC": "LOC", "PER": "PERSON"})
    doc = copy_entities(theirs, nlp(theirs.text), labels=labels, sure=0.8)
    assert tags(doc) == ["?", "O", "PERSON", "O", "O"]


def test_where_the_teacher_lacks_a_label_no_token_is_outside():
    teacher = Recorded([labelled("Ann took aspirin", (0, 1, "PER"))])
    labels = map_labels(None, {"PER", "MISC"}, {"PER", "DRUG"})
    (doc,) = teach(teacher, teacher.passages, nlp=nlp, labels=labels, sure=0.8)
    assert tags(doc) == ["PER", "?", "?"]
    assert [(s.text, s.label_) for s in doc.spans[ABSENT_LABELS]] == [("took aspirin", "PER")]


def test_lines_become_sentences_but_wrapped_lines_do_not():
    teacher = Recorded([labelled("A title\nWe saw New\nYork  and\nmore", (5, 8, "LOC"))])
    (doc,) = teach(teacher, teacher.passages, nlp=nlp, labels=LabelMap(), sure=0.8)
    assert [sentence.text for sentence in doc.sents] == ["A title", "We saw New York and more"]
    assert [ent.text for ent in doc.ents] == ["New York"]


def test_choosing_labels():
    assert parse_choice("PER=PERSON, ORG") == parse_choice(["PER=PERSON", "ORG"])
    assert map_labels(parse_choice("PER=PERSON, ORG"), {"PER", "ORG", "X"}, {"PERSON", "Y"}) == (
        LabelMap({"PER": "PERSON", "ORG": "ORG"}, ("Y",))
    )
    assert map_labels(None, {"PER"}, []).rename("PER") == "PER"
    with pytest.raises(InputError, match="names LOC, but the teacher's labels are: PER"):
        map_labels({"LOC": "LOC"}, {"PER"}, [])
    with pytest.raises(InputError, match="none of yours"):
        map_labels(None, {"PER"}, {"PERSON"})
    with pytest.raises(InputError, match="as in PER=PERSON"):
        parse_choice("PER=")
