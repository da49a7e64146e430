"""The records of a JSON, JSONL or Python file, each with the line on which it starts."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from .limits import MAX_JSON_DEPTH
from .literals import read_literals
from .messages import FileError

Records = list[tuple[int, Any]]
RecordTest = Callable[[dict[str, Any]], bool]

_OPENING = re.compile(r"""\[*\{("[^"]*":|'[^']*':|\}|$)|\[+"|\[\]$""")
# Tuples and single quotes, perhaps given a name after some comments and imports.
_PYTHON = re.compile(
    r"""(?: \s | \#.*\n | (?:import|from)\ .*\n )*
    (?: \w+(?::[^=\n]+)?\ *=\s*[\[({]
      | \[\s* (?:\#.*\n\s*)* [\[\s]* (?: \([\s(]*u?["'\[] | '.*', | \{\s*'[^'\n]*': )
      | \(["'].*["'],\s*[\[{] | \{\s*'[^'\n]*': )""",
    re.VERBOSE,
)
_VALUE_START = re.compile(r"[^\s,]")
_RECORD_THEN_ANOTHER = re.compile(r"[^\n]{3,}\n+(?:[\[{]|\Z)")
_WRAPPERS = ("annotations", "data", "examples", "records", "rows", "tasks", "items", "sentences")
# Python's own decoder, unlike srsly's, says where a value ends and where a fault is.
_decode_at = json.JSONDecoder(strict=False).raw_decode


def has_values(text: str) -> bool:
    """Whether `text` starts like JSON or Python. A column file can start with a bracket too."""
    head = re.sub(r"\A\s*//.*|\s+", "", text[:4096])
    return head.startswith("[" * 8) or bool(_OPENING.match(head) or _PYTHON.match(text[:4096]))


def read_values(text: str, name: str, is_record: RecordTest) -> Records:
    """The records of the file `name`: one after another, in an array, or under a wrapper object.

    `is_record` tells the caller's kind of record from an object that only holds records.
    """
    values: Records = []
    line, counted = 1, 0
    try:
        for start, value in _json_records(text, name):
            line, counted = line + text.count("\n", counted, start), start
            values.append((line, value))
    except FileError as error:
        if values:  # The file began as JSON.
            raise
        try:
            values = read_literals(text, name)
        except FileError as other:
            raise other if _PYTHON.match(text[:4096]) else error from None
    records = []
    for line, value in values:
        inner = _unwrap(value, is_record, is_whole_file=len(values) == 1)
        records += [(line, record) for record in inner or [value]]
    return records


def _json_records(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each member of a top-level array, with its offset."""
    end = 0
    while found := _VALUE_START.search(text, end):
        start = found.start()
        value, end = _decode(text, start, name)
        # An array that starts with a string is one record, such as [text, spans].
        if not isinstance(value, list) or (value and isinstance(value[0], str)):
            yield start, value
            continue
        position = start + 1
        for member in value:  # They are decoded again only to learn where each starts.
            position = next(_VALUE_START.finditer(text, position)).start()
            yield position, member
            position = _decode_at(text, position)[1]


def _decode(text: str, start: int, name: str) -> tuple[Any, int]:
    """The JSON value at `start` and its end, or a `FileError` that says where the fault is."""
    at, cause = start, f"the JSON is nested over the limit of {MAX_JSON_DEPTH} levels."
    try:
        value, end = _decode_at(text, start)
        n_brackets = sum(text.count(bracket, start, end) for bracket in "[{")
        if n_brackets <= MAX_JSON_DEPTH or not _is_too_deep(value):
            return value, end
    except RecursionError:
        pass
    except json.JSONDecodeError as error:
        # In JSONL, the decoder notices only on a later line that a record was cut short.
        fault = "the line ends before the record does"
        if "\n" not in text[start : error.pos] or not _RECORD_THEN_ANOTHER.match(text, start):
            at, fault = error.pos, f"{error.msg.removesuffix(' at')} at column {error.colno}"
        cause = f"this is not valid JSON: {fault}."
    except ValueError:
        cause = "a number here has too many digits."
    raise FileError(name, text.count("\n", 0, at) + 1, cause)


def _unwrap(value: Any, is_record: RecordTest, *, is_whole_file: bool) -> list[Any]:
    """The records that `value` holds, if it is a wrapper. Otherwise there are none."""
    if not isinstance(value, dict) or is_record(value):
        return []
    for members in map(value.get, _WRAPPERS):
        first = members[0] if isinstance(members, list) and members else None
        is_pair = isinstance(first, list) and any(isinstance(item, list | dict) for item in first)
        if is_pair or (isinstance(first, dict) and not {"start", "start_offset"} & set(first)):
            return members or []
    if not is_whole_file:
        return []
    parts = list(value.values())
    records = list(_nested_records(value, is_record))
    if not parts or not all(isinstance(part, dict) for part in parts):
        return records
    if all(key.isdigit() for key in parts[0]):  # pandas writes each column by row number.
        return [{name: column.get(row) for name, column in value.items()} for row in parts[0]]
    return records or parts  # The latter are records by their ids.


def _nested_records(wrapper: dict[str, Any], is_record: RecordTest) -> Iterator[Any]:
    """The members of each list of records, at any depth, as under `train` and `test`."""
    for part in wrapper.values():
        objects = (one for one in part if isinstance(one, dict)) if isinstance(part, list) else ()
        if any(is_record(one) and "start" not in one for one in objects):
            yield from part
        elif isinstance(part, dict) and not is_record(part):
            yield from _nested_records(part, is_record)


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_JSON_DEPTH):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in children for item in items if isinstance(item, list | dict)]
    return bool(level)
