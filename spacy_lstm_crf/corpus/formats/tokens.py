"""Records that have a tag for each token: in two lists, in two strings, or token by token."""

import re
from typing import Any

from ...sources.fields import Fields
from ..problems import count, quote
from ..records import Reading, Sentence, Tokens
from .cells import is_tag
from .fields import TEXT_FIELDS, names_for
from .spans import has_span_field

_TOKEN_FIELDS = (
    *("tokens", "words", "tokenizedtext", "text", "sentence", "token", "word"),
    *("sentences", "paragraphs", "rawwords"),
)
_TAG_FIELDS = (
    *("nertags", "ner", "nerlabels", "nertag", "netags", "bio", "biotags", "iobtags"),
    *("entitytags", "wordlabels", "labels", "label", "entities"),
)
# Beside any other annotation, these hold parts of speech.
_LAST_TAG_FIELDS = ("tags", "tag")
_WORD_KEYS = ("orth", "text", "token", "word", "form")
_TAG_KEYS = ("ner", "nertag", "ne", "ent", "entity", "label")


def split_tags(cell: str) -> list[str]:
    """The tags in a string that has nothing else, with spaces or commas between."""
    tags = re.split(r"[\s,]+", cell.strip())
    return tags if all(is_tag(tag) or tag.isdigit() for tag in tags) else []


def read_tokens(record: Any, line: int, reading: Reading) -> list[Sentence] | None:
    """The sentences of a `Fields` or a list; `None` if it has spans in place of tags."""
    if isinstance(record, list):
        return _from_items(record, line, reading, _TAG_KEYS + _LAST_TAG_FIELDS)
    options = reading.options
    words = record.first(names_for(options.word_column, _TOKEN_FIELDS), list)
    has_spans = has_span_field(record, reading)
    last_resort = () if has_spans else _LAST_TAG_FIELDS
    values = map(record.get, names_for(options.tag_column, _TAG_FIELDS + last_resort))
    split = [split_tags(each) or None if isinstance(each, str) else each for each in values]
    lists: list[list] = [each for each in split if isinstance(each, list)]
    if words and isinstance(words[0], list):  # a list for each sentence
        for each in lists:
            if _lengths(each) == _lengths(words) and _has_tags(each[0]):
                return [_sentence(a, b, line, reading) for a, b in zip(words, each, strict=True)]
    if words and isinstance(words[0], list | dict):
        return _from_items(words, line, reading, _TAG_KEYS + last_resort)
    lists = [each for each in lists if not any(isinstance(tag, list | dict) for tag in each)]
    if words is None:
        text = record.first(names_for(options.word_column, _TOKEN_FIELDS + TEXT_FIELDS), str)
        lists = [each for each in lists if _has_tags(each)]
        if text is None or not lists or (has_spans and len(lists[0]) != len(text.split())):
            return None
        words = list(text) if len(text) == len(lists[0]) > len(text.split()) else text.split()
    elif words and has_spans and all(len(each) != len(words) for each in lists):
        return None
    if not lists:
        fields = quote(list(record.written), 200)
        cause = f"the tokens have no list of tags; the fields are {fields}."
        raise reading.error(line, f"{cause} Name it with --tag-column.")
    tags = min(lists, key=lambda each: len(each) != len(words))
    sentence = _sentence(words, tags, line, reading)
    sentence.spaces = _own_spaces(record, sentence.words)[:-1]
    return [sentence]


def find_tokens(record: Fields, reading: Reading) -> Tokens | None:
    """The plain tokens of a record that has spans, which may count them."""
    words = record.first(names_for(reading.options.word_column, _TOKEN_FIELDS), list)
    if not words:
        return None
    sentences = words if all(isinstance(each, list) for each in words) else [words]
    tokens = Tokens([], [], [])
    for sentence in filter(None, sentences):
        if not all(type(word) in (str, int, float) for word in sentence):
            return None
        tokens.sentence_starts.append(len(tokens.words))
        tokens.words += [str(word) or " " for word in sentence]
    tokens.spaces = _own_spaces(record, tokens.words)
    return tokens if tokens.words else None


def _from_items(
    items: list, line: int, reading: Reading, keys: tuple[str, ...]
) -> list[Sentence] | None:
    """An object or a row for each token, as spaCy 2, Stanza and NLTK write them, at any depth."""
    options = reading.options
    if items and all(isinstance(item, dict) for item in items):
        objects = _without_parts([Fields(item) for item in items])
        parts = [each.first(("sentences", "tokens"), list) for each in objects]
        if parts[0] is None:
            words = [each.first(_WORD_KEYS) for each in objects]
            tags = [each.first(names_for(options.tag_column, keys)) for each in objects]
            is_tokens = None not in words and any(isinstance(tag, str | int) for tag in tags)
            return [_sentence(words, tags, line, reading)] if is_tokens else None
    elif items and all(isinstance(item, list) and item for item in items):
        if len(items) == 2 and _has_tags(items[1]) and all(map(split_tags, map(str, items[1]))):
            return [_sentence(items[0], items[1], line, reading)]
        if not isinstance(items[0][0], list | dict):
            tags = [item[-1] for item in items]
            is_rows = len(set(map(len, items))) == 1 and len(items[0]) > 1 and _has_tags(tags)
            return (
                [_sentence([item[0] for item in items], tags, line, reading)] if is_rows else None
            )
        parts = items
    else:
        return None
    found = [s for part in parts for s in _from_items(part or [], line, reading, keys) or ()]
    return found or None


def _without_parts(tokens: list[Fields]) -> list[Fields]:
    """Stanza lists a token of several words, with its tag, and then those words."""
    parts = {str(i) for each in tokens if isinstance(each.get("id"), list) for i in each["id"]}
    return [each for each in tokens if str(each.get("id")) not in parts]


def _sentence(words: list, tags: list, line: int, reading: Reading) -> Sentence:
    if len(words) != len(tags):
        cause = f"there are {count(len(words), 'token')} but {count(len(tags), 'tag')}."
        raise reading.error(line, cause)
    if wrong := [word for word in words if type(word) not in (str, int, float)]:
        raise reading.error(line, f"a token is {quote(wrong[0])}, not a string.")
    names = ["-" if tag is None else str(tag).strip() for tag in tags]
    return Sentence([str(word) for word in words], names, [line] * len(words))


def _own_spaces(record: Fields, words: list[str]) -> list[bool]:
    spaces = record.first(("spaces", "trailingwhitespace"), list) or []
    return [bool(space) for space in spaces] if len(spaces) == len(words) else []


def _has_tags(values: Any) -> bool:
    """Whether these are tags, and not a text's classes."""
    if not isinstance(values, list) or not values:
        return False
    return any(isinstance(each, str) and is_tag(each) for each in values) or all(
        type(each) in (int, str) and str(each).isdigit() for each in values
    )


def _lengths(sentences: list) -> list[int]:
    return [len(each) if isinstance(each, list) else -1 for each in sentences]
