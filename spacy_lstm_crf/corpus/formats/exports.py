"""Records from JSON, Parquet or a table. Each is read by its shape, so a file may mix shapes."""

import json
import re
from collections import Counter
from typing import Any

from ...annotation import SUGGESTION_FIELD, UNSURE_FIELD, suggestion_mark
from ...sources.fields import Fields
from ...sources.messages import FileError, count, quote
from ..offsets import in_code_points
from ..options import ReadOptions
from ..problems import OWN_FORMAT, NoAnnotation
from ..records import AnnotatedText, Annotation, Found, Reading, Sentence
from . import label_studio, mentions, prodigy
from .fields import TEXT_FIELDS, names_for, with_cells_parsed
from .markup import has_markup, parse_markup
from .spans import find_spans, has_span_field, parse_span
from .tokens import find_tokens, read_tokens

_SURROGATE = re.compile("[\ud800-\udfff]")
_OUR_ERROR = re.compile(r".+:\d+: ")


def read_records(records: list[tuple[int, Any]], container: str, reading: Reading) -> Found:
    """The sentences and texts of `records`, which come with their lines from a `container`."""
    objects = [Fields(record) for _, record in records if isinstance(record, dict)]
    tagged_field = names_for(reading.options.tag_column, ())
    is_markup = reading.options.format == "markup" or any(
        has_markup(record.first(tagged_field, str) or "") for record in objects
    )
    is_timed = any(record.get("leadtime") for record in objects)
    reader = _Reader(reading, is_timed=is_timed, is_markup=is_markup)
    for line, record in records:
        try:
            reader.read(record, line)
        except RecursionError:
            raise reading.error(line, "the record is nested too deeply.") from None
    if reader.texts and reader.n_without_spans == reader.shapes.total():
        cause = (
            "no record has spans or tags. If they do, name their field with --tag-column, or pass "
            f"--format markup for tags inside the text. {OWN_FORMAT}"
        )
        raise NoAnnotation(reading.path, reader.texts[0].line, cause)
    if len(reader.sentences) > 1 and all(len(each.words) == 1 for each in reader.sentences):
        cause = (
            "each record is one token. Save them as CSV, or give a record for each sentence, as in "
            '{"tokens": ["Ada", "left"], "ner_tags": ["B-PER", "O"]}.'
        )
        raise reading.error(records[0][0], cause)
    reading.guesses.append(f"{container} ({' and '.join(reader.shapes)})")
    if number := reader.n_without_spans:
        reading.guesses.append(f"{count(number, 'record')} with no spans field, so no entity")
    ends = "inclusive" if "GLiNER" in reader.shapes else "exclusive"
    return reader.sentences, in_code_points(reader.texts, reading, usual_ends=ends)


def is_record(value: dict[str, Any], options: ReadOptions) -> bool:
    """Whether an object is one text's record, as opposed to a wrapper that holds records."""
    record = Fields(value)
    text = record.first(names_for(options.word_column, TEXT_FIELDS), str | list)
    has_text = isinstance(text, str) or (bool(text) and isinstance(text[0], str))
    has_tokens = record.first(("tokens", "words", "tokenizedtext"), list) is not None
    return has_text or has_tokens or label_studio.is_task(record)


def _without_broken_characters(record: Any, line: int, reading: Reading) -> Any:
    """Half of an emoji, as left by cutting a text in JavaScript, cannot be stored."""
    mended, number = _SURROGATE.subn("\ufffd", json.dumps(record, ensure_ascii=False, default=str))
    if not number:
        return record
    cause = "the record has half of a UTF-16 pair"
    reading.report(line, "broken character", cause, "replaced it with U+FFFD")
    return json.loads(mended)


