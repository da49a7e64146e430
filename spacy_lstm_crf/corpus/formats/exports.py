"""Records from JSON, Parquet or a table. Each is read by its shape, so a file may mix shapes."""

import json
import re
from typing import Any

from ...annotation import SUGGESTION_FIELD, UNSURE_FIELD, suggestion_mark
from ...sources.fields import Fields
from ...sources.messages import FileError, quote
from ..offsets import in_code_points
from ..options import ReadOptions
from ..problems import OWN_FORMAT, NoAnnotation
from ..records import AnnotatedText, Annotation, Found, Reading, Sentence
from . import annotation_tools as tools
from .fields import SPAN_FIELDS, TEXT_FIELDS, names_for, with_cells_parsed
from .markup import has_markup, parse_markup
from .mentions import as_mention, from_langextract, place_mentions
from .spans import find_spans, has_span_field, parse_span
from .tokens import find_tokens, read_tokens

_SURROGATE = re.compile("[\ud800-\udfff]")
_OUR_ERROR = re.compile(r".+:\d+: ")
_NO_SPANS = "text with no field of spans"
# What Label Studio's JSON-MIN and CSV put beside the task's data.
_STUDIO_FIELDS = ("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime")


def read_records(records: list[tuple[int, Any]], container: str, reading: Reading) -> Found:
    """The sentences and texts of `records`, which come with their lines from a `container`."""
    tagged_field = names_for(reading.options.tag_column, ())
    objects = (Fields(record) for _, record in records if isinstance(record, dict))
    is_markup = reading.options.format == "markup" or any(
        has_markup(record.first(tagged_field, str) or "") for record in objects
    )
    shapes = set()
    found: list[Sentence | AnnotatedText] = []
    for line, value in records:
        if value is None:  # Some annotation tools write this for a text that was skipped.
            reading.left_out["null record"] += 1
            continue
        try:
            shape, items = _read_record(_as_record(value, line, reading), is_markup, line, reading)
        except RecursionError:
            raise reading.error(line, "the record is nested too deeply.") from None
        shapes.add(shape)
        found += items
    if shapes == {_NO_SPANS}:
        cause = (
            "no record has spans or tags. If they do, name their field with --tag-column, or pass "
            f"--format markup for tags inside the text. {OWN_FORMAT}"
        )
        raise NoAnnotation(reading.path, records[0][0], cause)
    sentences = [each for each in found if isinstance(each, Sentence) and each.words]
    if len(sentences) > 1 and all(len(each.words) == 1 for each in sentences):
        cause = "each record is one token. Save them as CSV, or give a record for each sentence."
        raise reading.error(records[0][0], cause)
    reading.guesses.append(f"{container} ({' and '.join(sorted(shapes))})")
    texts = [each for each in found if isinstance(each, AnnotatedText)]
    ends = "inclusive" if "GLiNER" in shapes else "exclusive"
    return [*sentences, *in_code_points(texts, reading, usual_ends=ends)]


def is_record(value: dict[str, Any], options: ReadOptions) -> bool:
    """Whether an object is one text's record, as opposed to a wrapper that holds records."""
    record = Fields(value)
    text = record.first(names_for(options.word_column, TEXT_FIELDS), str | list)
    has_text = isinstance(text, str) or (bool(text) and isinstance(text[0], str))
    has_tokens = record.first(("tokens", "words", "tokenizedtext"), list) is not None
    return has_text or has_tokens or tools.is_label_studio_task(record)


def _as_record(value: Any, line: int, reading: Reading) -> Fields:
    """An object, spaCy's pair of a text and its spans, or Stanza's list of tokens, as fields."""
    text_names = names_for(reading.options.word_column, TEXT_FIELDS)
    match value:
        case dict():
            fields = value
        case [str(text), dict(given)]:
            fields = given | {text_names[0]: text, "is_pair": True}
        case [str(text), list(spans)]:
            fields = {text_names[0]: text, "entities": spans, "is_pair": True}
        case [dict() | [dict(), *_], *_]:
            fields = {"tokens": value}
        case _:
            is_raw = isinstance(value, list) and all(isinstance(each, str) for each in value)
            error = NoAnnotation if is_raw else FileError
            raise error(reading.path, line, f"{quote(value)} is not a record. {OWN_FORMAT}")
    fields = with_cells_parsed(fields, text_names)
    # Cutting a text in JavaScript can leave half of an emoji, which cannot be stored.
    mended, number = _SURROGATE.subn("\ufffd", json.dumps(fields, ensure_ascii=False, default=str))
    if number:
        cause = "the record has half of a UTF-16 pair"
        reading.report(line, "broken character", cause, "replaced it with U+FFFD")
    return Fields(json.loads(mended) if number else fields)


