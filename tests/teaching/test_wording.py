import random

import pytest
import spacy

from spacy_lstm_crf.teaching.from_terms import matched_docs, names_like
from spacy_lstm_crf.teaching.swapping import swap_names

NLP = spacy.blank("en")
ILLS = ["gout", "asthma", "anemia"]
SYNDROMES = [f"{a}{b}x syndrome" for a in "bcdfg" for b in "aeiou"]


def marked(text, **terms):
    patterns = [{"label": label, "pattern": term} for label in terms for term in terms[label]]
    (doc,) = matched_docs([text], patterns, NLP)
    return [(ent.text, ent.label_) for ent in doc.ents], [t.text for t in doc if not t.ent_iob]


@pytest.mark.parametrize(
    "text, terms, entities, unknown",
    [
        ("in New York City now", {"X": ["new york", "new york city"]}, ["New York City"], []),
        ("in New York City now", {"X": ["new york", "york city"]}, [], ["New", "York", "City"]),
        ("we saw Jordan", {"X": ["Jordan"], "Y": ["Jordan"]}, [], ["Jordan"]),
        ("Gap and Apple close a gap", {"X": ["Gap", "Apple"]}, ["Gap", "Apple"], []),
        ("he has gout or asthma", {"X": ["Gout", "Asthma"]}, ["gout", "asthma"], []),
        ("gout (GT) or GT", {"X": ["gout"]}, ["gout", "GT", "GT"], []),
        ("a heart rate (HR) of", {"X": ["HR"]}, [], ["HR"]),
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


def test_swapped_names_keep_their_mentions_together_and_the_rest_as_it_was():
    patterns = [{"label": "X", "pattern": term} for term in ("Asthma", "Hay Fever", "Flu, Avian")]
    (doc,) = matched_docs(["ASTHMA: his asthma, then more asthma."], patterns, NLP)
    names = names_like([doc], patterns, NLP)
    swapped = [swap_names(doc, names, 1.0, random.Random(seed)) for seed in range(8)]
    assert {each.text for each in swapped} == {
        doc.text,
        "HAY FEVER: his hay fever, then more hay fever.",
    }
    assert all(len(each.ents) == 3 for each in swapped)
