"""The records of a JSON, JSONL or Python file, each with its line or its number."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from .literals import read_literals
from .messages import FileError, RecordNumber

RecordTest = Callable[[dict[str, Any]], bool]

_JSON = re.compile(r"""[\s\[]*\{\s*("[^"]*"\s*:|\})|\s*\[[\s\[]*"[^"\n]*"|\s*\[\s*\]\s*$""")
# Tuples and single quotes, perhaps given a name after some comments and imports.
_PYTHON = re.compile(
    r"""(?: \s | \#.*\n | (?:import|from)\ .*\n )*
    (?: \w+(?::[^=\n]+)?\ *=\s*[\[({]
      | \[\s* (?:\#.*\n\s*)* [\[\s]* (?: \([\s(]*u?["'\[] | '.*', | \{\s*'[^'\n]*': )
      | \(["'].*["'],\s*[\[{] | \{\s*'[^'\n]*': )""",
    re.VERBOSE,
)
_VALUE_START = re.compile(r"[^\s,]")


def has_values(text: str) -> bool:
    """Whether `text` starts like JSON or Python. A column file can start with a bracket too."""
    return bool(_JSON.match(text, 0, 4096) or _PYTHON.match(text, 0, 4096))


def read_values(text: str, name: str, is_record: RecordTest) -> list[tuple[int, Any]]:
    """The records of the file `name`: one after another, in an array, or under a wrapper object.

    `is_record` tells the caller's kind of record from an object that only holds records.
    """
    if _PYTHON.match(text, 0, 4096):
        return read_literals(text, name)
    values = list(_json_values(text, name))
    if len(values) != 1:
        return values
    line, value = values[0]
    members = records_in(value, is_record)
    if members == [value]:
        return [(line, value)]
    return [(RecordNumber(number), member) for number, member in enumerate(members, 1)]


def records_in(value: Any, is_record: RecordTest) -> list[Any]:
    """The members of an array, or the records under a wrapper object, or else `value` itself."""
    if isinstance(value, list) and not _is_text_with_spans(value):
        return value
    if not isinstance(value, dict) or is_record(value):
        return [value]
    records = []
    parts = list(value.values())
    for part in parts:  # The list grows as the loop runs, so any depth is reached.
        if isinstance(part, dict) and not is_record(part):
            parts += part.values()
        elif isinstance(part, list) and any(_is_member(one, is_record) for one in part):
            records += part
    is_by_id = all(isinstance(part, dict) and is_record(part) for part in value.values())
    return records or (list(value.values()) if is_by_id else [value])


def _is_member(value: Any, is_record: RecordTest) -> bool:
    if isinstance(value, dict):
        return is_record(value) and "start" not in value  # A span has a "text" too.
    return isinstance(value, list) and _is_text_with_spans(value)


def _is_text_with_spans(value: list[Any]) -> bool:
    return len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], list | dict)


def _json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line on which it starts."""
    decoder = json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            fault = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise FileError(name, line, f"this is not valid JSON: {fault}.") from None
        except (RecursionError, ValueError):
            cause = "the JSON is nested too deeply, or has a number with thousands of digits."
            raise FileError(name, line, cause) from None
        yield line, value
