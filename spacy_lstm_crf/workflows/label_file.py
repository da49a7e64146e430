"""`labels.yml`, which says what each label means and how its entities can be found.

For example:

    DRUG:
      description: A medicine, by its brand or generic name.
      examples: [aspirin, Lipitor]
      terms: drugs.csv
    ORDER_ID:
      regex: 'ORD-[0-9]{4}'
    EMAIL:
      builtin: email
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from ..errors import InputError
from ..pipeline.rules import Rule
from ..sources.messages import FileError, quote
from ..sources.text import decode, unify_lines
from ..sources.yaml_values import Scalar, read_yaml

MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class LabelSpec:
    """All that `labels.yml` says of one label. `terms` are the paths of term lists."""

    description: str = ""
    examples: tuple[str, ...] = ()
    terms: tuple[Path, ...] = ()
    rules: tuple[Rule, ...] = ()


def _as_list(value: Any) -> list[Any]:
    """A single value is a list of one, and a key with no value has none."""
    if isinstance(value, list):
        return value
    return [value] if value else []


_Text = Annotated[str, StringConstraints(strip_whitespace=True)]
_Texts = Annotated[list[_Text], BeforeValidator(_as_list)]


class _Entry(BaseModel, extra="forbid"):
    """The keys under one label, as the file has them."""

    description: _Text = ""
    examples: _Texts = []
    terms: _Texts = []
    regex: str | list[str] = []
    builtin: _Texts = []
    region: _Texts = []


_KEYS = list(_Entry.model_fields)
# With no plain space after its colon, a key is no key to YAML, but a part of the description.
_LOST_KEY = re.compile(rf"(?i)^[a-z]+\s*[:：=]|^(regex|builtin)\s|\b({'|'.join(_KEYS)})\s*[:：=]")


def read_label_file(path: Path) -> dict[str, LabelSpec]:
    """The labels of a `labels.yml`, in its order. Raises `InputError` with the line at fault."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FileError(path, None, f"{error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise FileError(path, None, "it is over the limit of 1 MB. Name long lists under `terms`.")
    text = unify_lines(decode(data, str(path), None)[0])
    labels = read_yaml(text, str(path))
    if not isinstance(labels, dict) or not labels:
        cause = "it has no labels. Write each as `LABEL:`, with its description or rules below it."
        raise FileError(path, None, cause)
    lines = [*text.splitlines(), ""]
    return {label.strip(): _read_label(label, keys, path, lines) for label, keys in labels.items()}


def _read_label(label: Scalar, value: Any, path: Path, lines: list[str]) -> LabelSpec:
    name = label.strip()
    keys = value if isinstance(value, dict) else {"description": value}

    def error_at(key: object, cause: str) -> FileError:
        places = (getattr(each, "line", label.line) for each in keys if each == key)
        return FileError(path, next(places, label.line), cause)

    if not name or name.startswith("!") or name in _KEYS:
        raise error_at(None, f"{quote(name)} cannot be a label. Indent a label's keys below it.")
    try:
        entry = _Entry.model_validate(keys)
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        cause = f"{name} has the key {quote(key)}. The keys are: {', '.join(_KEYS)}."
        if key in _KEYS:
            cause = f"the {key} of {name} must be text. Put each text in single quotes."
        raise error_at(key, cause) from None
    if _LOST_KEY.search(entry.description) and not keys["description"].style:
        cause = "put a plain space after the key's colon, or quotes around a description."
        raise FileError(path, keys["description"].line, cause)

    term_lists = tuple(path.parent / Path(each).expanduser() for each in entry.terms)
    if lost := next((each for each in term_lists if not os.path.exists(each)), None):
        cause = f"there is no term list {lost}. `terms` names files, relative to this one."
        raise error_at("terms", cause)
    builtins, regions = list(map(str.lower, entry.builtin)), tuple(map(str.upper, entry.region))
    if regions and "phone" not in builtins:
        raise error_at("region", "`region` is only for `builtin: phone`.")
    try:
        regexes = keys.get("regex", [])
        listed = regexes if isinstance(regexes, list) else [regexes]
        rules = [Rule(name, _regex_as_written(each, lines)) for each in listed]
    except InputError as error:
        raise error_at("regex", str(error)) from None
    try:
        for builtin in builtins:
            rules.append(Rule(name, builtin=builtin, regions=regions if builtin == "phone" else ()))
    except InputError as error:
        raise error_at("builtin", str(error)) from None
    examples = tuple(filter(None, entry.examples))
    return LabelSpec(entry.description, examples, term_lists, tuple(rules))


def _regex_as_written(regex: Scalar, lines: list[str]) -> str:
    """Refuse the patterns that YAML reads, without an error, as something else."""
    before, _, after = lines[regex.line - 1].partition(regex or "\n")
    is_in_brackets = "[" in before  # YAML reads [A-Z] as a list.
    is_cut_short = re.match(r" +#\S", after)  # It reads the end of No #\d as a comment.
    has_backspace = "\b" in regex  # That is what \b means in double quotes.
    if not regex or has_backspace or (not regex.style and (is_in_brackets or is_cut_short)):
        raise InputError(
            "YAML does not read this regex as it is written. Put it in single quotes, as in "
            r"regex: '[A-Z]\d+'."
        )
    return regex.rstrip("\n") if regex.style in ("|", ">") else str(regex)
