"""The fields of a record, under the names that tools and data sets give them."""

import re
from functools import lru_cache
from typing import Any

from ...sources.literals import parse_cell

TEXT_FIELDS = ("text", "data", "content", "sentence", "fulltext", "rawtext")
SPAN_FIELDS = (
    *("spans", "entities", "ents", "label", "labels", "annotations", "ner"),
    *("annotation", "entitylist", "mentions", "entitymentions", "namedentities", "nerspans"),
)


@lru_cache(maxsize=1000)
def plain(name: str) -> str:
    """A name without case, spaces or marks: `start_offset` and `startOffset` are one."""
    return re.sub(r"[\W_]", "", name.lower())


class Fields(dict[str, Any]):
    """A record by the plain form of its names. `written` is the record as it came."""

    def __init__(self, written: dict[str, Any]):
        # Of `label` and `_label`, the former counts.
        names = sorted(written, key=lambda name: (-len(name), name.islower()))
        super().__init__((plain(name), written[name]) for name in names)
        self.written = written

    def first(self, names: tuple[str, ...], kind: Any = object) -> Any:
        """The value of the first of `names` that is there and is a `kind`; `None` if none is."""
        values = map(self.get, names)
        return next((each for each in values if each is not None and isinstance(each, kind)), None)


def names_for(choice: int | str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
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
