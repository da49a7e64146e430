"""Telling text, JSONL, a JSON document and CSV apart, from a file's name and first lines."""

import json
import re

from ..errors import InputError
from .chunks import Format, Layout
from .fields import match_field, no_such_field
from .paths import File
from .tables import CSV_SEPARATORS, find_table, is_plausible, split_rows

SUFFIXES = {
    ".txt": Format.text,
    ".jsonl": Format.jsonl,
    ".ndjson": Format.jsonl,
    ".json": Format.jsonl,
    ".csv": Format.csv,
    ".tsv": Format.csv,
    ".parquet": Format.parquet,
}


def detect_layout(
    head: list[str], file: File, given: Format | None, text_field: str | None
) -> Layout:
    """Trust the user's word, then a name that says JSONL or CSV, and then the content."""
    filled = [line.strip() for line in head if line.strip()]
    field = text_field or "text"
    named = SUFFIXES.get(file.suffix)
    format = given or (named if named is not Format.text else None)
    if format is Format.parquet:
        raise InputError(f"{file.name} is not Parquet. Give its format with --format.")
    if not filled and format in (Format.csv, None):
        return Layout(Format.jsonl if format else Format.text, field)  # no header, and no rows
    if format in (Format.jsonl, None) and not given and _is_json_document(filled, file.suffix):
        return Layout(Format.jsonl, field, is_document=True)
    separators = "," if file.sheet else "\t" * (file.suffix == ".tsv") + CSV_SEPARATORS
    table = find_table(head, separators, lambda row: bool(match_field(row, field)), None)
    if format is None:
        if _is_jsonl(filled):
            format = Format.jsonl
        elif is_plausible(table, head):
            format = Format.csv
        elif text_field and match_field([text_field], "text") is None and named is None:
            raise InputError(
                f"{file.name} reads as plain text, with no field {text_field!r}. "
                "Check --text-field, or give --format."
            )
    if format is not Format.csv:
        return Layout(format or Format.text, field)
    if column := match_field(table.columns, field):
        return Layout(format, column, table)
    first = next((row for _, row in split_rows(head, table) if any(row)), ())
    raise InputError(f"{file.name}:1: {no_such_field(first, field)}.")


def _is_jsonl(lines: list[str]) -> bool:
    """Some lines may be broken, even the first, and a long one may be cut short."""
    n_opened = sum(line.startswith("{") for line in lines)
    is_long = len(lines[0]) > 1000 and lines[0].startswith('{"')
    return 2 * n_opened >= len(lines) and (is_long or any(map(_is_object, lines)))


def _is_json_document(lines: list[str], suffix: str) -> bool:
    start = "".join("".join(line[:100].split()) for line in lines[:3])
    if start.startswith(('[{"', "[{'")) or (suffix == ".json" and start.startswith("[")):
        return not any(map(_is_object, lines[1:3])) or lines[0] == "["
    is_wrapper = suffix == ".json" and len(lines) == 1 and re.search(r'":\s*\[\s*\{', lines[0])
    return start.startswith('{"') and (lines[0] == "{" or bool(is_wrapper))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