def _read_record(record: Fields, is_markup: bool, line: int, reading: Reading) -> tuple[str, Found]:
    """The name of the record's shape, and what it holds."""
    if is_markup and not has_span_field(record, reading):
        marked = record.first(names_for(reading.options.tag_column, ()), str)
        marked = marked or _find_text(record, line, reading)
        return "tags inside the text", [parse_markup(marked, line, reading)]
    if sentences := read_tokens(record, line, reading):
        sentences[0].starts_doc = len(sentences) > 1
        return "tokens with tags", sentences
    if tools.is_label_studio_task(record):
        text = _find_text(Fields(record["data"]), line, reading, any_name=True)
        return "Label Studio", tools.read_label_studio_task(record, text, line, reading)
    if tools.is_prodigy_task(record):
        text = _find_text(record, line, reading)
        return "Prodigy", tools.read_prodigy_task(record, text, line, reading)
    if "annotationid" in record and not tools.is_reviewed_row(record, line, reading):
        return "text with spans", []
    if "ents" in record and _OUR_ERROR.match(str(record.first(("tagerror", "error")))):
        reading.left_out["bad row"] += 1
        return "text with spans", []
    return _read_spans(record, line, reading)


def _read_spans(record: Fields, line: int, reading: Reading) -> tuple[str, Found]:
    # In Label Studio's rows and in `tag`'s output, the user chose the name of the text's field.
    any_name = "annotationid" in record or "ents" in record
    tokens = find_tokens(record, reading)
    if tokens:
        text = record.first(names_for(reading.options.word_column, TEXT_FIELDS), str) or ""
    else:
        text = _find_text(record, line, reading, any_name=any_name)
    if is_langextract := isinstance(record.get("extractions"), list):
        spans: list | None = list(map(from_langextract, record["extractions"]))
    else:
        spans = find_spans(record, line, reading, strict="annotationid" not in record)
    shape = "GLiNER" if "tokenizedtext" in record else "text with spans"
    with_offsets = [span for span in spans or () if not as_mention(span)]
    annotations = [parse_span(span, text, line, reading) for span in with_offsets]
    if not reading.options.trust and _is_unreviewed(record, annotations):
        cause = "the text came from `suggest`, and has the same spans or none"
        action = "left it out. Export only approved texts, and pass --trust, to keep such"
        reading.report(line, "unreviewed suggestion", cause, action)
        return shape, []
    for span in record.first(names_for(UNSURE_FIELD, ()), list) or ():
        annotations.append(parse_span(span, text, line, reading))
        annotations[-1].label = ""
    found = AnnotatedText(text, annotations, line, tokens=tokens, has_exact_offsets=is_langextract)
    found.opened = any_name or is_langextract or "ispair" in record
    found.task = str(record["id"]) if "id" in record else None
    if mentions := list(filter(None, map(as_mention, spans or ()))):
        place_mentions(found, mentions, reading)
    return _NO_SPANS if spans is None else shape, [found]


def _find_text(record: Fields, line: int, reading: Reading, *, any_name: bool = False) -> str:
    """With `any_name`, a record's only string of its own is its text, whatever it is called."""
    names = names_for(reading.options.word_column, TEXT_FIELDS)
    if (text := record.first(names, str)) is not None:
        return text
    if any(record.get(name, "") is None for name in names):
        return ""  # A null text is reported as an empty one.
    own = (value for name, value in record.items() if name not in _STUDIO_FIELDS + SPAN_FIELDS)
    strings = [value for value in own if value and isinstance(value, str)]
    if any_name and len(strings) == 1 and reading.options.word_column is None:
        return strings[0]
    raise reading.error(
        line,
        f"the record has no text or tokens; its fields are {quote(list(record.written), 200)}. If "
        f"one is the text, pass --word-column, and --tag-column for the spans. {OWN_FORMAT}",
    )


def _is_unreviewed(record: Fields, spans: list[Annotation]) -> bool:
    """Whether a text from `suggest` has the suggested spans, or none, as for other members."""
    mark = (record.first(("meta", "metadata"), dict) or record).get(SUGGESTION_FIELD)
    name, *hashes = str(mark).split(":")
    ours, own_hash, *_ = suggestion_mark((*s.fragments[0], s.label) for s in spans).split(":")
    return name == ours and (not spans or own_hash in hashes)
