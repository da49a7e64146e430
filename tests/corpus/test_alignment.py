import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.corpus.alignment import align_mentions


def placed(text, *mentions):
    return [(text[start:end], label) for start, end, label in align_mentions(text, mentions).spans]


@pytest.mark.parametrize(
    ("text", "string", "expected"),
    [
        ("Ann met Ann's aunt, Annette.", "Ann", ["Ann", "Ann"]),
        ("Aspirin, or aspirin?", "aspirin", ["Aspirin", "aspirin"]),
        ("Tell us about the US.", "US", ["US"]),
        ("I flew to new york.", "New York", ["new york"]),
        ("In New\n York and New\u00a0York.", "New York", ["New\n York", "New\u00a0York"]),
        ("Take 5mg daily.", "5 mg", ["5mg"]),
        ("The U.S. said so.", "U. S.", ["U.S."]),
        ("O’Neil left.", "O'Neil", ["O’Neil"]),
        ("Jose\u0301. Jose.", "Jos\u00e9", ["Jose\u0301"]),
        ("Straße 1", "STRASSE", ["Straße"]),
        ("Ber\u00adlin", "Berlin", ["Ber\u00adlin"]),
        ("A German-based firm", "German", ["German"]),
        ("Germany", "German", []),
        ("Don't pay 3.5", "Don", []),
        ("Don't pay 3.5", "3", []),
        ("C++ (and C)", "C++", ["C++"]),
        ("我在北京大学读书", "北京大学", ["北京大学"]),
        ("昨日IBMに行った", "IBM", ["IBM"]),
        ("서울에서 만나요", "서울", ["서울"]),
        ("ฉันอยู่กรุงเทพมาก", "กรุงเทพ", ["กรุงเทพ"]),
        ("भारतीय और भारत", "भारत", ["भारत"]),
        ("Some text", " ", []),
    ],
)
def test_where_a_string_is_placed(text, string, expected):
    assert placed(text, (string, "X")) == [(found, "X") for found in expected]
    assert align_mentions(text, [(string, "X")]).unplaced == ([] if expected else [(string, "X")])


def test_longer_strings_are_placed_first():
    mentions = [("New York", "LOC"), ("New York Times", "ORG"), ("Times", "MISC")]
    alignment = align_mentions("The New York Times left New York.", mentions)
    assert alignment.spans == [(4, 18, "ORG"), (24, 32, "LOC")]
    assert alignment.unplaced == [("Times", "MISC")]


def test_one_string_under_two_labels():
    mentions = [("Jordan", "PER"), ("Jordan", "LOC")]
    assert placed("Jordan flew to Jordan.", *mentions) == mentions
    assert align_mentions("Jordan won.", mentions).unplaced == [("Jordan", "LOC")]


def test_spellings_that_differ_in_case_keep_their_own_labels():
    found = placed("An apple from Apple.", ("Apple", "ORG"), ("apple", "FOOD"))
    assert found == [("apple", "FOOD"), ("Apple", "ORG")]


WORDS = st.lists(st.sampled_from(["a", "A", "ab", "b", ".", " ", "\n", "京"]), max_size=12)


@given(WORDS.map("".join), st.lists(st.tuples(WORDS.map("".join), st.sampled_from("XY"))))
def test_spans_are_sorted_apart_and_spell_a_mention(text, mentions):
    def bare(string):
        return "".join(string.lower().split())

    spans = align_mentions(text, mentions).spans
    edges = [edge for span in spans for edge in span[:2]]
    assert edges == sorted(edges)
    known = {(bare(string), label) for string, label in mentions}
    assert {(bare(text[start:end]), label) for start, end, label in spans} <= known
