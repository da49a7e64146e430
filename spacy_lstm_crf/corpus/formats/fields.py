"""The fields of a record, under the names that tools and data sets give them."""

from typing import Any

from ...sources.fields import plain
from ...sources.literals import parse_cell

TEXT_FIELDS = ("text", "data", "content", "sentence", "fulltext", "rawtext")
SPAN_FIELDS = (
    *("spans", "entities", "ents", "label", "labels", "annotations", "ner"),
    *("annotation", "entitylist", "mentions", "entitymentions", "namedentities", "nerspans"),
)


def names_for(choice: int | str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    """The field that a flag names, or else the usual ones."""
    return usual if choice is None else (plain(str(choice)),)


def with_cells_parsed(record: dict[str, Any], text_names: tuple[str, ...]) -> dict[str, Any]:
    """A table holds a list as a string. A text that only looks like one stays a text."""
    strings = ((name, value) for name, value in record.items() if isinstance(value, str))
    parsed = {name: found for name, value in strings if (found := parse_cell(value)) is not None}
    for name in [name for name in parsed if plain(name) in text_names]:
        found = parsed[name]
        is_words = isinstance(found, list) and all(isinstance(word, str) for word in found)
        if len(parsed) == 1 or not found or not (is_words or plain(name) == "data"):
            del parsed[name]
    return record | parsed
