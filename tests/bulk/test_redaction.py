import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.bulk.parts import write_part
from spacy_lstm_crf.bulk.redaction import Style, redact_row
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.sources.inputs import InputOptions, find_sources, read_chunks

from .. import toy


def row_of(text, *spans, field="ents"):
    ents = [
        {"start": start, "end": end, "label": label, "text": text[start:end], "prob": 0.9}
        for start, end, label in spans
    ]
    return {"ents": []} | {field: ents}


@pytest.mark.parametrize(
    "style, expected",
    [
        ("label", "[PER] met [PER] in [LOC], and [PER] left."),
        ("mask", "*** met ********** in *****, and *** left."),
        ("pseudonym", "[PER_1] met [PER_2] in [LOC_1], and [PER_1] left."),
    ],
)
def test_styles(rules, style, expected):
    [row] = BatchTagger(rules, redact=style)(["Ada met Zoë Müller in Paris, and Ada left."])
    assert row["text"] == expected
    assert [ent["label"] for ent in row["ents"]] == ["PER", "PER", "LOC", "PER"]
    assert all(expected[ent["start"] : ent["end"]] == ent["text"] for ent in row["ents"])


def test_a_decomposed_name_is_removed_whole_and_shares_its_pseudonym(rules):
    [row] = BatchTagger(rules)(["Zoe\u0308 Mu\u0308ller, Zoë Müller"], redact="pseudonym")
    assert row["text"] == "[PER_1], [PER_1]"


@pytest.mark.parametrize(
    "text, end, expected",
    [
        ("Ada, Adam, Ada's cat, ada@x, _Ada_", 3, "[X], Adam, [X]'s cat, ada@x, _[X]_"),
        ("Ada Li, Ada Lim, Ada Li", 6, "[X], Ada Lim, [X]"),
        ("山田さんと山田さん", 2, "[X]さんと[X]さん"),
        ("A cat. A dog.", 1, "[X] cat. A dog."),
    ],
)
def test_a_mention_that_the_model_missed_is_removed_too(text, end, expected):
    assert redact_row(text, row_of(text, (0, end, "X")), Style.label)["text"] == expected


@given(st.text("ab c", min_size=1, max_size=20), st.data())
def test_overlapping_spans_leave_no_character_in_the_clear(text, data):
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = [(*pair, "X") for pair in data.draw(st.lists(offsets, max_size=4))]
    row = redact_row(text, row_of(text, *spans, field="unsure_ents"), Style.mask)
    assert len(row["text"]) == len(text)
    assert all(set(row["text"][start:end]) == {"*"} for start, end, _ in spans)
    assert all(new in (old, "*") for old, new in zip(text, row["text"], strict=True))


def test_min_prob_never_leaves_more_in_the_clear(unsure, tmp_path):
    unsure.to_disk(tmp_path)
    tagger = BatchTagger(tmp_path)

    def masked(**options):
        rows = tagger(toy.TEXTS, redact="mask", **options)
        return {i for i, char in enumerate("".join(row["text"] for row in rows)) if char == "*"}

    assert masked(min_prob=1) == masked(min_prob=0) == masked() < masked(min_prob=1e-6)
    rows = tagger(toy.TEXTS, redact="label", min_prob=1)
    assert rows[0]["unsure_ents"] and "Okafor" not in json.dumps(rows)


def test_a_token_outside_the_best_path_is_removed_if_it_may_be_a_name(unsure, tmp_path):
    nlp = toy.copy(unsure)
    nlp.to_disk(tmp_path)
    words = " ".join(toy.TEXTS).split()
    texts = [" ".join(words[i::step]) for step in (1, 2, 3) for i in range(step)] + words
    n_added = 0
    for doc, row in zip(nlp.pipe(texts), BatchTagger(tmp_path, redact="mask")(texts), strict=True):
        marginals = nlp.get_pipe("lstm_crf_ner").decoders([doc])[0].label_marginals()
        for token in doc:
            if token.ent_type or marginals[token.i].max() >= 0.1:
                assert row["text"][token.idx : token.idx + len(token)] == "*" * len(token)
                n_added += not token.ent_type
    assert n_added


@pytest.mark.parametrize("n_process", ["1", "2"])
def test_no_row_holds_the_original(tag, witness, n_process):
    rows = [
        {"id": 1, "Text": "Ada left.", "ents": [{"text": "Ada"}], "unsure_ents": ["Ada"]},
        {"id": 2, "text": ["Ada"]},
        {"id": 3, "text": "RAISE Ada"},
        {"id": 4, "text": "Ada \ud800"},
        {"id": 5, "data": {"text": "Ada stays."}},
        {"id": 6, "body": "Ada", "Ada": 1},
    ]
    lines = [*map(json.dumps, rows), '{"text": "Ada', '["Ada"]', '{"text": "Ada", "text": "x"}']
    Path("in.jsonl").write_bytes("\n".join(lines).encode() + b'\n{"text": "Ada \xff"}')
    flags = "--redact", "label", "--encoding", "utf-8", "--n-process", n_process
    run = tag("in.jsonl", "-", *flags, model=witness)
    assert "Ada" not in run.raw + run.said and "on cue" not in run.raw
    assert run.code == 1 and "other fields are copied as they are" in run.said
    assert [row.get("id") for row in run.rows] == [1, 2, 3, 4, 5, *[None] * 5]
    assert run.rows[0]["Text"] == "[PER] left." and run.rows[4]["data"] == {"text": "[PER] stays."}
    assert all(row["text"] is None and row["error"] for row in run.rows[1:4])
    assert "no field 'text'" in run.rows[5]["error"] and "not valid JSON" in run.rows[6]["error"]


def test_a_csv_record_that_cannot_be_read_is_withheld(tag):
    Path("in.csv").write_text("id,text\n1,Ada left\n2,Ada,Paris\n3,Paris\n")
    run = tag("in.csv", "-", "--redact", "mask")
    assert [row.get("text") for row in run.rows] == ["*** left", None, "*****"]
    assert "Ada" not in run.raw + run.said


def test_an_unknown_style_is_refused(rules):
    with pytest.raises(InputError, match="label, mask or pseudonym"):
        BatchTagger(rules)(["Ada"], redact="")


def test_parquet_parts_hold_no_original(rules, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    from spacy_lstm_crf.bulk.parquet import infer_schema, output_schema

    (tmp_path / "in.jsonl").write_text('{"id": 1, "text": "Ada left"}\n{"text": "Ada\n')
    chunks = list(read_chunks(find_sources(tmp_path / "in.jsonl", InputOptions())[0]))
    schema = output_schema(infer_schema(chunks))
    write_part(lambda: BatchTagger(rules, redact="label"), chunks, tmp_path / "part", schema)
    rows = parquet.read_table(tmp_path / "part").to_pylist()
    assert [row["text"] for row in rows] == ["[PER] left", None] and "Ada" not in repr(rows)
