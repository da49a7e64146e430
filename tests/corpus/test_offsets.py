"""JSON and brat: what each tool's records mean, and spans that cannot be kept."""

import json

import pytest

from spacy_lstm_crf.annotation import suggestion_mark
from spacy_lstm_crf.corpus import blank_pipeline, read_corpus
from spacy_lstm_crf.errors import InputError

from .test_shapes import as_csv
from .views import entities, problems, sentences, unknown

TEXT = "Anna Lind saw Oslo"
ANNA, OSLO = [0, 9, "PER"], [14, 18, "LOC"]


def span(start, end, label, **more):
    return {"start": start, "end": end, "label": label, **more}


def rejected(corpus):
    return [(s.text, s.label_) for doc in corpus.docs for s in doc.spans.get("incorrect_spans", [])]


@pytest.mark.parametrize(
    "spans, kind, kept, not_known",
    [
        ([[13, 18, "LOC"]], "whitespace at an edge", ["Oslo"], []),
        ([[0, 7, "PER"], OSLO], "misaligned span", ["Oslo"], ["Anna", "Lind"]),
        ([[5, 9, "X"], ANNA], "overlapping span", ["Anna Lind"], []),
        ([[5, 13, "X"], ANNA], "overlapping span", ["Lind saw"], ["Anna"]),
        ([OSLO, OSLO], "repeated span", ["Oslo"], []),
        ([ANNA, [14, 40, "LOC"]], "out-of-range span", ["Anna Lind"], ["saw", "Oslo"]),
        ([ANNA, [18, 14, "LOC"]], "out-of-range span", ["Anna Lind"], ["saw", "Oslo"]),
        ([ANNA, [-4, 18, "LOC"]], "out-of-range span", ["Anna Lind"], ["saw", "Oslo"]),
        ([[4, 5, "X"]], "empty span", [], []),
        (
            [ANNA, span(10, 13, "X", text="Oslo")],
            "span with other text",
            ["Anna Lind"],
            ["saw", "Oslo"],
        ),
    ],
)
def test_spans_that_cannot_be_kept_as_written(read, spans, kind, kept, not_known):
    records = [{"text": "Nothing", "label": []}, {"text": TEXT, "label": spans}]
    corpus = read(records)
    assert [text for text, _ in entities(corpus)] == kept
    assert unknown(corpus) == not_known
    assert problems(corpus) == [(2, kind)]
    with pytest.raises(InputError, match="line 2: .*--strict"):
        read(records, strict=True)


def test_raw_text_has_no_sentence_starts(read):
    assert not read([[TEXT, {"entities": [ANNA]}]]).docs[0].has_annotation("SENT_START")


def test_prodigy_whole_texts(read):
    task = {"text": TEXT, "spans": [span(*OSLO)], "_view_id": "ner_manual"}
    corpus = read([{**task, "answer": answer} for answer in ("accept", "reject", "ignore")])
    assert entities(corpus) == [("Oslo", "LOC")] and len(corpus.docs) == 1
    assert not unknown(corpus) and not rejected(corpus)
    assert "1 rejected text left out; 1 ignored answer left out" in corpus.detected


def test_prodigy_questions_about_one_text_are_merged(read):
    answers = [(ANNA, "accept"), ([14, 18, "PER"], "reject"), ([10, 13, "LOC"], "ignore")]
    corpus = read(
        [{"text": TEXT, "spans": [span(*s)], "_view_id": "ner", "answer": a} for s, a in answers]
    )
    assert entities(corpus) == [("Anna Lind", "PER")]
    assert rejected(corpus) == [("Oslo", "PER")]
    assert unknown(corpus) == ["saw", "Oslo"]


def test_prodigy_answers_that_disagree(read):
    task = {"text": TEXT, "spans": [span(*OSLO)], "_view_id": "ner"}
    corpus = read([{**task, "answer": "accept"}, {**task, "answer": "reject"}])
    assert not entities(corpus) and not rejected(corpus)
    assert problems(corpus) == [(1, "rival annotations")]


def test_a_prodigy_span_with_its_own_answer(read):
    spans = [span(*ANNA), span(*OSLO, answer="reject")]
    corpus = read([{"text": TEXT, "spans": spans, "answer": "accept"}])
    assert entities(corpus) == [("Anna Lind", "PER")] and rejected(corpus) == [("Oslo", "LOC")]


