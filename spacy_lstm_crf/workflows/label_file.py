"""`labels.yml`, which says what each label means and how its entities can be found.

    DRUG:
      description: A medicine, by its brand or generic name.
      examples: [aspirin, Lipitor]
      terms: drugs.csv
    ORDER_ID:
      regex: 'ORD-[0-9]{4}'
    EMAIL:
      builtin: email

The file is read as YAML nodes and not as values. So all of it is text, even `NO` and `007`, and an
error can name its line.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..errors import InputError
from ..pipeline.rules import Rule
from ..sources.messages import FileError, quote
from ..sources.text import decode

MAX_BYTES = 1 << 20
_KEYS = ("description", "examples", "terms", "regex", "builtin", "region")
_QUOTE_REGEX = r"Put a regex in single quotes, as in regex: '[A-Z]\d+'."


@dataclass(frozen=True)
class LabelSpec:
    """All that `labels.yml` says of one label. `terms` are the paths of term lists."""

    description: str = ""
    examples: tuple[str, ...] = ()
    terms: tuple[Path, ...] = ()
    rules: tuple[Rule, ...] = ()


def read_label_file(path: Path) -> dict[str, LabelSpec]:
    """The labels of a `labels.yml`, in its order. Raises `InputError` with the line at fault."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FileError(path, None, f"{error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise FileError(path, None, "it is over the limit of 1 MB. Name long lists under `terms`.")
    text = decode(data, str(path), None)[0]
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        advice = f"Indent with spaces, and quote any text that has ': ' in it. {_QUOTE_REGEX}"
        cause = f"this is not valid YAML ({problem}). {advice}"
        raise FileError(path, mark and mark.line + 1, cause) from None
    if not isinstance(root, MappingNode) or not root.value:
        cause = "it has no labels. Write each as `LABEL:`, with its description or rules below it."
        raise FileError(path, None, cause)
    return _LabelFile(path, text).labels(root)


@dataclass(frozen=True)
class _LabelFile:
    path: Path
    text: str

    def labels(self, root: MappingNode) -> dict[str, LabelSpec]:
        labels = {}
        for label, (key, value) in self._entries(root).items():
            if not label or label.startswith("!") or label in _KEYS:
                raise self._error(
                    key, f"{quote(label)} cannot be a label. Indent a label's keys below it."
                )
            labels[label] = self._label(label, value)
        return labels

    def _label(self, label: str, node: Node) -> LabelSpec:
        if not isinstance(node, MappingNode):
            return LabelSpec(self._text(node, f"The description of {label}"))
        values: dict[str, Node] = {}
        for name, (key, value) in self._entries(node).items():
            if name not in _KEYS:
                cause = f"{label} has the key {quote(name)}. The keys are: {', '.join(_KEYS)}."
                raise self._error(key, cause)
            values[name] = value
        description = values.get("description")
        return LabelSpec(
            self._text(description, f"The description of {label}") if description else "",
            tuple(filter(None, self._texts(values.get("examples"), "An example"))),
            tuple(map(self._term_list, _items(values.get("terms")))),
            tuple(self._rules(label, values)),
        )

    def _rules(self, label: str, values: dict[str, Node]) -> list[Rule]:
        regions = tuple(map(str.upper, self._texts(values.get("region"), "A region")))
        fields: list[tuple[Node, dict]] = [
            (item, {"regex": self._regex(item, values["regex"])})
            for item in _items(values.get("regex"), keep_empty=True)
        ]
        for item in _items(values.get("builtin")):
            name = self._text(item, "A builtin").lower()
            fields.append((item, {"builtin": name, "regions": regions * (name == "phone")}))
        rules = []
        for item, own in fields:
            try:
                rules.append(Rule(label, **own))
            except InputError as error:
                raise self._error(item, str(error)) from None
        if regions and not any(rule.regions for rule in rules):
            raise self._error(values["region"], "`region` is only for `builtin: phone`.")
        return rules

    def _regex(self, item: Node, value: Node) -> str:
        """Refuse the patterns that YAML reads, without an error, as something else."""
        if isinstance(item, ScalarNode) and item.value:
            is_class = getattr(value, "flow_style", False) and not item.style  # [A-Z]
            is_cut_short = not item.style and re.match(r" +#\S", self.text[item.end_mark.index :])
            has_backspace = "\b" in item.value  # "\b" in double quotes
            if not (is_class or is_cut_short or has_backspace):
                return item.value.rstrip("\n") if item.style in ("|", ">") else item.value
        raise self._error(item, f"YAML does not read this regex as it is written. {_QUOTE_REGEX}")

    def _term_list(self, item: Node) -> Path:
        path = self.path.parent / Path(self._text(item, "A term list's path")).expanduser()
        if not os.path.exists(path):
            cause = f"there is no term list {path}. `terms` names files, relative to this one."
            raise self._error(item, cause)
        return path

    def _entries(self, node: MappingNode) -> dict[str, tuple[Node, Node]]:
        """The key and the value of each name. YAML itself would drop a repeated one silently."""
        entries: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            name = self._text(key, "A label or key")
            if name in entries:
                cause = f"{quote(name)} is given twice. Give it once, with a list if need be."
                raise self._error(key, cause)
            entries[name] = key, value
        return entries

    def _texts(self, node: Node | None, what: str) -> list[str]:
        return [self._text(item, what) for item in _items(node)]

    def _text(self, node: Node, what: str) -> str:
        if not isinstance(node, ScalarNode):
            raise self._error(node, f"{what} must be a text. Put it in quotes.")
        return node.value.strip()

    def _error(self, node: Node, cause: str) -> FileError:
        return FileError(self.path, node.start_mark.line + 1, cause)


def _items(node: Node | None, *, keep_empty: bool = False) -> list[Node]:
    """The items of a list. A single value is a list of one, and a key with no value has none."""
    if isinstance(node, SequenceNode):
        return node.value
    return [node] if node and (node.value or keep_empty) else []
