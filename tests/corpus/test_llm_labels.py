"""Annotation as LLMs write it: strings with no offsets, and tags inside the text."""

import json

import pytest

from spacy_lstm_crf.errors import InputError

from .views import entities, problems, unknown

TEXT = "😀 Anna Lind left Oslo for Oslofjord, and OSLO wept."
ENTITIES = [("Anna Lind", "PER"), ("Oslo", "LOC"), ("OSLO", "LOC")]
BY_LABEL = {"PER": ["Anna Lind"], "LOC": ["Oslo"], "ORG": []}


@pytest.mark.parametrize(
    "written",
    [
        [{"text": "Anna Lind", "label": "PER"}, {"text": "Oslo", "label": "LOC"}],
        [{"entity": "anna  lind", "type": "PER"}, {"name": "Oslo", "entity": "LOC"}],
        [["Anna Lind", "PER"], ["Oslo", "LOC"], ["Oslo", "LOC"]],
        BY_LABEL,
        f"```json\n{json.dumps({'entities': BY_LABEL})}\n```",
    ],
)
def test_strings_with_no_offsets(read, written):
    corpus = read([{"text": TEXT, "entities": written}, {"text": "None.", "entities": {}}])
    assert entities(corpus) == ENTITIES and len(corpus.docs) == 2
    assert not corpus.problems and not unknown(corpus)


def test_a_string_that_is_not_in_the_text_is_reported_and_nothing_trains_as_o(read):
    corpus = read([{"text": "Bo left Oslo", "entities": {"PER": ["Bo"], "LOC": ["Norway"]}}])
    assert entities(corpus) == [("Bo", "PER")] and unknown(corpus) == ["left", "Oslo"]
    assert problems(corpus) == [(1, "unplaced entity")] and "'Norway'" in str(corpus.problems[0])


def test_a_string_inside_a_longer_one_is_a_nested_span(read):
    corpus = read([{"text": "FC Oslo won", "entities": {"ORG": ["FC Oslo"], "LOC": ["Oslo"]}}])
    assert [span.text for span in corpus.docs[0].spans["sc"]] == ["FC Oslo", "Oslo"]
    assert not unknown(corpus)


def test_langextract_aligns_what_has_no_exact_offsets(read):
    def extraction(string, label, start, status):
        interval = None if start is None else {"start_pos": start, "end_pos": start + 4}
        fields = {"char_interval": interval, "alignment_status": status}
        return {"extraction_class": label, "extraction_text": string, **fields}

    extractions = [
        extraction("Anna Lind", "PER", 2, "match_lesser"),
        extraction("Oslo", "LOC", 17, "match_exact"),
        extraction("wept", "ACT", None, None),
    ]
    corpus = read([{"text": TEXT, "extractions": extractions}])
    assert entities(corpus) == [*ENTITIES[:2], ("wept", "ACT")] and not corpus.problems


@pytest.mark.parametrize(
    "marked",
    [
        "<PER>Bo</PER> left <ORG>AT&T</ORG>, 1 < 2.",
        '<p><span class="entity PER">Bo</span> <b>left</b> '
        "<mark data-entity=ORG>AT&amp;T</mark>, 1 &lt; 2.</p>",
        "<ENAMEX TYPE=\"PER\">Bo</ENAMEX> left <entity label='ORG'>AT&T</entity>, 1 < 2.",
        "[Bo](PER) left [AT&T](ORG), 1 < 2.",
    ],
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda marked: f"{marked}\n\nNothing.\n",
        lambda marked: (
            f"<!DOCTYPE html>\n<html><head><title>x</title></head>\n{marked}\nNothing.\n</html>"
        ),
    ],
)
def test_tags_inside_the_text(read, marked, wrap):
    corpus = read(wrap(marked))
    assert [doc.text for doc in corpus.docs] == ["Bo left AT&T, 1 < 2.", "Nothing."]
    assert entities(corpus) == [("Bo", "PER"), ("AT&T", "ORG")] and not corpus.problems


@pytest.mark.parametrize(
    "content",
    [
        [{"text": "<PER>Bo</PER> left"}, {"text": "Nothing."}],
        "id,text\n1,<PER>Bo</PER> left\n2,Nothing.\n",
    ],
)
def test_tags_inside_a_records_text_need_their_format(read, content):
    with pytest.raises(InputError, match="--format markup"):
        read(content)
    corpus = read(content, format="markup")
    assert [doc.text for doc in corpus.docs] == ["Bo left", "Nothing."]
    assert entities(corpus) == [("Bo", "PER")]


@pytest.mark.parametrize("spans", [{}, {"label": []}, {"label": None}])
def test_a_text_among_records_with_spans_is_never_rewritten(read, spans):
    text = "arr[i](x) <code>rm</code> [a](b) &amp;"
    corpus = read([{"text": "Bo left", "label": [[0, 2, "PER"]]}, {"text": text, **spans}])
    assert corpus.docs[1].text == text and entities(corpus) == [("Bo", "PER")]


def test_the_markup_format_drops_no_records_spans(read):
    corpus = read([{"text": "Bo <b>left</b>", "label": [[0, 2, "PER"]]}], format="markup")
    assert corpus.docs[0].text == "Bo <b>left</b>" and entities(corpus) == [("Bo", "PER")]


def test_tags_in_the_field_that_the_flag_names(read):
    records = [{"text": "Bo left", "output": "<PER>Bo</PER> left"}]
    assert entities(read(records, tag_column="output")) == [("Bo", "PER")]


def test_nested_and_unclosed_tags(read):
    corpus = read("<ORG>FC <LOC>Oslo</LOC></ORG> won\n<PER>Bo met <PER>Al</PER>\n")
    assert [span.text for span in corpus.docs[0].spans["sc"]] == ["FC Oslo", "Oslo"]
    assert unknown(corpus) == ["Bo", "met"] and (2, "irregular tags") in problems(corpus)


def test_markup_in_a_token_is_only_a_token(read):
    assert entities(read("<url>x</url> O\nBo B-PER\nran O\n")) == [("Bo", "PER")]
