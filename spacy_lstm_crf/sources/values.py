"""The records of a JSON, JSONL or Python file, each with the line on which it starts."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from .fields import match_field
from .limits import MAX_JSON_DEPTH
from .literals import read_literals
from .messages import FileError

Records = list[tuple[int, Any]]

_OPENING = re.compile(r"""\[*\{("[^"]*":|'[^']*':|\}|$)|\[+"|\[\]$""")
# Tuples and single quotes, perhaps given a name after some comments and imports.
_PYTHON = re.compile(
    r"""(?: \s | \#.*\n | (?:import|from)\ .*\n )*
    (?: \w+(?::[^=\n]+)?\ *=\s*[\[({]
      | \[\s* (?:\#.*\n\s*)* [\[\s]* (?: \([\s(]*u?["'\[] | '.*', | \{\s*'[^'\n]*': )
      | \(["'].*["'],\s*[\[{] | \{\s*'[^'\n]*': )""",
    re.VERBOSE,
)
_SPACE = re.compile(r"\s*")
_RECORD_THEN_ANOTHER = re.compile(r"[^\n]{3,}\n+(?:[\[{]|\Z)")
_WRAPPERS = ("annotations", "data", "examples", "records", "rows", "tasks", "items", "sentences")
# Python's own decoder, unlike srsly's, says where a value ends and where a fault is.
_DECODER = json.JSONDecoder(strict=False)


def has_values(text: str) -> bool:
    """A column file can open with a bracket too, but its tag comes next."""
    head = re.sub(r"\A\s*//.*|\s+", "", text[:4096])
    return head.startswith("[" * 8) or bool(_OPENING.match(head) or _PYTHON.match(text[:4096]))


def read_values(text: str, name: str, text_field: str = "text") -> Records:
    """Values one after another, the members of an array, or the records that an object holds."""
    parser = _Parser(text, name, text_field)
    try:
        records = list(parser.records())
    except FileError as error:
        if parser.n_values:  # it began as JSON
            raise
        try:
            records = read_literals(text, name)
        except FileError as other:
            raise other if _PYTHON.match(text[:4096]) else error from None
    if len(records) == 1 and _may_hold_records(records[0][1], text_field):
        return [(records[0][0], record) for record in _inner_records(records[0][1])]
    return records


class _Parser:
    def __init__(self, text: str, name: str, text_field: str):
        self._text, self._name, self._text_field = text, name, text_field
        self._position = self._counted = self.n_values = 0
        self._line = 1

    def records(self) -> Iterator[tuple[int, Any]]:
        while self._peek():
            start, line = self._position, self._current_line()
            is_array = self._take("[") and self._peek() != '"'  # and no [text, spans] pair
            self._position = start
            if is_array:
                yield from self._members()
            elif (key := _wrapper_key(value := self._value(), self._text_field)) is None:
                yield line, value
            else:  # parsed again, for the line of each record
                end, self._position = self._position, start + 1
                while self._value() != key:
                    _ = self._take(":"), self._value(), self._take(",")
                self._take(":")
                yield from self._members()
                self._position = end
            self.n_values += 1

    def _members(self) -> Iterator[tuple[int, Any]]:
        self._take("[")
        while not self._take("]"):
            yield self._current_line(), self._value()
            if not self._take(",") and self._peek() != "]":
                cause = "expecting ',' or ']'" if self._peek() else "the file ends inside a list"
                raise FileError(
                    self._name, self._current_line(), f"this is not valid JSON: {cause}."
                )

    def _value(self) -> Any:
        self._peek()
        start, line = self._position, self._current_line()
        cause = f"the JSON is nested over the limit of {MAX_JSON_DEPTH} levels."
        try:
            value, self._position = _DECODER.raw_decode(self._text, start)
            brackets = sum(self._text.count(bracket, start, self._position) for bracket in "[{")
            if brackets <= MAX_JSON_DEPTH or not _is_too_deep(value):
                return value
        except RecursionError:
            pass
        except json.JSONDecodeError as error:
            # In JSONL, the fault of a line that is cut short shows only further on.
            fault = "the line ends before the record does"
            if error.lineno == line or not _RECORD_THEN_ANOTHER.match(self._text, start):
                line, fault = (
                    error.lineno,
                    f"{error.msg.removesuffix(' at')} at column {error.colno}",
                )
            cause = f"this is not valid JSON: {fault}."
        except ValueError:
            cause = "a number here has too many digits."
        raise FileError(self._name, line, cause)

    def _peek(self) -> str:
        if space := _SPACE.match(self._text, self._position):
            self._position = space.end()
        return self._text[self._position : self._position + 1]

    def _take(self, char: str) -> bool:
        found = self._peek() == char
        self._position += found
        return found

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = max(self._counted, self._position)
        return self._line


def _may_hold_records(value: Any, text_field: str) -> bool:
    if not isinstance(value, dict) or isinstance(value.get("tokens"), list):
        return False
    if isinstance(value.get("data"), dict | str):  # one of Label Studio's tasks
        return False
    field = match_field(value, text_field)
    return field is None or isinstance(value[field], dict)


def _wrapper_key(value: Any, text_field: str) -> str | None:
    """The key of the records in `{"classes": [...], "annotations": [...]}` and its like."""
    if not _may_hold_records(value, text_field):
        return None
    for key in _WRAPPERS:
        members = value.get(key)
        first = members[0] if isinstance(members, list) and members else None
        if isinstance(first, dict):
            return None if {"start", "start_offset"} & set(first) else key  # spans
        if isinstance(first, list):
            return key if any(isinstance(item, list | dict) for item in first) else None  # words
    return None


def _inner_records(whole: dict[str, Any]) -> list[Any]:
    """Records by id or in lists such as `train` and `test`, or pandas' columns by row number."""
    parts = list(whole.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if not all(key.isdigit() for key in parts[0]):
            return parts
        return [{name: column.get(row) for name, column in whole.items()} for row in parts[0]]
    lists = [part for part in parts if part and isinstance(part, list)]
    if lists and all(
        isinstance(part[0], dict) and "text" in part[0] and "start" not in part[0] for part in lists
    ):
        return list(chain.from_iterable(lists))
    return [whole]


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_JSON_DEPTH):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in children for item in items if isinstance(item, list | dict)]
    return bool(level)
