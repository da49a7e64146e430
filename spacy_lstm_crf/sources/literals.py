"""Python literals, as people save spaCy's training data. They are parsed, and never run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from .limits import MAX_ROW_CHARS
from .messages import FileError

_FAULTS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)
# A string or a number, and any space that is all there is between it and the next.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\d+)(\s+(?=['"\d-]))?""")


def read_literals(text: str, name: str) -> list[tuple[int, Any]]:
    """The records in each literal that stands alone or is given a name, with their lines."""
    if len(text) > MAX_ROW_CHARS:  # The parser needs about a hundred times that in memory.
        cause = f"Python data is read up to {MAX_ROW_CHARS:,} characters. Save it as JSON."
        raise FileError(name, None, cause)
    records = []
    line = None
    try:
        for node in _record_nodes(_parse(text.lstrip(" "), "exec")):
            line = node.lineno
            records.append((line, _as_json(ast.literal_eval(node))))
    except _FAULTS as error:
        why = error.msg if isinstance(error, SyntaxError) else "only plain values are read"
        line = getattr(error, "lineno", line)
        raise FileError(name, line, f"this is not a Python literal: {why}.") from None
    return records


def parse_cell(cell: str) -> list[Any] | dict[str, Any] | None:
    """The list or object in a cell, as JSON, Python or NumPy writes it; `None` if there is none."""
    cell = cell.strip()
    if cell.startswith("```"):  # LLMs put their JSON in a Markdown block.
        cell = cell.strip("`").removeprefix("json").strip()
    if cell[:1] + cell[-1:] not in ("[]", "{}") or len(cell) > MAX_ROW_CHARS:
        return None
    try:
        return json.loads(cell, strict=False)
    except _FAULTS:
        # NumPy writes no commas, and Python would join its strings into one.
        cell = _ITEM.sub(lambda match: match[1] + "," if match[2] else match[1], cell)
    try:
        return _as_json(ast.literal_eval(_parse(cell, "eval")))
    except _FAULTS:
        return None


def _parse(text: str, mode: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about backslashes in strings.
        return ast.parse(text, mode=mode)


def _record_nodes(module: ast.Module) -> Iterator[ast.expr]:
    for statement in module.body:
        value = getattr(statement, "value", None)
        if isinstance(value, ast.Dict):
            yield value
        elif isinstance(value, ast.List | ast.Tuple):
            is_plain = [isinstance(item, ast.Constant) for item in value.elts]
            if not all(is_plain):  # That would be a list of labels.
                yield from [value] if is_plain[0] else value.elts
        elif not isinstance(value or statement, ast.Constant | ast.Import | ast.ImportFrom):
            raise SyntaxError("it is code, which is never run", ("", statement.lineno, 1, ""))


def _as_json(value: Any) -> Any:
    """The value with lists for its tuples and sets, and strings for its keys."""
    return json.loads(json.dumps(value, default=list))
