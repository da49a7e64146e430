"""Records that have a tag for each token: in two lists, in two strings, or token by token."""

import re

from ...sources.fields import Fields
from ...sources.messages import count, quote
from ..records import Reading, Sentence, Tokens
from ..tags import is_tag
from .fields import TEXT_FIELDS, names_for
from .spans import has_span_field

_TOKEN_FIELDS = ("tokens", "words", "tokenizedtext", "text", "sentence", "token", "word")
# spaCy 2 and Stanza nest the objects for their tokens under these.
_PART_FIELDS = ("paragraphs", "sentences", "tokens")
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


def read_tokens(record: Fields, line: int, reading: Reading) -> list[Sentence] | None:
    """The record's sentences; `None` if it has spans in place of tags."""
    options = reading.options
    words = record.first(names_for(options.word_column, _TOKEN_FIELDS + _PART_FIELDS), list)
    has_spans = has_span_field(record, reading)
    last_resort = () if has_spans else _LAST_TAG_FIELDS
    if words and isinstance(words[0], list | dict):
        return _from_objects(words, line, reading, _TAG_KEYS + last_resort)
    values = map(record.get, names_for(options.tag_column, _TAG_FIELDS + last_resort))
    split = (split_tags(each) or None if isinstance(each, str) else each for each in values)
    lists = [each for each in split if isinstance(each, list)]
    lists = [each for each in lists if not any(isinstance(tag, list | dict) for tag in each)]
    if words is None:
        text = record.first(names_for(options.word_column, _TOKEN_FIELDS + TEXT_FIELDS), str)
        # A list with no tag in it holds the text's classes.
        lists = [each for each in lists if any(split_tags(str(tag)) for tag in each)]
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
    if not words or not all(type(word) in (str, int, float) for word in words):
        return None
    words = [str(word) or " " for word in words]
    return Tokens(words, _own_spaces(record, words), [0])


def _from_objects(
    items: list, line: int, reading: Reading, tag_keys: tuple[str, ...]
) -> list[Sentence] | None:
    """The sentences of an object for each token, in lists or other objects at any depth."""
    parts = [Fields(each).first(_PART_FIELDS) if isinstance(each, dict) else each for each in items]
    if all(isinstance(part, list) for part in parts):
        found = (_from_objects(part, line, reading, tag_keys) for part in parts)
        return [sentence for sentences in found for sentence in sentences or ()] or None
    if not all(isinstance(item, dict) for item in items):
        return None
    # Stanza lists a token of several words, with its tag, and then those words.
    inside = {str(i) for item in items if isinstance(item.get("id"), list) for i in item["id"]}
    tokens = [Fields(item) for item in items if str(item.get("id")) not in inside]
    words = [token.first(_WORD_KEYS) for token in tokens]
    tags = [token.first(names_for(reading.options.tag_column, tag_keys)) for token in tokens]
    is_tagged = None not in words and any(isinstance(tag, str | int) for tag in tags)
    return [_sentence(words, tags, line, reading)] if is_tagged else None


def _sentence(words: list, tags: list, line: int, reading: Reading) -> Sentence:
    if len(words) != len(tags):
        cause = f"the record has {count(len(words), 'token')} but {count(len(tags), 'tag')}."
        raise reading.error(line, cause)
    if wrong := [word for word in words if type(word) not in (str, int, float)]:
        raise reading.error(line, f"a token is {quote(wrong[0])}, not a string.")
    names = ["-" if tag is None else str(tag).strip() for tag in tags]
    return Sentence([str(word) for word in words], names, [line] * len(words))


def _own_spaces(record: Fields, words: list[str]) -> list[bool]:
    spaces = record.first(("spaces", "trailingwhitespace"), list) or []
    return [bool(space) for space in spaces] if len(spaces) == len(words) else []
