"""The tokenizer that makes no Docs gives exactly spaCy's tokens."""

import gzip
import re
from functools import cache
from itertools import islice

import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from spacy.attrs import IDX, IS_SPACE, LENGTH, ORTH
from spacy.tokenizer import Tokenizer

from spacy_lstm_crf.bulk import chunk_table
from spacy_lstm_crf.bulk.chunk_table import ChunkTable
from spacy_lstm_crf.bulk.splitting import has_plain_rules
from spacy_lstm_crf.corpus import blank_pipeline
from spacy_lstm_crf.corpus.regex_analysis import needed_symbols, skip_words
from spacy_lstm_crf.normalization import compose

from ..corpus.test_public_corpora import CORPORA

ATTRS = [ORTH, IDX, LENGTH, IS_SPACE]
PIECES = [
    *".,:;!?()[]'\"-/$%+*^=<>_@#&…“”’—°£€ \n\t\xa0\u3000\0é漢😀",
    *[
        "a",
        "A",
        "x",
        "D",
        "O",
        "8",
        "10",
        "km",
        "US",
        "Ivo",
        "word",
        "ing",
        "'s",
        "n't",
        "..",
        "...",
        "--",
        "''",
        "http://",
        "www.",
        ".com",
        "a@b",
        "</b>",
        "\\n",
    ],
    *["  ", " \n", "\n\n", " ", " ", " "],
]


def unusual_rules():
    nlp = spacy.blank("en")
    return Tokenizer(
        nlp.vocab,
        rules={"a-A": [{"orth": "a-"}, {"orth": "A"}], "..": [{"ORTH": "."}, {"ORTH": "."}]},
        prefix_search=re.compile(r"^US|^[(\[]+|^\d").search,
        suffix_search=re.compile(r"ing$|\.{2,3}$|[,)]+$|(?<=a)x$").search,
        infix_finditer=re.compile(r"-|(?<=[a-z])(?=[A-Z])|\s").finditer,
        token_match=re.compile(r"(?i)#[a-z]+$").match,
        faster_heuristics=False,
    )


@cache
def table_for(name):
    tokenizer = unusual_rules() if name == "unusual" else blank_pipeline(name).tokenizer
    return tokenizer, ChunkTable(tokenizer)


def assert_same_tokens(tokenizer, table, texts):
    texts = [compose(text).text for text in texts]
    texts = [text for text in texts if not table.splitter.has_spanning_case(text)]
    for text, tokens in zip(texts, table.tokenize(texts), strict=True):
        doc = tokenizer(text)
        words = [tokens.vocab.strings[orth] for (orth,) in tokens.to_array([ORTH]).tolist()]
        assert words == [token.text for token in doc], text
        assert tokens.to_array(ATTRS).tolist() == doc.to_array(ATTRS).tolist(), text


@pytest.mark.parametrize("name", ["en", "es", "de", "unusual"])
@settings(max_examples=60)
@given(random=st.randoms(use_true_random=True))
def test_random_texts_get_spacys_tokens(name, random):
    tokenizer, table = table_for(name)
    special_cases = random.choices(sorted(tokenizer.rules), k=15)
    pieces = random.choices(PIECES, k=20) + special_cases + [" "] * 5
    texts = ["".join(random.choices(pieces, k=random.randrange(12))) for _ in range(30)]
    assert_same_tokens(tokenizer, table, texts)


@pytest.mark.parametrize("name", ["en", "es"])
def test_every_special_case_alone_and_among_affixes(name):
    tokenizer, table = table_for(name)
    frames = "{}", "({}),", "a-{} )"
    assert_same_tokens(tokenizer, table, [f.format(c) for c in tokenizer.rules for f in frames])


@pytest.mark.slow
@pytest.mark.skipif(not CORPORA.is_dir(), reason=f"there is no {CORPORA}")
@pytest.mark.parametrize("name", ["news-en", "pubmed"])
def test_real_texts_get_spacys_tokens(name):
    with gzip.open(CORPORA / "unlabelled" / f"{name}.txt.gz", "rt", encoding="utf-8") as file:
        assert_same_tokens(*table_for("en"), list(islice(file, 1500)))


