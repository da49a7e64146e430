"""A term list's files as `entity_ruler` patterns."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..corpus.folders import data_files
from ..corpus.tags import clean_label
from ..errors import InputError
from ..models.term_list import Pattern, check_pattern
from ..progress import Console
from ..sources.fields import Fields
from ..sources.literals import parse_cell
from ..sources.messages import FileError, count, quote
from .columns import ADVICE, TermColumns, choose_columns, column_key, is_synonym_column
from .formats import Numbered, read_term_file

_TERMS_SHOWN = 3
_FLAGS = {"true": True, "false": False}
_OBSOLETE = ("obsolete", "isobsolete", "deprecated")


def read_terms(
    path: Path,
    label: str | None,
    *,
    default_label: str,
    columns: TermColumns | None,
    encoding: str | None,
    is_only_list: bool,
    console: Console,
) -> list[Pattern]:
    """Read the terms of a file, a folder or an archive, and say how each file was read.

    `label` is for all of the terms. Without it, those that have none get `default_label`.
    `columns` overrides the choice of columns. A file may lack them, unless it is the only one
    of the only list. Returns `entity_ruler` patterns.
    """
    patterns: list[Pattern] = []
    listed = data_files(path, "columns").files
    files = [(file, read_term_file(file, columns, encoding)) for file in listed]
    headed = {file.path for file, found in files if file.sheet and found.has_header}
    for file, found in files:
        if file.sheet and file.path in headed and not found.has_header:
            console.say(f"{file.name}: passed over as notes, since only other sheets have a header")
            continue
        names = list(dict.fromkeys(name for _, record in found.records for name in record))
        if not names:
            continue
        taken = columns and columns.among(names)
        if columns and not taken and is_only_list and len(files) == 1:
            cause = f"--term-columns names a column that is not among {quote(names, 300)}."
            raise FileError(file.name, None, cause)
        if not (taken := taken or choose_columns(names)):
            cause = f"it is not clear where the terms are among {quote(names, 300)}. {ADVICE}"
            raise FileError(file.name, None, cause)
        if label:
            taken = TermColumns(taken.term, taken.synonyms)
        flags = [name for name in names if column_key(name) in _OBSOLETE]
        current = [
            (line, record)
            for line, record in found.records
            if not any(str(record.get(flag)).lower() == "true" for flag in flags)
        ]
        own = list(_patterns(current, taken, label or default_label, file.name))
        parts = [found.description, *taken.describe([n for n in names if n not in flags])]
        if n_obsolete := len(found.records) - len(current):
            parts.append(f"{count(n_obsolete, 'obsolete term')} left out")
        shown = ", ".join(f"{quote(one['pattern'])} ({one['label']})" for one in own[:_TERMS_SHOWN])
        examples = f", starting with {shown}" if own else ""
        console.say(f"{file.name}: {', '.join(parts)}: {count(len(own), 'term')}{examples}")
        patterns += own
    if not patterns:
        raise FileError(path, None, "there are no terms in it.")
    return patterns


def _patterns(
    records: Sequence[Numbered], columns: TermColumns, default_label: str, name: str
) -> Iterator[Pattern]:
    split_at = {column: _separator(records, column) for column in columns.synonyms}
    if is_synonym_column(columns.term):
        split_at[columns.term] = _separator(records, columns.term)
    may_be_tokens = column_key(columns.term) == "pattern"
    for line, record in records:
        label = next(_strings(record.get(columns.label or ""), None), default_label)
        value = record.get(columns.term)
        if may_be_tokens and isinstance(value, str):
            value = parse_cell(value) or value
        if may_be_tokens and isinstance(value, list):
            terms = [_with_types(value, "")]
        else:
            terms = list(_strings(value, split_at.get(columns.term)))
        for column in columns.synonyms:
            terms += (one for one in _strings(record.get(column), split_at[column]) if one != value)
        for term in terms:
            try:
                label, term = check_pattern({"label": clean_label(str(label)), "pattern": term})
            except InputError as error:
                raise FileError(name, line, str(error)) from None
            yield {"label": label, "pattern": term}


def _with_types(value: Any, attribute: str) -> Any:
    """A token pattern with its flags and lengths, which YAML gives as text, in their own types."""
    if isinstance(value, dict):
        return {str(key): _with_types(part, attribute or key) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_types(part, attribute) for part in value]
    if isinstance(value, str) and re.match("(?i)IS_|LIKE_|SPACY|LENGTH", attribute):
        return int(value) if value.isdecimal() else _FLAGS.get(value.lower(), value)
    return str(value) if isinstance(value, str) else value


def _separator(records: Sequence[Numbered], column: str) -> str:
    """A regular expression for what separates the synonyms in this column's cells.

    Names have commas in them too, so those count only under a plural header, where there is no
    bar or semicolon, and never between digits, as in 1,2-dichloroethane.
    """
    cells = "".join(cell for _, record in records if isinstance(cell := record.get(column), str))
    mark = next((mark for mark in "|;\n" if mark in cells), None)
    if mark is None and column_key(column).endswith("s") and column_key(column) != "alias":
        return r"(?<!\d),|,(?!\d)"
    return re.escape(mark or "|")


def _strings(value: Any, separator: str | None) -> Iterator[Any]:
    """The strings in a cell or a field, which may hold a list, or objects as in JSON-LD."""
    if isinstance(value, str) and separator:
        listed = parse_cell(value)
        value = re.split(separator, value) if listed is None else listed
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            item = Fields(item).first(("value", "val", "name", "text"), str) or item
        if isinstance(item, str) or type(item) is int:
            yield from filter(None, [str(item).strip()])
        elif item is not None and item == item:  # NaN, pandas' missing value, is not itself.
            yield item  # `check_pattern` refuses it, as the number 1.1 may stand for "1.10".