class _Reader:
    """Collects records. `is_timed` says that some have Label Studio's `lead_time`."""

    def __init__(self, reading: Reading, *, is_timed: bool, is_markup: bool):
        self.sentences: list[Sentence] = []
        self.texts: list[AnnotatedText] = []
        self.shapes: Counter[str] = Counter()
        self.n_without_spans = 0
        self._reading, self._is_timed, self._is_markup = reading, is_timed, is_markup
        self._text_names = names_for(reading.options.word_column, TEXT_FIELDS)

    def read(self, value: Any, line: int) -> None:
        reading = self._reading
        if value is None:  # a text that was skipped, in some annotators' exports
            reading.left_out["null record"] += 1
            return
        is_pair = isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)
        if is_pair and isinstance(value[1], list | dict):
            given = value[1] if isinstance(value[1], dict) else {"entities": value[1]}
            value = given | {self._text_names[0]: value[0]}
        if isinstance(value, dict):
            value = with_cells_parsed(value, self._text_names)
        value = _without_broken_characters(value, line, reading)
        record = Fields(value) if isinstance(value, dict) else value
        if self._is_markup and isinstance(record, Fields) and not has_span_field(record, reading):
            self.shapes["tags inside the text"] += 1
            marked = record.first(names_for(reading.options.tag_column, ()), str)
            self.texts.append(parse_markup(marked or self._find_text(record, line), line, reading))
        elif isinstance(record, dict | list) and (found := read_tokens(record, line, reading)):
            self.shapes["tokens with tags"] += 1
            filled = [sentence for sentence in found if sentence.words]
            if len(filled) > 1:
                filled[0].starts_doc = True
            elif not filled:
                reading.left_out["empty record"] += 1
            self.sentences += filled
        elif not isinstance(record, Fields):
            cause = f"is not a record. {OWN_FORMAT}"
            is_raw = isinstance(record, list) and all(isinstance(one, str) for one in record)
            error = NoAnnotation if is_raw else FileError
            raise error(reading.path, line, f"{quote(record)} {cause}")
        elif label_studio.is_task(record):
            self.shapes["Label Studio"] += 1
            text = self._find_text(Fields(record["data"]), line, any_name=True)
            self.texts += label_studio.read_task(record, text, line, reading)
        elif mentions.is_langextract(record):
            self.shapes["LangExtract"] += 1
            text = self._find_text(record, line)
            self.texts.append(mentions.read_langextract(record, text, line, reading))
        elif prodigy.is_task(record):
            self.shapes["Prodigy"] += 1
            self.texts += prodigy.read_task(record, self._find_text(record, line), line, reading)
        else:
            self.shapes["spaCy's text and entities" if is_pair else _tool(record)] += 1
            self._read_spans(record, line, is_pair)

    def _read_spans(self, record: Fields, line: int, is_pair: bool) -> None:
        reading = self._reading
        is_studio, is_tagged = "annotationid" in record, "ents" in record
        if is_studio and record["annotationid"] in (None, ""):
            reading.left_out["skipped or unannotated task"] += 1
            return
        if not reading.options.trust and label_studio.is_unreviewed_row(record, self._is_timed):
            cause = "the annotation has no lead_time, like a prediction that nobody reviewed"
            reading.report(line, "unreviewed suggestion", cause, "left it out. --trust keeps it")
            return
        if is_tagged and _OUR_ERROR.match(str(record.first(("tagerror", "error")))):
            reading.left_out["bad row"] += 1
            return
        tokens = find_tokens(record, reading)
        is_joined = tokens is not None and record.first(self._text_names, str) is None
        if tokens and is_joined:
            text = " ".join(tokens.words)
        else:
            text = self._find_text(record, line, any_name=is_studio or is_tagged)
        spans = find_spans(record, line, reading, strict=not is_studio)
        self.n_without_spans += spans is None
        if strings := mentions.as_mentions(spans or []):
            found = AnnotatedText(text, [], line)
            self.texts.append(mentions.place_mentions(found, strings, line, reading))
            return
        annotations = [parse_span(span, text, line, reading) for span in spans or ()]
        if not reading.options.trust and _is_unreviewed(record, annotations):
            cause = "the text came from `suggest`, and has the same spans or none"
            action = "left it out. Export only approved texts, and pass --trust, to keep such"
            reading.report(line, "unreviewed suggestion", cause, action)
            return
        for span in record.first(names_for(UNSURE_FIELD, ()), list) or ():
            annotations.append(parse_span(span, text, line, reading))
            annotations[-1].label = ""
        found = AnnotatedText(text, annotations, line, opened=is_studio or is_tagged or is_pair)
        found.task = str(record["id"]) if "id" in record else None
        found.tokens, found.is_joined = tokens, is_joined
        self.texts.append(found)

    def _find_text(self, record: Fields, line: int, *, any_name: bool = False) -> str:
        """With `any_name`, the user named the field: it is the first record's longest string."""
        text = record.first(self._text_names, str)
        if text is None and any(record.get(name, "") is None for name in self._text_names):
            return ""  # A null text is reported as an empty one.
        if text is None and any_name and self._reading.options.word_column is None:
            own = (name for name in record if name not in label_studio.OWN_FIELDS)
            strings = [name for name in own if isinstance(record[name], str)]
            self._text_names += tuple(sorted(strings, key=lambda name: len(record[name]))[-1:])
            text = record.first(self._text_names, str)
        if text is None:
            fields = quote(list(record.written), 200)
            cause = f"the record has no text or tokens; its fields are {fields}."
            raise self._reading.error(
                line, f"{cause} Name them with --word-column and --tag-column. {OWN_FORMAT}"
            )
        return text


def _is_unreviewed(record: Fields, spans: list[Annotation]) -> bool:
    """Whether a text from `suggest` has the suggested spans, or none, as for other members."""
    mark = (record.first(("meta", "metadata"), dict) or record).get(SUGGESTION_FIELD)
    unchanged = suggestion_mark((*span.fragments[0], span.label) for span in spans)
    is_ours = isinstance(mark, str) and mark.partition(":")[0] == unchanged.partition(":")[0]
    return is_ours and (not spans or unchanged.split(":")[1] in str(mark).split(":"))


def _tool(record: Fields) -> str:
    if "annotationid" in record:
        return "Label Studio"
    if "tokenizedtext" in record:
        return "GLiNER"
    return "doccano" if "Comments" in record.written else "text with spans"