def test_a_chunks_tokens_may_depend_on_the_next_chunk_but_not_on_the_next_text():
    tokenizer, table = table_for("en")
    assert [len(tokenizer(text)) for text in ("good:)", "good:) )")] == [2, 4]
    assert_same_tokens(tokenizer, table, ["good:) )", "good:)", ")", "good:) ) good:)"])


@pytest.mark.parametrize("texts", [[], [""], ["", " ", ""]])
def test_a_batch_may_have_no_words(texts):
    tokenizer = table_for("unusual")[0]
    assert_same_tokens(tokenizer, ChunkTable(tokenizer), texts)


def test_a_special_case_with_a_space_in_it_is_noticed():
    splitter = table_for("es")[1].splitter
    assert splitter.has_spanning_case("los EE. UU., hoy")
    assert not splitter.has_spanning_case("los EE.UU., hoy")


@pytest.mark.parametrize("limit", ["MAX_TOKENS", "MAX_CHARS"])
def test_a_full_table_starts_afresh(monkeypatch, limit):
    monkeypatch.setattr(chunk_table, limit, 50)
    tokenizer = table_for("unusual")[0]
    table = ChunkTable(tokenizer)
    for batch in range(20):
        assert_same_tokens(tokenizer, table, [f"w{batch}x{n}, same" for n in range(20)])
    assert len(table.tokenize(["same"])[0].vocab.strings) < 100


def test_rules_that_are_not_regular_expressions_are_not_copied():
    tokenizer = unusual_rules()
    assert has_plain_rules(tokenizer)
    tokenizer.token_match = str.isupper
    assert not has_plain_rules(tokenizer)
    tokenizer.token_match, tokenizer.suffix_search = None, re.compile("a$").match
    assert not has_plain_rules(tokenizer)


ATOMS = st.sampled_from([*"abB1-,", r"\.", "[a-c.]", "[^a]", r"\d", ".", "[-,]", "^", "$", r"\b"])
PATTERNS = st.recursive(
    ATOMS,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{}{}",
                "{}|{}",
                "({})+",
                "(?:{})?",
                "(?:{}){{2}}",
                "(?={})",
                "(?<=[a-c]){}",
                "(?<=[1-]){}",
                "(?!{})",
                "(?i:{})",
                "{}$",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(PATTERNS, st.lists(st.text("abB1.,-", max_size=6), min_size=10, max_size=10))
@example(r"\.\.+", ["a..."] * 10)
def test_there_is_no_match_without_a_needed_symbol(pattern, texts):
    search = re.compile(pattern).search
    symbols = needed_symbols(search)
    assert symbols is None or not any(search(text) and symbols.isdisjoint(text) for text in texts)


@settings(max_examples=300)
@given(PATTERNS, st.lists(st.text("abB1.,-", max_size=6), min_size=10, max_size=10))
@example(r"(?<=a)(?=B)|-", ["aB"] * 10)
def test_skipping_the_insides_of_words_loses_no_match(pattern, texts):
    faster = skip_words(pattern)
    for text in texts:
        spans = [[match.span() for match in re.finditer(each, text)] for each in (pattern, faster)]
        assert spans[0] == spans[1]


def test_english_rules_skip_the_insides_of_words_but_rules_that_need_them_do_not():
    tokenizer = spacy.blank("en").tokenizer
    for method in (tokenizer.suffix_search, tokenizer.infix_finditer):
        faster = skip_words(method.__self__.pattern)
        assert method.__self__.pattern != faster == skip_words(faster)
    for pattern in ("ing$", "(?i)-", "(?<=[0-9])km$|s$"):
        assert skip_words(pattern) == pattern


def test_english_rules_are_not_tried_on_a_plain_word():
    tokenizer = table_for("en")[0]
    for search in (tokenizer.prefix_search, tokenizer.suffix_search, tokenizer.infix_finditer):
        assert "," in needed_symbols(search)
    assert needed_symbols(tokenizer.url_match) == {"."}
