"""`tag --redact` writes the redacted text, its entities and the fields of `--keep`, and no more."""

import json
from pathlib import Path

import pytest

from .conftest import ent

REDACT = "--redact", "label"
ENTS = [ent("[PER] left.", "[PER]", "PER")]
ROW = {
    "id": 7,
    "Text": "Ada left.",
    "tokens": ["Ada", "left", "."],
    "meta": {"author": "Ada"},
    "ents": [{"text": "Ada"}],
    "unsure_ents": [{"text": "Ada"}],
}


def test_other_fields_are_left_out_and_named(tag):
    result = tag("-", "-", *REDACT, stdin=json.dumps(ROW))
    assert result.rows == [{"Text": "[PER] left.", "ents": ENTS}] and result.code == 0
    assert "unredacted: 'id', 'meta', 'tokens'." in result.said


@pytest.mark.parametrize("keep", ["id", "ID, text", "id,ents,unsure_ents,"])
def test_keep_copies_a_field_but_never_the_text_or_earlier_entities(tag, keep):
    result = tag("-", "-", *REDACT, "--keep", keep, stdin=json.dumps(ROW))
    assert result.rows == [{"id": 7, "Text": "[PER] left.", "ents": ENTS}]
    assert "unredacted: 'meta', 'tokens'." in result.said


@pytest.mark.parametrize("flags, kept", [([], {}), (["--keep", "data"], {"by": "Ada"})])
def test_a_label_studio_task_keeps_its_shape(tag, flags, kept):
    task = {"data": {"text": "Ada left.", "by": "Ada"}, "annotations": ["Ada"]}
    result = tag("-", "-", *REDACT, *flags, stdin=json.dumps(task))
    assert result.rows == [{"data": {"text": "[PER] left.", **kept}, "ents": ENTS}]
    assert "'annotations'" in result.said and ("'data'" in result.said) == (not kept)


def test_no_bad_row_or_its_error_holds_the_text(tag, witness):
    read = [{"id": 1, "text": "RAISE Ada"}, {"id": 2, "text": ["Ada"]}, {"id": 3, "text": None}]
    unread = [b'{"id": "Ada", "Ada": 1}', b'{"text": "Ada', b'["Ada"]', b'{"text": "Ada \xff"}']
    Path("in.jsonl").write_bytes(b"\n".join([*(json.dumps(row).encode() for row in read), *unread]))
    flags = "--keep", "id,raw", "--encoding", "utf-8"
    result = tag("in.jsonl", "-", *REDACT, *flags, model=witness)
    assert result.code == 1 and "Ada" not in result.raw + result.said and "cue" not in result.raw
    errors = [row.pop("error") for row in result.rows]
    assert result.rows[:3] == [{"id": number, "text": None, "ents": []} for number in (1, 2, 3)]
    assert result.rows[3:] == [{"ents": []}] * 4
    assert "no field 'text'" in errors[3] and "not valid JSON" in errors[4]


def test_a_csv_record_of_the_wrong_length_is_withheld(tag):
    Path("in.csv").write_text("id,text,by\n1,Ada left,Ada\n2,Ada,Paris,Ada\nAda\n3,Paris,Ada\n")
    result = tag("in.csv", "-", "--redact", "mask", "--keep", "id")
    assert [row.get("text") for row in result.rows] == ["*** left", None, None, "*****"]
    assert "Ada" not in result.raw + result.said
