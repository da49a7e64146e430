"""Entities that are given as strings with no offsets, as LLMs and LangExtract write them."""

from typing import Any

from ...sources.fields import Fields
from ...sources.messages import quote
from ..alignment import align_mentions
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label
from .spans import LABEL_KEYS, has_offsets, not_a_span, parse_span

Mention = tuple[str, str]

_STRING_KEYS = (
    *("text", "entitytext", "mention", "name", "entityname", "word", "value", "span", "phrase"),
    "entity",
)


def as_mentions(spans: list[Any]) -> list[Mention] | None:
    """The spans as (string, label), if none of them has offsets. Otherwise `None`."""
    mentions = []
    for span in spans:
        pair = span
        if isinstance(span, dict) and not has_offsets(span):
            fields = Fields(span)
            key = next((key for key in _STRING_KEYS if isinstance(fields.get(key), str)), "")
            pair = [fields.pop(key, None), fields.first(LABEL_KEYS, str)]
        if not (isinstance(pair, list) and list(map(type, pair)) == [str, str] and pair[1].strip()):
            return None
        mentions.append((pair[0], pair[1]))
    return mentions or None


def place_mentions(
    found: AnnotatedText, mentions: list[Mention], line: int, reading: Reading
) -> AnnotatedText:
    """Annotate `found` wherever the mentions occur, report those that do not, and return it."""
    alignment = align_mentions(found.text, mentions)
    # A mention that only lost its place to a longer one is nested in that one.
    nested = align_mentions(found.text, alignment.unplaced)
    taken = {annotation.fragments[0] for annotation in found.annotations}
    found.annotations += [
        Annotation([(start, end)], clean_label(label), line)
        for start, end, label in alignment.spans + nested.spans
        if (start, end) not in taken
    ]
    for string, label in nested.unplaced:
        found.complete = False  # It may be in the text in other words.
        cause = f"{quote(string)} ({label}) is not in the text"
        reading.report(line, "unplaced entity", cause, "all tokens in no entity train as unknown")
    found.has_exact_offsets = True
    return found


def read_langextract(record: Fields, text: str, line: int, reading: Reading) -> AnnotatedText:
    """Keep the offsets of exact matches. LangExtract's other offsets are rough, or missing."""
    found = AnnotatedText(text, [], line, opened=True)
    mentions = []
    for extraction in record["extractions"]:
        fields = Fields(extraction if isinstance(extraction, dict) else {})
        string, label = fields.get("extractiontext"), fields.first(("extractionclass",), str)
        if string is None or not label:
            raise not_a_span(extraction, line, reading)
        interval = fields.first(("charinterval",), dict) or {}
        if has_offsets(interval) and fields.get("alignmentstatus") in (None, "match_exact"):
            found.annotations.append(parse_span(interval | {"label": label}, text, line, reading))
        else:
            mentions.append((str(string), label))
    return place_mentions(found, mentions, line, reading)
