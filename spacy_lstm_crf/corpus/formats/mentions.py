"""Entities that are given as strings with no offsets, as LLMs and LangExtract write them."""

from typing import Any

from ...sources.fields import Fields
from ...sources.messages import quote
from ..alignment import align_mentions
from ..records import AnnotatedText, Annotation, Reading
from ..tags import clean_label
from .spans import LABEL_KEYS, has_offsets

Mention = tuple[str, str]

_STRING_KEYS = (
    *("text", "entitytext", "mention", "name", "entityname", "word", "value", "span", "phrase"),
    "entity",
)


def as_mention(span: Any) -> Mention | None:
    """The string and the label of a span that has no offsets. Otherwise `None`."""
    if isinstance(span, dict) and not has_offsets(span):
        fields = Fields(span)
        key = next((key for key in _STRING_KEYS if isinstance(fields.get(key), str)), "")
        span = [fields.pop(key, None), fields.first(LABEL_KEYS, str)]
    match span:
        case [str(string), str(label)] if label.strip():
            return string, label
    return None


def place_mentions(found: AnnotatedText, mentions: list[Mention], reading: Reading) -> None:
    """Annotate `found` wherever the mentions occur, and report those that do not."""
    if found.tokens and not found.text:
        found.text = " ".join(found.tokens.words)
    line, found.tokens = found.line or 0, None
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


def from_langextract(extraction: Any) -> Any:
    """An extraction as a span. Only an exact match keeps its offsets, as the others are rough."""
    if not isinstance(extraction, dict) or extraction.get("extraction_text") is None:
        return extraction
    span = {"text": str(extraction["extraction_text"]), "label": extraction.get("extraction_class")}
    interval = extraction.get("char_interval")
    is_exact = extraction.get("alignment_status") in (None, "match_exact")
    return span | interval if is_exact and isinstance(interval, dict) else span
