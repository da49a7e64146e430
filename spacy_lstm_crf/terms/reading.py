"""A term list's files as `entity_ruler` patterns."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..corpus.folders import data_files
from ..corpus.tags import clean_label
from ..errors import InputError
from ..models.term_list import MAX_LABELS, Pattern, check_pattern
from ..progress import Console
from ..sources.fields import Fields
from ..sources.literals import parse_cell
from ..sources.messages import FileError, count, quote
from .columns import ADVICE, TermColumns, choose_columns, column_key, is_synonym_column
from .formats import TermFile, read_term_file

_TERMS_SHOWN = 3
_FLAGS = {"true": True, "false": False}
_QUIET = Console(quiet=True)


def read_terms(
    path: Path,
    label: str | None,
    *,
    default_label: str,
    columns: TermColumns | None = None,
    columns_are_optional: bool = False,
    console: Console = _QUIET,
) -> list[Pattern]:
    """Read the terms of a file, a folder or an archive, and say how each file was read.

    `label` is for all of the terms. Without it, those that have none get `default_label`.
    `columns` overrides the choice of columns. A table that lacks them is an error, unless
    `columns_are_optional`. Returns `entity_ruler` patterns.
    """
    patterns: list[Pattern] = []
    files = [(file, read_term_file(file, columns)) for file in data_files(path, "columns").files]
    headed = {file.path for file, found in files if file.sheet and found.has_header}
    for file, found in files:
        if file.sheet and file.path in headed and not found.has_header:
            console.say(f"{file.name}: passed over as notes, since only other sheets have a header")
            continue
        names = list(dict.fromkeys(name for _, record in found.records for name in record))
        if not names:
            continue
        taken = (columns and columns.among(names)) or found.columns
        if not taken and (not columns or columns_are_optional):
            taken = choose_columns(names)
        if not taken:
            wrong = "--term-columns names a column that is not"
            cause = wrong if columns else "it is not clear where the terms are"
            raise FileError(file.name, None, f"{cause} among {quote(names, 300)}. {ADVICE}")
        if label:
            taken = TermColumns(taken.term, taken.synonyms)
        own = list(_patterns(found, taken, label or default_label, file.name))
        console.say(f"{file.name}: {_describe(found, taken, names, own)}")
        patterns += own
    if not patterns:
        raise FileError(path, None, "there are no terms in it.")
    spellings = label_spellings(patterns)
    if (n_labels := len(spellings)) > MAX_LABELS:
        cause = f"the terms have {n_labels:,} labels, and the limit is {MAX_LABELS}."
        raise FileError(path, None, f"{cause} Give them all one, as in --terms LABEL={path.name}.")
    return [{**pattern, "label": spellings[pattern["label"].casefold()]} for pattern in patterns]


def label_spellings(patterns: list[Pattern]) -> dict[str, str]:
    """The commonest spelling of each case-folded label. Of equals, that in capitals wins."""
    counts = Counter(pattern["label"] for pattern in patterns)
    ranked = sorted(counts, key=lambda label: (counts[label], label.isupper()))
    return {label.casefold(): label for label in ranked}


def _patterns(found: TermFile, columns: TermColumns, default: str, name: str) -> Iterator[Pattern]:
    separators = {column: _separator(found, column) for column in columns.synonyms}
    if is_synonym_column(columns.term):
        separators[columns.term] = _separator(found, columns.term)
    flags = {key for _, record in found.records for key in record}
    flags = {key for key in flags if column_key(key) in ("obsolete", "isobsolete", "deprecated")}
    for line, record in found.records:
        if any(str(record.get(flag)).lower() == "true" for flag in flags):
            found.left_out["obsolete term"] += 1
            continue
        label = clean_label(str(next(_strings(record.get(columns.label or ""), None), default)))
        value = record.get(columns.term)
        if column_key(columns.term) == "pattern" and isinstance(value, str):
            value = parse_cell(value) or value
        if column_key(columns.term) == "pattern" and isinstance(value, list):
            terms = [_with_types(value, "")]
        else:
            terms = list(_strings(value, separators.get(columns.term)))
        for column in columns.synonyms:
            terms += (
                one for one in _strings(record.get(column), separators[column]) if one != value
            )
        if not terms and any(record.values()):
            found.left_out["termless row"] += 1
        for term in terms:
            try:
                label, term = check_pattern({"label": label, "pattern": term})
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


def _separator(found: TermFile, column: str) -> str:
    """A regular expression for what separates the synonyms in this column's cells.

    Names have commas in them too, so those count only under a plural header, where there is no
    bar or semicolon, and never between digits, as in 1,2-dichloroethane.
    """
    cells = "".join(
        cell for _, record in found.records if isinstance(cell := record.get(column), str)
    )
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


def _describe(
    found: TermFile, taken: TermColumns, names: list[str], patterns: list[Pattern]
) -> str:
    parts = [found.description]
    if len(names) > 1 or not found.columns:
        parts.append(f"terms from {quote(taken.term)}")
        parts += [f"synonyms from {quote(name)}" for name in taken.synonyms]
        if taken.label:
            parts.append(f"labels from {quote(taken.label)}")
    if not found.columns and (unused := [name for name in names if name not in taken.names]):
        parts.append(f"not using {quote(unused, 200)}")
    parts += [f"{count(number, what)} left out" for what, number in found.left_out.items()]
    shown = (f"{quote(one['pattern'])} ({one['label']})" for one in patterns[:_TERMS_SHOWN])
    examples = f", starting with {', '.join(shown)}" if patterns else ""
    return f"{', '.join(parts)}: {count(len(patterns), 'term')}{examples}"
