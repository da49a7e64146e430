"""A record's spans, in each shape that they are written in."""

from typing import Any

from ...sources.fields import Fields, plain
from ...sources.messages import quote
from ..problems import OWN_FORMAT
from ..records import Annotation, Reading
from ..tags import clean_label, is_integer, name_integer
from .fields import SPAN_FIELDS, names_for

_START = (
    *("start", "startoffset", "startchar", "begin", "beginoffset", "charstart"),
    *("startidx", "startindex", "startpos", "startposition"),
)
_END = ("end", "endoffset", "endchar", "charend", "endidx", "endindex", "endpos", "endposition")
_PAIR = ("span", "offset", "offsets", "pos", "position", "range")
LABEL_KEYS = (
    *("label", "labels", "type", "entitytype", "enttype", "entitylabel", "entity"),
    *("entitygroup", "tag", "category", "class", "taxonomy"),
)


def find_spans(record: Fields, line: int, reading: Reading, *, strict: bool = True) -> list | None:
    """The record's spans; `None` if it has no field for them.

    With `strict`, it is an error for such a field to hold something else.
    """
    choice = reading.options.tag_column
    names = [name for name in names_for(choice, SPAN_FIELDS) if name in record]
    # doccano has a text's classes under "label" beside its spans under "entities".
    filled = {name: spans for name in names if (spans := _as_list(record[name]))}
    if not filled and choice is None:  # Label Studio names the field after the user's control
        filled = {name: value for name, value in record.items() if _holds_labelled_offsets(value)}
    found = next(iter(filled.values()), None)
    if any(spans != found for spans in filled.values()):
        written = [name for name in record.written if plain(name) in filled]
        cause = f"the record has spans under {quote(written)}. Choose one with --tag-column."
        raise reading.error(line, cause)
    if found or any(_as_list(record[name]) == [] for name in names):
        return found or []
    wrong = [name for name in names if record[name]]
    if wrong and (strict or str(record[wrong[0]]).startswith("[{")):  # The latter is broken JSON.
        cause = f"{quote(wrong[0])} should be a list of spans, but is {quote(record[wrong[0]])}."
        raise reading.error(line, cause)
    return [] if names and not wrong else None


def has_span_field(record: Fields, reading: Reading) -> bool:
    """Whether it has a list of spans, even an empty one."""
    names = names_for(reading.options.tag_column, SPAN_FIELDS)
    return any(_as_list(record.get(name)) is not None for name in names) or any(
        map(_holds_labelled_offsets, record.values())
    )


def parse_span(span: Any, text: str, line: int, reading: Reading) -> Annotation:
    """A list or an object with a start, an end, a label and perhaps the words it has in `text`."""
    offsets, labels, others, quoted = _parts(span)
    numbers = [int(n) for each in offsets if is_integer(n := str(each).removesuffix(".0"))]
    fragments = sorted(zip(numbers[::2], numbers[1::2], strict=False))
    if not fragments or 2 * len(fragments) != len(offsets) or not labels:
        raise not_a_span(span, line, reading)
    start, end = fragments[0][0], fragments[-1][1]
    words = (text[start:end], text[start : end + 1])
    labels = [label for label in labels if label not in words] or labels
    label = labels[0]
    quoted = quoted or next((each for each in others if each in words and each != label), None)
    if isinstance(label, list) and len(label) > 1:
        cause = f"a span has the labels {quote(label)}"
        reading.report(line, "overlapping span", cause, "kept the first")
    if isinstance(label, list) and label:  # A path in Label Studio's taxonomy ends at the choice.
        label = _flat(label[:1])[-1] if label[0] else ""
    if type(label) is int:
        label = name_integer(label, line, reading)
    if label in ([], ""):
        cause = f"the span at {start}-{end} has no label"
        reading.report(line, "missing tag", cause, "its tokens train as unknown")
    elif not isinstance(label, str) or not label.strip():
        raise not_a_span(span, line, reading)
    return Annotation(fragments, clean_label(label or ""), line, quoted)


def not_a_span(span: Any, line: int, reading: Reading) -> Exception:
    names = span if isinstance(span, dict) else ()
    if kind := next((name for name in names if name[1:].endswith("labels")), None):
        cause = f"the spans are {quote(kind)}, which are not read: only Labels on a plain Text are."
        return reading.error(line, cause)
    cause = f"{quote(span, 100)} is not a span: a start, an end and a label."
    return reading.error(line, f"{cause} {OWN_FORMAT}")


def has_offsets(span: dict[str, Any]) -> bool:
    return any(offset is not None for offset in _parts(span)[0])


def _parts(span: Any) -> tuple[list, list, list, str | None]:
    """Its offsets, the values that could be its label, those that could be its words, its text."""
    if isinstance(span, list):
        items = _flat(span[:2]) + span[2:]
        at = next((i for i, item in enumerate(items) if not isinstance(item, str)), 0)
        rest = items[at + 2 :] + items[:at]
        return items[at : at + 2], rest, rest, None
    if not isinstance(span, dict):
        return [], [], [], None
    inner = span.get("value")  # as Label Studio has it
    fields = Fields(span | inner if isinstance(inner, dict) else span)
    start, end = fields.first(_START), fields.first(_END)
    if start is not None or end is not None:
        offsets = [start, end]
    elif type(start := fields.get("offset")) is int and type(fields.get("length")) is int:
        offsets = [start, start + fields["length"]]
    else:
        offsets = _flat(fields.first(_PAIR, list) or [])
    labels = [fields[name] for name in LABEL_KEYS if fields.get(name) is not None]
    return offsets, labels, list(fields.values()), fields.first(("text",), str)


def _flat(items: list) -> list:
    return [each for item in items for each in (item if isinstance(item, list) else [item])]


def _as_list(value: Any) -> list | None:
    """Spans one by one, from a list or from whatever they are keyed by. `None` if not spans."""
    if isinstance(value, list):
        return value if not value or any(isinstance(item, list | dict) for item in value) else None
    if not isinstance(value, dict):
        return None
    if (inner := Fields(value).first(("entities", "annotations"), list | dict)) is not None:
        return _as_list(inner)
    spans = []
    for label, places in value.items():
        for words, pairs in places.items() if isinstance(places, dict) else [(None, places or [])]:
            if not isinstance(pairs, list):
                return None
            for item in pairs:  # Offsets, an object, or only the entity's words.
                if isinstance(item, list):
                    item = {"span": item, "text": words}
                fields = item if isinstance(item, dict) else {"text": item}
                spans.append({"label": label} | fields)
    return spans


def _holds_labelled_offsets(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    if not isinstance(first, dict) or not {"start", "end"} <= set(first):
        return False
    return any(name.endswith(("labels", "taxonomy")) for name in first)
