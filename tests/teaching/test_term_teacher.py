import pytest
import spacy

from spacy_lstm_crf.models.term_list import TermList
from spacy_lstm_crf.teaching.protocol import ScoredSpan
from spacy_lstm_crf.teaching.pseudo_labels import pseudo_label
from spacy_lstm_crf.teaching.term_teacher import ExtendedTermTeacher, TermTeacher

from ..workflows.data import FunctionTeacher

NLP = spacy.blank("en")
ILLS = ["gout", "asthma", "anemia"]
SYNDROMES = [f"{a}{b}x syndrome" for a in "bcdfg" for b in "aeiou"]


def teacher_of(text, **terms):
    patterns = [{"label": label, "pattern": term} for label in terms for term in terms[label]]
    return TermTeacher(patterns, TermList().extended(patterns, NLP.vocab), [NLP(text)], NLP)


def labelled(text, teacher):
    return pseudo_label(NLP(text), *teacher.annotate([text]))


def marked(text, **terms):
    doc = labelled(text, teacher_of(text, **terms))
    return [(ent.text, ent.label_) for ent in doc.ents], [t.text for t in doc if not t.ent_iob]


@pytest.mark.parametrize(
    "text, terms, entities, unknown",
    [
        ("in New York City now", {"X": ["new york", "new york city"]}, ["New York City"], []),
        ("in New York City now", {"X": ["new york", "york city"]}, [], ["New", "York", "City"]),
        ("we saw Jordan", {"X": ["Jordan"], "Y": ["Jordan"]}, [], ["Jordan"]),
        ("Gap and Apple close a gap", {"X": ["Gap", "Apple"]}, ["Gap", "Apple"], []),
        ("he has gout or asthma", {"X": ["Gout", "Asthma"]}, ["gout", "asthma"], []),
        ("gout, flu or mumps", {"X": ["gout", "flu", "Mumps"]}, ["gout", "flu", "mumps"], []),
        (
            "a chronic flu and a bad flu",
            {"X": [*ILLS, *(f"chronic {ill}" for ill in ILLS), "flu"]},
            ["chronic flu", "flu"],
            [],
        ),
        ("a syndrome in 1 of us", {"X": [*SYNDROMES, "syndrome", "1"]}, [], []),
        (
            "we saw renal failure" + " and so on" * 9,
            {"X": ["renal colic", "heart failure"]},
            [],
            ["renal", "failure"],
        ),
    ],
)
def test_what_the_list_says_of_a_text(text, terms, entities, unknown):
    assert marked(text, **terms) == ([(name, "X") for name in entities], unknown)


def test_a_model_extends_matches_and_adds_likely_entities_but_never_removes_a_match():
    text = "bad gout or flu or mumps or asthma"
    found = [(0, 8, "X", 0.9), (12, 15, "X", 0.7), (19, 24, "X", 0.3), (25, 30, "X", 0.9)]
    model = FunctionTeacher(lambda text: [ScoredSpan(*span) for span in found])
    doc = labelled(text, ExtendedTermTeacher(teacher_of(text, X=["gout", "asthma"]), model))
    assert [ent.text for ent in doc.ents] == ["bad gout", "flu", "asthma"]
    assert [token.text for token in doc if not token.ent_iob] == ["mumps", "or"]
