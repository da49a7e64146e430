import pickle

import pytest
import spacy
import srsly
from hypothesis import given
from hypothesis import strategies as st
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.models.term_features import TermFeatures
from spacy_lstm_crf.models.term_list import TermList

from .. import toy

NLP = spacy.blank("en")
WORDS = st.sampled_from(["ab", "Ab", "abc", "b", "zé", "7", "-"])


def listing(**terms):
    patterns = [{"label": label, "pattern": term} for label in terms for term in terms[label]]
    return TermList().extended(patterns, NLP.vocab)


def matched(terms, text):
    doc = NLP(text) if isinstance(text, str) else Doc(NLP.vocab, words=text)
    found = terms.find([doc])
    return [doc[start:end].text for start, end in zip(found.starts, found.ends, strict=True)]


@given(
    st.lists(st.tuples(st.sampled_from("XY"), st.lists(WORDS, min_size=1, max_size=3))),
    st.lists(st.lists(WORDS, max_size=12), max_size=3),
)
def test_matches_are_those_of_spacys_phrase_matcher(terms, texts):
    patterns = [{"label": label, "pattern": " ".join(words).lower()} for label, words in terms]
    ours, reference = (
        TermList().extended(patterns, NLP.vocab),
        PhraseMatcher(NLP.vocab, attr="LOWER"),
    )
    for label, words in terms:
        reference.add(label, [Doc(NLP.vocab, words=words)])
    docs, expected, offset = [Doc(NLP.vocab, words=words) for words in texts], [], 0
    for doc in docs:
        spans = reference(doc, as_spans=True)
        expected += [(offset + span.start, offset + span.end, span.label_) for span in spans]
        offset += len(doc)
    found = ours.find(docs)
    labels = [ours.labels[label] for label in found.labels]
    assert sorted(zip(found.starts, found.ends, labels, strict=True)) == sorted(expected)


@pytest.mark.parametrize(
    "terms, text, expected",
    [
        (["AS", "Asthma"], "as AS As asthma ASTHMA", ["AS", "asthma", "ASTHMA"]),
        (["was", "flu"], "It was flu, or WAS.", ["flu", "WAS"]),
        (["APPLE", "IBM", "MICROSOFT"], "Apple, ibm, Microsoft", ["Apple", "Microsoft"]),
        (["Crohn's disease"], "Crohn’s\n disease", ["Crohn’s\n disease"]),
        (["Crohn's"], ["Crohn", "'", "s", " ", "x"], ["Crohn ' s"]),
        (["therapist", "cat"], "the rapist cats", []),
        (["Besançon"], "Besanc\u0327on", ["Besanc\u0327on"]),
        (["東京都"], ["東京", "都", "に"], ["東京 都"]),
        ([[{"TEXT": {"REGEX": "^v"}}, {"LIKE_NUM": True}]], "in v 2 or v x", ["v 2"]),
        ([[{"LOWER": "new"}, {"LOWER": "york"}]], "NEW York", ["NEW York"]),
        ([[{"LOWER": "may"}]], "We may go in May", ["may", "May"]),
        ([[{"TEXT": {"FUZZY1": {"IN": ["Oslo"]}}}]], "From Osla to Rome", ["Osla"]),
        ([[{"TEXT": {"REGEX": {"IN": ["^Os"]}}}]], "From Osla to Rome", ["Osla"]),
        (["hepatitis B", "AT&T"], "AT&T. It is hepatitis B.", ["AT&T.", "hepatitis B."]),
        (["St. Ives Inc", "IBM"], "St. Ives Inc. left IBM.", ["St. Ives Inc.", "IBM"]),
    ],
)
def test_case_spelling_and_tokens(terms, text, expected):
    terms = listing(X=terms)
    assert matched(terms, text) == matched(pickle.loads(pickle.dumps(terms)), text) == expected


@pytest.mark.parametrize(
    "term, cause",
    [("x" * 1001, "1,000 characters"), (7, "no term"), ([{"POS": "NOUN"}], "tokens' text")],
)
def test_a_bad_term_is_named(term, cause):
    with pytest.raises(InputError, match=cause):
        listing(X=[term])


def test_a_list_that_an_earlier_release_saved_matches_as_it_did():
    features = TermFeatures(dropout=0.0)
    features.terms = listing(X=["Pier B"])
    saved = features.to_bytes()
    assert matched(features.from_bytes(saved).terms, "At Pier B.") == ["Pier B."]
    older = srsly.msgpack_dumps(srsly.msgpack_loads(saved)[:4])
    assert matched(features.from_bytes(older).terms, "At Pier B.") == []


def test_features_mark_each_labels_longest_match_and_training_hides_whole_terms():
    features = TermFeatures(dropout=0.5)
    features.terms = listing(X=["new york city", "york"], Y=["york"])
    doc = NLP("new york city or york")
    assert [row.nonzero()[0].tolist() for row in features.of_docs([doc])] == [
        [0], [1, 9], [2], [], [3, 9]
    ]  # fmt: skip
    plain, features.boost = features.of_docs([doc]), 2.0
    assert (features.of_docs([doc]) == 2 * plain).all()
    assert features.of_docs([doc] * 2, is_train=True).max() <= plain.max()
    shown = [features.of_docs([doc], is_train=True)[:3, :3].any(axis=1) for _ in range(40)]
    assert {tuple(each) for each in shown} == {(True,) * 3, (False,) * 3}


@pytest.mark.parametrize("factory", ["lstm_crf_ner", "lstm_crf_spans"])
def test_the_list_is_learned_saved_and_extended(factory, tmp_path):
    """Nothing but the list tells these words apart, so only it can give the right answer."""
    words = [f"w{number:03}" for number in range(40)]  # Digits are all read as 0.
    data = [(f"see {word} now", [(4, 8, "X")] * (word < "w020")) for word in words]
    is_flat, nlp = factory == "lstm_crf_ner", spacy.blank("en")
    head = {"use_terms": True, "term_dropout": 0.0}
    head |= {} if is_flat else {"@architectures": "spacy_lstm_crf.SpanCRFTagger.v1"}
    pipe = nlp.add_pipe(factory, config=toy.config(head=head))
    with pytest.raises(InputError, match="needs some `terms`"):
        nlp.initialize(lambda: toy.examples(nlp, data))
    pipe.add_terms("LISTED", words[:20])
    examples = (toy.examples if is_flat else toy.nested_examples)(nlp, data)
    optimizer = nlp.initialize(lambda: examples, sgd=toy.Adam(0.02))
    for _ in range(20):
        nlp.update(examples, sgd=optimizer)

    def found(nlp):
        docs = nlp.pipe(f"see {word} now" for word in ("w003", "w033", "w777"))
        return [span.text for doc in docs for span in (doc.ents if is_flat else doc.spans["sc"])]

    assert found(nlp) == found(toy.copy(nlp)) == ["w003"]
    pipe.add_terms("LISTED", ["w777"])
    nlp.to_disk(tmp_path)
    assert found(spacy.load(tmp_path)) == found(pickle.loads(pickle.dumps(nlp))) == ["w003", "w777"]
    with pytest.raises(InputError, match="not of 'OTHER'"):
        pipe.add_terms("OTHER", ["w1"])


def test_a_pipeline_with_no_list_says_so(trained):
    with pytest.raises(InputError, match="uses no term list"):
        trained.get_pipe("lstm_crf_ner").add_terms("X", ["flu"])
