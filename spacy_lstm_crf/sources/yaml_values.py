"""YAML in which every value is text, so that `NO`, `007` and `1.10` stay as they are written."""

from typing import Any

import yaml

from .messages import FileError, quote


class Scalar(str):
    """A text that knows its line, and the quote, `|` or `>` that it is written with, if any."""

    line: int
    style: str | None


class _Loader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> Scalar:
        scalar = Scalar(node.value)
        scalar.line, scalar.style = node.start_mark.line + 1, node.style
        return scalar

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        unseen = set(mapping)
        for key, _ in node.value:
            if key.value not in unseen:  # YAML itself would drop the earlier one silently.
                problem = f"{quote(key.value)} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            unseen.remove(key.value)
        return mapping


def read_yaml(text: str, name: str) -> Any:
    """The file `name` as dicts, lists and `Scalar`s. Raises `FileError` with the line at fault."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        cause = (
            f"this is not valid YAML ({problem}). Indent with spaces, put a space after each key's "
            "colon, and put single quotes around a regex or a text that has ': ' in it."
        )
        raise FileError(name, mark and mark.line + 1, cause) from None
