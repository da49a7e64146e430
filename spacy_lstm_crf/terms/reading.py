"""Lists of terms: one on each line, a table of terms and labels, or `entity_ruler` patterns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..corpus.folders import data_files
from ..corpus.formats.cells import split_csv
from ..corpus.formats.fields import Fields, plain
from ..corpus.formats.header import MAX_TITLE_ROWS
from ..corpus.problems import FileError, quote
from ..errors import InputError
from ..models.term_list import Pattern, check_pattern
from ..sources.parquet import is_parquet, read_parquet
from ..sources.paths import File, read_whole
from ..sources.text import decode, unify_lines
from ..sources.values import read_values

_TERM_FIELDS = ("pattern", "term", "terms", "name", "names", "text", "phrase", "word", "entity")
_LABEL_FIELDS = ("label", "type", "entitytype", "category", "class", "tag")
_MOST_LABELS_IN_COLUMN = 50
_JSON = re.compile(r"""\s*(\[\s*)?\{\s*["']|\s*\[\s*\"""")
_TERM_AND_LABEL = re.compile(r"[^,;]+[,;][^\s,;\d]+")

Entry = tuple[int, Any, Any]  # its line, the term, and its label or None


def read_terms(path: Path, label: str | None, *, default_label: str) -> list[Pattern]:
    """The terms of a file, a folder or an archive, as `entity_ruler` patterns.

    `label` is for all of them. Without it, those that the file gives none get `default_label`.
    """
    patterns: list[Pattern] = []
    for file in data_files(path, "columns").files:
        for line, term, own in _entries(file):
            if term is None or (isinstance(term, str) and not term.strip()):
                continue
            name = label or ("" if own is None else str(own).strip()) or default_label
            pattern = {"label": name, "pattern": str(term) if isinstance(term, int) else term}
            try:
                check_pattern(pattern)
            except InputError as error:
                raise FileError(file.name, line, str(error)) from None
            patterns.append(pattern)
    if not patterns:
        raise FileError(path, None, "there are no terms in it.")
    return patterns


def _entries(file: File) -> Iterator[Entry]:
    with file.open() as content:
        if is_parquet(content):
            records = read_parquet(content, file.name, name_classes=True)
            return _from_records(list(enumerate(records, 1)), file)
        data = read_whole(content, file.name)
    text = unify_lines(decode(data, file.name, "utf-8" if file.sheet else None)[0])
    if _JSON.match(text) or file.suffix in (".json", ".jsonl"):
        return _from_records(read_values(text, file.name), file)
    lines = text.split("\n")
    sample = [line.strip() for line in lines[:1000] if line.strip()]
    separator = max("\t,;", key=lambda mark: sum(mark in line for line in sample))
    if 2 * sum("\t" in line for line in sample) > len(sample):
        separator = "\t"
    # Commas are common in names, so it takes more than a comma to make a table.
    is_table = separator == "\t" and any("\t" in line for line in sample)
    has_header = len(cells := "".join(sample[:1]).split(separator)) > 1 and _is_header(cells)
    is_table |= all(map(_TERM_AND_LABEL.fullmatch, sample))
    if file.suffix == ".csv" or is_table or has_header:
        rows = [pair for pair in split_csv(lines, separator, strip=True) if any(pair[1])]
        return _from_rows(rows, file)
    return ((number, line, None) for number, line in enumerate(lines, 1))


def _from_records(records: Sequence[tuple[int, Any]], file: File) -> Iterator[Entry]:
    for line, record in records:
        fields = Fields(record if isinstance(record, dict) else {})
        if name := next((name for name in _TERM_FIELDS if name in fields), None):
            yield line, fields[name], fields.first(_LABEL_FIELDS)
        elif isinstance(record, list) and all(isinstance(term, str) for term in record):
            yield from ((line, term, None) for term in record)
        elif fields and all(isinstance(terms, list) for terms in record.values()):
            yield from ((line, term, label) for label, terms in record.items() for term in terms)
        else:
            cause = f'{quote(record)} has no field "pattern", "term" or "name".'
            raise FileError(file.name, line, cause)


def _is_header(cells: Sequence[str]) -> bool:
    return any(plain(cell) in _TERM_FIELDS for cell in cells)


def _from_rows(rows: list[tuple[int, tuple[str, ...]]], file: File) -> Iterator[Entry]:
    width = max((sum(map(bool, cells)) for _, cells in rows), default=0)
    for place, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        is_below_title = all(sum(map(bool, above)) < width for _, above in rows[:place])
        if _is_header(cells) and is_below_title:
            for line, row in rows[place + 1 :]:
                if any(row[len(cells) :]):
                    cause = "the row has more cells than the header. Put quotes around its term."
                    raise FileError(file.name, line, cause)
            padded = ((line, row + ("",) * len(cells)) for line, row in rows[place + 1 :])
            records = [(line, dict(zip(cells, row, strict=False))) for line, row in padded]
            header = dict(zip(cells, cells, strict=True))  # It recurs in files that were joined.
            return _from_records([pair for pair in records if pair[1] != header], file)
    filled = [(line, [cell for cell in cells if cell]) for line, cells in rows]
    if width == 1:
        return ((line, cells[0], None) for line, cells in filled)
    if all(len(cells) == 2 for _, cells in filled):
        columns = [Counter(cells[place] for _, cells in filled) for place in (0, 1)]
        # Labels repeat, and where they do not, they are in capitals or come second.
        label = min((1, 0), key=lambda i: (len(columns[i]), not "".join(columns[i]).isupper()))
        if len(columns[label]) <= _MOST_LABELS_IN_COLUMN and not "".join(columns[label]).isdigit():
            return ((line, cells[1 - label], cells[label]) for line, cells in filled)
    raise FileError(
        file.name,
        None,
        "it is not clear which column has the terms. Give it a header with `term`, and `label` if "
        "it has labels. If each whole line is a term, name the file .txt.",
    )
