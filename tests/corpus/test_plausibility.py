"""A misread is refused or reported, with the flag that settles it."""

import pytest
import spacy

from spacy_lstm_crf.errors import InputError

from .views import entities, problems, sentences

WORDS = ["we", "met", "Anna", "in", "the", "old", "port", "of", "Oslo", "today"]
TEXT = " ".join(WORDS)


def columns(words, tags):
    return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags.split(), strict=True))


TAGS = "O O B-PER O O O O O B-LOC O"


@pytest.mark.parametrize(
    "content, cause",
    [
        ([{"text": TEXT, "label": [[i, i + 2, "X"] for i in (4, 8, 24)]}], "3 of 3 spans.*--lang"),
        ([{"text": TEXT, "label": [[i, i + 2, "X"] for i in (94, 98, 99)]}], "--word-column"),
        ([{"text": TEXT, "label": [[0, 2, "we"], [3, 6, "met"], [7, 11, "Anna"]]}], "own words"),
        ([{"text": f"a {i}", "label": [[0, 1, f"Q{i}"]]} for i in range(40)], "only once"),
        ([{"tokens": WORDS, "tags": ["DT", "NN", "VBD", "NN", "IN"] * 2}], "parts of speech"),
        (columns(range(300, 400, 10), TAGS), "no column holds words"),
    ],
)
def test_refusals_and_the_flag_that_lifts_them(read, content, cause):
    with pytest.raises(InputError, match=f"{cause}.*--trust"):
        read(content)
    assert (None, "unlikely data") in problems(read(content, trust=True))


def test_another_name_for_outside(read):
    text = "word\ttag\n" + columns(WORDS, "Z Z PER Z Z Z Z Z LOC Z")
    with pytest.raises(InputError, match="If 'Z' .*--outside"):
        read(text)
    expected = [("Anna", "PER"), ("Oslo", "LOC")]
    assert (
        entities(read(text, outside="Z")) == entities(read(text.replace("Z", "None"))) == expected
    )
    assert entities(read(columns(WORDS, TAGS.replace("O ", "OUT ")[:-1] + "OUT"))) == expected


def test_marks_on_every_token(read):
    chars = [f"{char}{i % 2}" for i, char in enumerate("我们昨天去了北京大学")]
    corpus = read(columns(chars, "O O O O O O B-ORG I-ORG I-ORG I-ORG"), nlp=spacy.blank("zh"))
    assert entities(corpus) == [("北京大学", "ORG")] and not corpus.problems
    assert problems(read(columns([f"_{word}" for word in WORDS], TAGS))) == [
        (None, "unlikely data")
    ]


def test_characters_are_joined_into_words_at_the_edges_of_entities(read):
    tags = "B-LC I-LC O O B-PS I-PS O O O O"
    corpus = read("## id\t서울에 민수가 왔다\n" + columns("서울에 민수가 왔다", tags))
    assert corpus.docs[0].text == "서울에 민수가 왔다"
    assert entities(corpus) == [("서울", "LC"), ("민수", "PS")]


def test_an_endless_sentence_is_cut_at_full_stops_or_reported(read):
    text = columns(["St", ".", "Ives", "won", ".", ")", "So", "?"], "B-X I-X I-X O O O O O")
    assert sentences(read(text)) == [["St", ".", "Ives", "won", ".", ")"], ["So", "?"]]
    assert problems(read(columns(WORDS, TAGS) * 201)) == [(None, "unlikely data")]


def test_a_token_file_for_each_annotator_is_reported(read):
    copies = [
        columns([*WORDS[:-1], f"day{i}"], tags) for i in range(3) for tags in (TAGS, "O " * 10)
    ]
    assert "labelled two ways" in read("\n".join(copies), sentences_per_doc=1).problems[0].cause
