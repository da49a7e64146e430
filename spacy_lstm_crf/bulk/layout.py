"""Telling text, JSONL and CSV apart, from a file's name and first lines."""

import json
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .chunks import Broken, Format, Layout
from .fields import match_field
from .tables import find_header, looks_like_table

SUFFIXES = {
    ".txt": Format.text,
    ".jsonl": Format.jsonl,
    ".ndjson": Format.jsonl,
    ".json": Format.jsonl,
    ".csv": Format.csv,
    ".tsv": Format.csv,
    ".parquet": Format.parquet,
}
HEAD_LINES = 50


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def detect_layout(
    block: list[str | Broken], path: Path, name: str, given: Format | None, text_field: str | None
) -> Layout:
    """Trust the user's word, then a name that says JSONL or CSV, and then the content."""
    head = [line if isinstance(line, str) else "\n" for line in islice(block, HEAD_LINES)]
    filled = [line.strip() for line in head if line.strip()]
    field = text_field or "text"
    named = SUFFIXES.get(suffix_of(path))
    format = given or (named if named is not Format.text else None)
    if format is Format.parquet:
        raise InputError(f"{name} is not Parquet. Give its format with --format.")
    if not filled and format in (Format.csv, None):
        return Layout(Format.jsonl if format else Format.text, field)  # no header, and no rows
    if format in (Format.jsonl, None) and not given and _is_json_document(filled):
        raise InputError(
            f"{name} is one JSON document, not JSONL. Put one object on each line "
            "(`jq -c '.[]'` does that for a list), or give --format."
        )
    if format is None:
        if _is_jsonl(filled):
            format = Format.jsonl
        elif looks_like_table(head, field):
            format = Format.csv
        elif text_field and match_field([text_field], "text") is None and named is None:
            raise InputError(
                f"{name} reads as plain text, with no field {text_field!r}. "
                "Check --text-field, or give --format."
            )
    if format is Format.csv:
        return find_header(head, name, field, prefer_tab=suffix_of(path) == ".tsv")
    return Layout(format or Format.text, field)


def _is_jsonl(lines: list[str]) -> bool:
    """Some lines may be broken, even the first."""
    n_opened = sum(line.startswith("{") for line in lines)
    return 2 * n_opened >= len(lines) and any(map(_is_object, lines))


def _is_json_document(lines: list[str]) -> bool:
    start = "".join("".join(line[:100].split()) for line in lines[:3])
    if start.startswith('[{"'):
        return not any(map(_is_object, lines[1:3])) or lines[0] == "["
    return start.startswith('{"') and lines[0] == "{"


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