def test_label_studio_takes_only_finished_annotations(read):
    def annotation(start, end, label, **more):
        value = {"start": start, "end": end, "labels": [label]}
        return {"result": [{"type": "labels", "value": value}, {"type": "relation"}], **more}

    tasks = [
        {"annotations": [annotation(*ANNA), annotation(*OSLO, was_cancelled=True)]},
        {"annotations": [], "predictions": [annotation(*ANNA)]},
        {"annotations": [annotation(*OSLO, ground_truth=True), annotation(*ANNA)]},
        {"annotations": [annotation(*OSLO), annotation(*ANNA)]},
    ]
    lines = ",\n".join(json.dumps({"data": {"text": TEXT, "url": "x"}, **task}) for task in tasks)
    corpus = read(f"[\n{lines}\n]")
    assert [text for text, _ in entities(corpus)] == ["Anna Lind", "Oslo", "Anna Lind", "Oslo"]
    assert problems(corpus) == [(4, "rival annotations")]
    assert "1 skipped or unannotated task left out" in corpus.detected


def test_token_records(read):
    records = [
        {"tokens": ["Bo", "ran", "\n", "off"], "pos_tags": [9] * 4, "ner_tags": [1, 0, 0, -100]}
    ]
    with pytest.raises(InputError, match="line 1: .*--labels"):
        read(records)
    corpus = read(records, labels=["O", "B-PER"])
    assert sentences(corpus) == [["Bo", "ran", "\n", "off"]]
    assert entities(corpus) == [("Bo", "PER")] and unknown(corpus) == ["off"]


def test_fields_by_name(read):
    corpus = read([{"body": TEXT, "gold": [OSLO]}], word_column="body", tag_column="gold")
    assert entities(corpus) == [("Oslo", "LOC")]


def test_a_field_of_spans_under_another_name_is_not_taken_for_none(read):
    with pytest.raises(InputError, match="no record has spans.*--tag-column"):
        read([{"text": TEXT, "gold": [OSLO]}])


def test_offsets_that_fit_both_ways_need_the_flag(read):
    records = [{"text": "😀😀 a b c", "label": [[5, 6, "X"]]}]
    with pytest.raises(InputError, match="line 1: .*--offsets"):
        read(records)
    assert entities(read(records, offsets="utf-16")) == [("a", "X")]
    assert entities(read(records, offsets="code-points")) == [("b", "X")]
    assert entities(read([{"text": "😀😀 a b c", "spans": [span(5, 6, "X", text="a")]}])) == [
        ("a", "X")
    ]


def test_half_an_emoji(read):
    corpus = read([{"text": "\ud83d Oslo", "label": [[2, 6, "LOC"]]}])
    assert entities(corpus) == [("Oslo", "LOC")] and problems(corpus) == [(1, "broken character")]


