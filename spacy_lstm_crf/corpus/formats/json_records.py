"""JSON and JSONL exports: each record by its shape, so that a file may mix them."""

from collections import Counter
from typing import Any

from ..problems import count, quote
from ..records import AnnotatedText, Reading, Sentence
from . import label_studio
from .json_fields import find_spans, find_text, first_field, names_for, parse_span
from .json_values import json_records
from .prodigy import ProdigyTasks

_TOKEN_FIELDS = ("tokens", "words", "text", "sentence")
# "tags" comes last, because beside one of the others it holds parts of speech.
_TAG_FIELDS = ("ner_tags", "ner", "ner_labels", "labels", "label", "tags")
_PRODIGY_FIELDS = {"answer", "_input_hash", "_view_id"}


def read_json(text: str, reading: Reading) -> tuple[list[Sentence], list[AnnotatedText]]:
    sentences: list[Sentence] = []
    texts: list[AnnotatedText] = []
    shapes: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    prodigy = ProdigyTasks(reading, left_out)
    without_spans = 0
    for line, record in json_records(text, reading):
        found = None
        if record is None:  # a text that was skipped, in some annotators' exports
            left_out["null record"] += 1
            continue
        if isinstance(record, list):
            shapes["spaCy's text and entities"] += 1
            found = _read_pair(record, line, reading)
        elif not isinstance(record, dict):
            raise reading.error(line, f"{quote(record)} is not a record: an object or a pair.")
        elif (sentence := _read_tokens(record, line, reading)) is not None:
            shapes["tokens with tags"] += 1
            if sentence.words:
                sentences.append(sentence)
            else:
                left_out["empty record"] += 1
        elif label_studio.is_task(record):
            shapes["Label Studio"] += 1
            found = label_studio.read_task(record, line, reading, left_out)
        elif _PRODIGY_FIELDS & set(record):
            shapes["Prodigy"] += 1
            found = prodigy.read(record, line)
        else:
            found = AnnotatedText(find_text(record, line, reading), [], line)
            spans = find_spans(record, line, reading)
            without_spans += spans is None
            found.annotations = [parse_span(span, line, reading) for span in spans or ()]
            shapes[_tool(record)] += 1
        if found:
            texts.append(found)
    if texts and without_spans == shapes.total():
        cause = "no record has spans or tags. If they do, name their field with --tag-column."
        raise reading.error(texts[0].line, cause)
    reading.guesses.append(f"JSON ({' and '.join(shapes)})")
    if without_spans:
        reading.guesses.append(
            f"{count(without_spans, 'record')} with no spans field, so no entity"
        )
    reading.guesses += [f"{count(number, what)} left out" for what, number in left_out.items()]
    return sentences, texts


def _tool(record: dict[str, Any]) -> str:
    if "annotation_id" in record:
        return "Label Studio"
    return "doccano" if "Comments" in record else "text with spans"


def _read_pair(pair: list[Any], line: int, reading: Reading) -> AnnotatedText:
    if len(pair) == 2 and isinstance(pair[0], str):
        spans = find_spans(pair[1], line, reading) if isinstance(pair[1], dict) else pair[1]
        if isinstance(spans, list):
            return AnnotatedText(pair[0], [parse_span(span, line, reading) for span in spans], line)
    raise reading.error(line, f'{quote(pair)} is not a pair like [text, {{"entities": [...]}}].')


def _read_tokens(record: dict[str, Any], line: int, reading: Reading) -> Sentence | None:
    """`None` unless the record is a list of tokens, as opposed to a text with offsets."""
    options = reading.options
    words = first_field(record, names_for(options.word_column, _TOKEN_FIELDS), list)
    if words is None or any(isinstance(word, dict) for word in words):
        return None
    fields = (record.get(name) for name in names_for(options.tag_column, _TAG_FIELDS))
    lists = [value for value in fields if isinstance(value, list)]
    tags = min(lists, key=lambda value: len(value) != len(words), default=None)
    if tags is None or any(isinstance(tag, list | dict) for tag in tags):
        if isinstance(record.get("text"), str) and find_spans(record, line, reading) is not None:
            return None
        cause = f"the tokens have no list of tags; the fields are {quote(list(record), 200)}."
        raise reading.error(line, f"{cause} Name it with --tag-column.")
    if len(words) != len(tags):
        raise reading.error(
            line, f"there are {count(len(words), 'token')} but {count(len(tags), 'tag')}."
        )
    if wrong := [word for word in words if type(word) not in (str, int, float)]:
        raise reading.error(line, f"a token is {quote(wrong[0])}, not a string.")
    spaces = first_field(record, ("spaces", "trailing_whitespace"), list) or []
    return Sentence(
        [str(word) for word in words],
        ["-" if tag is None else str(tag).strip() for tag in tags],
        [line] * len(words),
        [bool(space) for space in spaces[:-1]] if len(spaces) == len(words) else [],
    )
