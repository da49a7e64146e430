"""Tagged rows to JSONL."""

import base64
import json
import math
import re
from collections.abc import Iterable
from typing import Any

from ..sources.rows import Row
from .rows import RESULT_FIELDS, Tagged, error_field

# JSON allows these unescaped, but terminals obey some and `str.splitlines` breaks at others.
_UNSAFE = re.compile("[\x80-\x9f\u2028\u2029]")


def to_jsonl(rows: Iterable[Tagged]) -> bytes:
    text = "".join(_to_line(*row) for row in rows)
    if not text.isascii():
        text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    # Half a surrogate pair has no UTF-8 form, and its Python escape is also its JSON escape.
    return text.encode("utf-8", "backslashreplace")


def to_json(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:
        return _encode(_without_nan(value))


def _to_line(row: Row, added: dict[str, Any]) -> str:
    if row.error:
        added = added | {error_field(row.fields): row.error}
    elif row.json_line and row.fields.keys().isdisjoint(RESULT_FIELDS):
        # Appending to the user's own line is quick, and keeps every number to its last digit.
        return f"{row.json_line[:-1]}, {to_json(added)[1:]}\n"
    own = {
        name: value
        for name, value in row.fields.items()
        if name in added or name not in RESULT_FIELDS
    }
    try:
        return to_json(own | added) + "\n"
    except RecursionError:  # nested just shallowly enough to be parsed
        return to_json({"raw": row.json_line} | added) + "\n"


def _from_parquet(value: Any) -> str:
    """Write a value for which JSON has no type."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_from_parquet).encode