@pytest.mark.parametrize(
    "line, message",
    [
        ('{"text": "a", "label": [', "not valid JSON"),
        ('{"text": "a", "label": []', "not valid JSON"),
        ('{"text": "a', "not valid JSON"),
        ("{'text': 'a'}", "not valid JSON"),
        ('{"label": []}', "no text"),
        ('{"text": "a", "label": [[0, "X"]]}', "not a span"),
        ('{"text": "a", "label": ["sport"]}', "should be a list of spans"),
        ('{"tokens": ["a"], "ner_tags": []}', "1 token but 0 tags"),
        ('{"text": "a", "spans": [], "answer": "yes"}', "not accept, reject or ignore"),
        ('{"tokens": ' + "[" * 600 + "]" * 600 + "}", "nested too deeply"),
        ('{"text": "' + "!" * 3000 + '", "label": []}', "2,000 symbols"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_record_is_named(read, line, message):
    good = json.dumps({"text": TEXT, "label": [OSLO]})
    with pytest.raises(InputError, match=f"data, line 2: .*{message}"):
        read(f"{good}\n{line}\n{good}\n{good}\n")


@pytest.fixture
def brat(tmp_path, english):
    def brat(text, standoff):
        (tmp_path / "a.txt").write_bytes(text.encode())
        (tmp_path / "a.ann").write_bytes(standoff.encode())
        return read_corpus(tmp_path, english)

    return brat


def test_brat_fragments(brat):
    corpus = brat(
        "breast and lung cancer in New\nYork",
        "T1\tDIS 0 6;16 22\tbreast cancer\nR1\tIn Arg1:T1 Arg2:T2\n#1\tNote T1\tx\n"
        "T2\tLOC 26 29;30 34\tNew York\n",
    )
    assert entities(corpus) == [("New\nYork", "LOC")]
    assert unknown(corpus) == ["breast", "cancer"]
    assert problems(corpus) == [(1, "discontinuous span")]
    assert corpus.problems[0].path.name == "a.ann"


@pytest.mark.parametrize("text", ["a\nb\nOslo", "a\r\nb\r\nOslo", "\ufeffa\r\nb\r\nOslo"])
@pytest.mark.parametrize("start", [4, 5, 6, 7])
def test_brat_text_saved_again_with_other_line_ends(brat, text, start):
    corpus = brat(text, f"T1\tLOC {start} {start + 4}\tOslo\r\n")
    assert entities(corpus) == [("Oslo", "LOC")] and not corpus.problems


def test_brat_pairs(brat, tmp_path, english):
    (tmp_path / "b.txt").write_text("Not annotated yet")
    assert problems(brat("Oslo", "T1\tLOC 0 4\tOslo")) == [(None, "unannotated text")]
    assert entities(read_corpus(tmp_path / "a.txt", english)) == [("Oslo", "LOC")]
    with pytest.raises(InputError, match="a.ann, line 2: .*not a brat annotation"):
        brat("Oslo", "\nT1\tLOC 0\tOslo")
    (tmp_path / "a.txt").unlink()
    with pytest.raises(InputError, match="a.ann: brat needs a .txt"):
        read_corpus(tmp_path, english)


def test_one_emoji_before_a_quoted_span(read):
    corpus = read([{"text": "😀 Oslo", "spans": [span(3, 7, "LOC", text="Oslo")]}])
    assert entities(corpus) == [("Oslo", "LOC")] and not corpus.problems


def test_a_span_with_no_label_is_unknown(read):
    corpus = read([{"text": TEXT, "label": [{"start": 14, "end": 18, "labels": []}]}])
    assert unknown(corpus) == ["Oslo"] and problems(corpus) == [(1, "missing tag")]


@pytest.mark.parametrize(
    "fields",
    [{"tags": ["NNP", "VBD"], "labels": ["PER", "O"]}, {"tags": ["PER", "O"], "labels": ["sport"]}],
)
def test_entity_tags_beside_other_lists(read, fields):
    assert entities(read([{"tokens": ["Bo", "ran"], **fields}])) == [("Bo", "PER")]


def studio_row(number, **fields):
    spans = [{"start": 14, "end": 18, "labels": ["LOC"]}]
    return {"id": number, "annotation_id": number, "text": TEXT, "label": spans, **fields}


@pytest.mark.parametrize("container", [list, as_csv])
def test_label_studios_flat_exports_leave_out_unreviewed_predictions(read, container):
    rows = [studio_row(i, created_at="May", lead_time=time) for i, time in [(1, 2.5), (2, None)]]
    content = (
        container(rows) if container is list else as_csv(rows, lambda v: json.dumps(v) * bool(v))
    )
    assert len(read(content).docs) == 1 and len(read(content, trust=True).docs) == 2
    assert [kind for _, kind in problems(read(content))] == ["unreviewed suggestion"]


def test_label_studios_taxonomy_spans(read):
    value = {"start": 14, "end": 18, "text": "Oslo", "taxonomy": [["Place", "City"]]}
    results = [{"type": "taxonomy", "value": value}, {"value": {"taxonomy": [["News"]]}}]
    full = {"data": {"text": TEXT}, "annotations": [{"result": results}]}
    flat = {"text": TEXT, "annotation_id": 1, "kinds": [value]}
    assert entities(read([full])) == entities(read([flat])) == [("Oslo", "City")]


@pytest.mark.parametrize("answer", ["yes", "reject", None])
def test_a_users_own_answer_column_is_not_prodigys(read, answer):
    for record in (studio_row(1), {"text": TEXT, "label": [OSLO], "Comments": []}):
        assert entities(read([record | {"answer": answer}])) == [("Oslo", "LOC")]


def test_a_nested_suggestion_that_doccano_flattened_is_still_unreviewed(read):
    suggested = [tuple(ANNA), (0, 4, "NAME"), tuple(OSLO)]
    task = {"text": TEXT, "suggestion": suggestion_mark(suggested)}
    reviewed = {"text": "Bo", "label": [[0, 2, "PER"]]}
    for spans, n_docs in [(suggested, 1), ([ANNA, OSLO], 1), ([ANNA], 2)]:
        assert len(read([reviewed, task | {"label": spans}]).docs) == n_docs


def test_a_few_bad_spans_do_not_change_how_a_files_offsets_are_read(read):
    spans = [[0, 4, "PER"], [14, 17, "LOC"], [5, 9, "PER"]]  # Only the second fits if inclusive.
    corpus = read([{"text": TEXT, "label": spans}])
    assert entities(corpus) == [("Anna", "PER"), ("Lind", "PER")] and unknown(corpus) == ["Oslo"]


def test_a_text_too_long_for_the_japanese_tokenizer(read):
    pytest.importorskip("sudachipy")
    sentence = "山田さんは東京へ行きました。"
    text = sentence * 1300
    corpus = read(
        [{"text": text, "label": [[len(text) - 9, len(text) - 7, "LOC"]]}], blank_pipeline("ja")
    )
    assert corpus.docs[0].text == text and entities(corpus) == [("東京", "LOC")]
