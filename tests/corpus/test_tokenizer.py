"""The tokenizer of new pipelines, and texts that are too long for a language's own."""

import pickle
import re
from pathlib import Path
from unicodedata import normalize

import pytest
import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.corpus import blank_pipeline
from spacy_lstm_crf.corpus.language import create_accents_callback, tokenize
from spacy_lstm_crf.errors import InputError

TEXT = "We met Zoë Marontë. René-Marie left ANDRÉE, JOSÉ. Ask Beyoncé,Adele or Lê Thị."
GLUED = (Path(__file__).parents[1] / "inputs/text/tag-glued.txt").read_text("utf-8")


@pytest.fixture(scope="module")
def english():
    return blank_pipeline("en")


@pytest.mark.parametrize("lang", ["en", "de"])
def test_combining_accents_give_the_tokens_of_composed_ones(lang):
    stock = spacy.blank(lang)
    expected = [token.text for token in stock(TEXT)]
    for nlp in (blank_pipeline(lang), create_accents_callback()(stock)):
        assert [normalize("NFC", token.text) for token in nlp(normalize("NFD", TEXT))] == expected


@pytest.mark.parametrize(
    "tokens",
    [
        "Wendover . [ 3 ] [ 4 ]",
        "U.S. [ 3 ]",
        "Ivo ( CEO )",
        "by : <b> Ivo </b> 's",
        "<td> Inc. </td> <td> Ivo </td>",
        '{ " name " : " Ivo " , " to " : " bo@example.com " , " text " : " Hi \\n Bo " }',
        "{ ' name ' : ' O'Neil ' , ' city ' : ' Oslo ' }",
        "12 | Ivo ; Oslo , 42",
        "name = Ivo & age=4",
        "( http://example.org/Mercury_(planet)/moons?a=1&bc=2 )",
        "1,000",
    ],
)
def test_a_name_is_split_from_the_punctuation_that_it_touches(english, tokens):
    assert [token.text for token in english(tokens.replace(" ", ""))] == tokens.split()


@pytest.mark.parametrize("name", ["Clara Wendover", "Martin Oakhurst"])
def test_a_saved_or_pickled_tokenizer_finds_the_same_boundaries(english, tmp_path, name):
    english.to_disk(tmp_path)
    text = f"\ufeff{GLUED}"
    for nlp in (spacy.load(tmp_path), pickle.loads(pickle.dumps(english))):
        doc = nlp(text)
        assert doc[1].text == "The"
        assert doc.char_span(text.index(name), text.index(name) + len(name))


def test_a_long_text_is_cut_for_a_tokenizer_that_has_a_limit():
    def limited(text):
        if len(text) > 1500 or "!" in text:
            raise ValueError("too long")
        return plain(text)

    nlp = spacy.blank("xx")
    plain, nlp.tokenizer = nlp.tokenizer, limited
    text = "Ivo left Oslo. " * 500
    doc = tokenize(text, nlp)
    assert [token.text for token in doc] == [token.text for token in plain(text)]
    assert not doc.has_annotation("SENT_START")
    assert tokenize("x" * 5000, nlp).text == "x" * 5000
    with pytest.raises(InputError, match="refused"):
        tokenize(text + "!", nlp)


def test_words_have_the_attributes_that_spacy_gives_them(english):
    stock = spacy.blank("en")
    attrs = list(stock.vocab.lex_attr_getters)
    words = ["Ivo", "ÉCOLE", "a", "12", "x²", "Aaaaaab-1", "a.com", "http://x", "\n", "é" * 120]
    ours, theirs = (Doc(nlp.vocab, words).to_array(attrs).tolist() for nlp in (english, stock))
    assert ours == theirs


def test_a_rule_that_is_added_later_may_split_plain_words():
    nlp = blank_pipeline("xx")
    nlp.tokenizer.suffix_search = re.compile("ing$").search
    nlp.tokenizer.infix_finditer = lambda word: re.finditer("(?=[A-Z])", word)
    assert [token.text for token in nlp("walkingIvo going")] == ["walking", "Ivo", "go", "ing"]
