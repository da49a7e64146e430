import datetime
import decimal
import json
from pathlib import Path

import pytest

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.bulk.parts import write_part
from spacy_lstm_crf.bulk.rows import RowTagger
from spacy_lstm_crf.sources.inputs import InputOptions, find_sources, read_chunks

from .conftest import ent

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
parquet = pytest.importorskip("spacy_lstm_crf.bulk.parquet")

TABLE = pa.table(
    {
        "Text": pa.array(["Ada"]).dictionary_encode(),
        "day": [datetime.datetime(2020, 1, 2, 3, 4)],
        "price": [decimal.Decimal("1.10")],
        "blob": [b"\xff"],
        "scores": pa.array([[0.5, float("nan")]], pa.list_(pa.float32())),
    }
)


def to_parts(rules, folder, redact=None, keep=None):
    """Write each chunk as a part, as workers do, and read the parts as one table."""
    chunks = list(read_chunks(find_sources(folder, InputOptions())[0]))
    fields = parquet.merge_schemas(parquet.infer_schema([chunk], keep) for chunk in chunks)
    schema = parquet.output_schema(fields)
    (folder / "out").mkdir()
    tagger = RowTagger(lambda: BatchTagger(rules, redact=redact), keep)
    for number, chunk in enumerate(chunks):
        write_part(tagger, [chunk], folder / f"out/{number}.parquet", schema)
    return pq.read_table(folder / "out")


def test_parquet_values_become_valid_json(tag):
    pq.write_table(TABLE, "in")
    assert tag("in").rows == [
        {
            "Text": "Ada",
            "day": "2020-01-02T03:04:00",
            "price": "1.10",
            "blob": "/w==",
            "scores": [0.5, None],
            "ents": [ent("Ada", "Ada", "PER")],
        }
    ]


def test_rows_are_numbered_across_row_groups_and_chunks(tag, monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.sources.containers.CHUNK_BYTES", 500)
    texts = [None if i == 600 else str(i) for i in range(700)]
    pq.write_table(pa.table({"text": texts}), "in.parquet", row_group_size=300)
    rows = tag("in.parquet").rows
    assert [row["text"] for row in rows] == texts
    assert rows[600]["error"].startswith("in.parquet:601: ")


def test_parquet_that_cannot_be_read_is_refused(tag):
    pq.write_table(TABLE, "in.parquet")
    data = Path("in.parquet").read_bytes()
    assert "no field 'body' among ['Text'," in tag("in.parquet", "-", "--text-field", "body").said
    assert "cannot be streamed" in tag("-", stdin=data).said
    Path("in.parquet").write_bytes(data[:-20])
    assert "in.parquet: it cannot be read as Parquet" in tag("in.parquet").said


def test_parquet_columns_keep_their_types(rules, tmp_path):
    pq.write_table(TABLE, tmp_path / "in.parquet")
    table = to_parts(rules, tmp_path)
    assert table.select(TABLE.column_names).schema == pq.read_schema(tmp_path / "in.parquet")
    assert table.select(range(4)).to_pylist() == TABLE.select(range(4)).to_pylist()


def test_redacted_parts_have_no_column_but_the_text_and_those_kept(rules, tmp_path):
    pq.write_table(TABLE.append_column("author", pa.array(["Ada"])), tmp_path / "a.parquet")
    (tmp_path / "b.jsonl").write_text('{"Text": "Ada left", "Ada": ["Ada"]}\n{"Text": "Ada\n')
    table = to_parts(rules, tmp_path, redact="label", keep=["DAY"])
    assert table.column_names == ["Text", "day", "ents", "error"]
    assert table["Text"].to_pylist() == ["[PER]", "[PER] left", None]
    assert table["day"][0] == TABLE["day"][0] and "Ada" not in str(table.to_pylist())


def test_json_fields_that_vary_share_one_schema(rules, tmp_path):
    first = {"text": "a", "id": 1, "n": 1, "meta": {"a": 1}, "empty": {}, "big": 2**70}
    second = {"text": "\ud83d", "id": "x", "n": 0.5, "meta": {"b": [True]}, "error": 404}
    (tmp_path / "a.jsonl").write_text(json.dumps(first))
    (tmp_path / "b.jsonl").write_text(json.dumps(second) + "\n{")
    columns = to_parts(rules, tmp_path).to_pydict()
    assert [bool(error) for error in columns.pop("tag_error")] == [False, True, True]
    assert columns.pop("error") == [None, 404, None]
    assert columns == {
        "text": ["a", "\\ud83d", None],
        "id": ["1", "x", None],
        "n": [1.0, 0.5, None],
        "meta": [{"a": 1, "b": None}, {"a": None, "b": [True]}, None],
        "empty": ["{}", None, None],
        "big": [str(2**70), None, None],
        "raw": [None, None, "{"],
        "ents": [[], [], []],
    }
