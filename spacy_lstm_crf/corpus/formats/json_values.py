"""The records of a JSON or JSONL file, each with the line on which it starts."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..records import Reading

MAX_DEPTH = 100

_OPENING = re.compile(r"""\[*\{("[^"]*":|'[^']*':|\}|$)|\[+"|\[\(["']|\[\]$""")
_SPACE = re.compile(r"\s*")
_RECORD_THEN_ANOTHER = re.compile(r"[^\n]{3,}\n+(?:[\[{]|\Z)")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WRAPPERS = ("annotations", "data", "examples", "records", "rows", "tasks", "items", "sentences")
# Python's own decoder, unlike srsly's, says where a value ends and where a fault is.
_DECODER = json.JSONDecoder(strict=False)


def is_json(text: str) -> bool:
    """A column file can open with a bracket too, but its tag comes next."""
    head = re.sub(r"\A\s*//.*|\s+", "", text[:4096])
    return head.startswith("[" * 8) or _OPENING.match(head) is not None


def json_records(text: str, reading: Reading) -> Iterator[tuple[int, Any]]:
    """Values one after another, the members of an array, or those of an array in an object."""
    return _Parser(text, reading).records()


class _Parser:
    def __init__(self, text: str, reading: Reading):
        self._text, self._reading = text, reading
        self._position = self._counted = 0
        self._line = 1

    def records(self) -> Iterator[tuple[int, Any]]:
        while self._peek():
            start, line = self._position, self._current_line()
            if self._is_array_of_records():
                yield from self._members()
                continue
            value = self._value()
            key = _wrapper_key(value)
            if key is None:
                yield line, self._mended(value, start, line)
                continue
            end, self._position = self._position, start + 1
            while self._key() != key:
                self._value()
                self._take(",")
            yield from self._members()
            self._position = end

    def _is_array_of_records(self) -> bool:
        """As opposed to one `[text, annotations]` pair."""
        start = self._position
        found = self._take("[") and self._peek() != '"'
        self._position = start
        return found

    def _members(self) -> Iterator[tuple[int, Any]]:
        self._take("[")
        while not self._take("]"):
            start, line = self._position, self._current_line()
            yield line, self._mended(self._value(), start, line)
            if not self._take(",") and self._peek() != "]":
                cause = "expecting ',' or ']'" if self._peek() else "the file ends inside a list"
                raise self._reading.error(self._current_line(), f"this is not valid JSON: {cause}.")

    def _key(self) -> str:
        self._peek()
        key, self._position = _DECODER.raw_decode(self._text, self._position)
        self._take(":")
        return key

    def _value(self) -> Any:
        self._peek()
        start, line = self._position, self._current_line()
        too_deep = f"the JSON is nested over the limit of {MAX_DEPTH} levels."
        try:
            value, self._position = _DECODER.raw_decode(self._text, start)
        except RecursionError:
            raise self._reading.error(line, too_deep) from None
        except json.JSONDecodeError as error:
            # In JSONL, the fault of a line that is cut short shows only further on.
            if error.lineno > line and _RECORD_THEN_ANOTHER.match(self._text, start):
                cause = "the line ends before the record does"
            else:
                line, cause = (
                    error.lineno,
                    f"{error.msg.removesuffix(' at')} at column {error.colno}",
                )
            raise self._reading.error(line, f"this is not valid JSON: {cause}.") from None
        except ValueError:
            raise self._reading.error(line, "a number here has too many digits.") from None
        brackets = sum(self._text.count(bracket, start, self._position) for bracket in "[{")
        if brackets > MAX_DEPTH and _is_too_deep(value):
            raise self._reading.error(line, too_deep)
        return value

    def _mended(self, value: Any, start: int, line: int) -> Any:
        """Half of an emoji, as left by cutting a text in JavaScript, cannot be stored."""
        if not _ESCAPED_SURROGATE.search(self._text, start, self._position):
            return value
        mended, number = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        if not number:
            return value
        cause = "the record has half of a UTF-16 pair"
        self._reading.report(line, "broken character", cause, "replaced it with U+FFFD")
        return json.loads(mended)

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


def _wrapper_key(value: Any) -> str | None:
    """The key of the records in `{"classes": [...], "annotations": [...]}` and its like."""
    if not isinstance(value, dict) or "text" in value or isinstance(value.get("data"), dict | str):
        return None
    for key in _WRAPPERS:
        members = value.get(key)
        if isinstance(members, list) and members and isinstance(members[0], list | dict):
            is_span = isinstance(members[0], dict) and {"start", "start_offset"} & set(members[0])
            return None if is_span else key
    return None


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in children for item in items if isinstance(item, list | dict)]
        if not level:
            return False
    return True
