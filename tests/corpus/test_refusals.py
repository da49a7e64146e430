"""A file that would be misread is refused, with the flag or the shape that settles it."""

import pytest

from spacy_lstm_crf.errors import InputError

from .views import entities, problems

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
        ([{"tokens": WORDS, "tags": ["DT", "NN", "VBD", "NN", "IN"] * 2}], "parts of speech"),
        (columns([f"en:{word}" for word in WORDS], TAGS), "a language's code"),
        (columns("abcdefghij", TAGS), "a single letter"),
        ([{"tokens": [f"{char}0" for char in "我们昨天去了北京大学"], "tags": TAGS}], "a number"),
    ],
)
def test_refusals_and_the_flag_that_lifts_them(read, content, cause):
    with pytest.raises(InputError, match=f"{cause}.*--trust"):
        read(content)
    assert read(content, trust=True).docs


@pytest.mark.parametrize(
    "content, cause",
    [
        (columns(range(300, 400, 10), TAGS), "no column holds words"),
        (columns([f"{char}0" for char in "我们昨天去了北京大学"], TAGS), "no column holds words"),
        ([{"sentence_id": 1, "word": word, "tag": "O"} for word in WORDS], "one token"),
        ([{"text": word, "label": "O"} for word in WORDS], "one token"),
        (f"```\n{columns(WORDS, TAGS)}```\n", "Markdown"),
        ('```json\n{"text": "Bo", "label": []}\n```\n', "Markdown"),
        ([{"doc_key": "a", "sentences": [WORDS], "ner": [[[2, 3, "X"]]]}], "no text or tokens"),
        ([{"text": "Bo", "spans": {"start": [0], "end": [2], "label": ["X"]}}], "not a span"),
        ("[[('Bo', 'B-PER'), ('ran', 'O')]]", "not a record"),
    ],
    ids=range(9),
)
def test_other_shapes_are_refused_with_the_shape_that_is_read(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_another_name_for_outside(read):
    text = "word\ttag\n" + columns(WORDS, "Z Z PER Z Z Z Z Z LOC Z")
    prefixed = columns(WORDS, "Z Z B-PER Z Z Z Z Z B-LOC Z")
    for content in (text, prefixed):
        with pytest.raises(InputError, match="'Z' .*--outside"):
            read(content)
        assert entities(read(content, outside="Z")) == [("Anna", "PER"), ("Oslo", "LOC")]


def test_labels_that_occur_once_are_reported(read):
    records = [{"text": f"a {i}", "label": [[0, 1, f"Q{i}"]]} for i in range(40)]
    assert problems(read(records)) == [(None, "unlikely data")]
