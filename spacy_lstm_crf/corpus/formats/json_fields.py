"""The fields of a JSON record, under the names that the tools give them."""

import re
from typing import Any

from ..problems import quote
from ..records import Annotation, Reading
from ..tags import name_integer

TEXT_FIELDS = ("text", "data", "content", "sentence")
SPAN_FIELDS = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")

_START = ("start", "start_offset", "start_char", "begin")
_END = ("end", "end_offset", "end_char")
_LABEL = ("label", "labels", "type", "entity", "entity_group", "tag")


def first_field(record: dict[str, Any], names: tuple[str, ...], kind: Any = object) -> Any:
    """The value of the first of `names` that is there and is a `kind`; `None` if none is."""
    values = (record.get(name) for name in names)
    return next((value for value in values if value is not None and isinstance(value, kind)), None)


def names_for(choice: int | str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return usual if choice is None else (str(choice),)


def find_text(record: dict[str, Any], line: int, reading: Reading) -> str:
    text = first_field(record, names_for(reading.options.word_column, TEXT_FIELDS), str)
    if text is None:
        cause = f"the record has no text or tokens; its fields are {quote(list(record), 200)}."
        raise reading.error(line, f"{cause} Name them with --word-column and --tag-column.")
    return text


def find_spans(record: dict[str, Any], line: int, reading: Reading) -> list[Any] | None:
    """The record's list of spans; `None` if it has no field for them."""
    choice = reading.options.tag_column
    names = [name for name in names_for(choice, SPAN_FIELDS) if name in record]
    # doccano has a text's classes under "label" beside its spans under "entities".
    filled = [name for name in names if record[name] and _holds_spans(record[name])]
    if not filled and choice is None:  # Label Studio names the field after the user's control
        filled = [name for name, value in record.items() if _holds_labelled_offsets(value)]
    if len(filled) > 1 and any(record[name] != record[filled[0]] for name in filled):
        cause = f"the record has spans under {quote(filled)}. Choose one with --tag-column."
        raise reading.error(line, cause)
    if filled:
        return record[filled[0]]
    if any(record[name] == [] for name in names):
        return []
    if wrong := [name for name in names if record[name]]:
        cause = f"{quote(wrong[0])} should be a list of spans, but is {quote(record[wrong[0]])}."
        raise reading.error(line, cause)
    return [] if names else None


def parse_span(span: Any, line: int, reading: Reading) -> Annotation:
    """`[start, end, label]`, or an object with those and perhaps the span's text."""
    start = end = label = quoted = None
    if isinstance(span, list) and len(span) >= 3:
        start, end, label = span[:3]
    elif isinstance(span, dict):
        start, end, label = (first_field(span, names) for names in (_START, _END, _LABEL))
        quoted = first_field(span, ("text",), str)
    if isinstance(label, list) and len(label) > 1:
        cause = f"a span has the labels {quote(label)}"
        reading.report(line, "overlapping span", cause, "kept the first")
    if isinstance(label, list) and label:
        label = label[0]
    if type(label) is int:
        label = name_integer(label, line, reading)
    start, end = _offset(start), _offset(end)
    if label in ([], "") and start is not None and end is not None:
        cause = f"the span at {start}-{end} has no label"
        reading.report(line, "missing tag", cause, "its tokens train as unknown")
        return Annotation([(start, end)], "", line, quoted)
    if start is None or end is None or not isinstance(label, str) or not label.strip():
        raise reading.error(line, f"{quote(span, 100)} is not a span: a start, an end and a label.")
    return Annotation([(start, end)], label.strip(), line, quoted)


def _offset(value: Any) -> int | None:
    """pandas writes offsets as floats, and some exports as strings."""
    match = isinstance(value, int | float | str) and re.fullmatch(
        r"(-?[0-9]{1,15})(\.0)?", str(value)
    )
    return int(match[1]) if match else None


def _holds_spans(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, list | dict) for item in value)


def _holds_labelled_offsets(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and {"start", "end", "labels"} <= set(first)
