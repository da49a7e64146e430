"""The kinds of file that hold terms, each read as records."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import srsly

from ..sources.fields import plain
from ..sources.messages import FileError, quote
from ..sources.parquet import is_parquet, read_parquet
from ..sources.paths import File, read_whole
from ..sources.tables import (
    CSV_SEPARATORS,
    MAX_HEADER_ROW,
    SEPARATOR_NAMES,
    Row,
    Table,
    find_table,
    is_plausible,
    read_table,
    split_rows,
)
from ..sources.text import decode, unify_lines
from ..sources.values import has_values, read_values
from .columns import ADVICE, Columns, Record, is_label_column, is_synonym_column, is_term_column

_MOST_LABELS_WITHOUT_HEADER = 50
_TERM_AND_LABEL = re.compile(r"[^,;|]+(?:[,;][^\s,;\d]+|\|.*)")
_COMMENT = re.compile(r"#+(\s|$)")  # A hashtag is a term.
_OBO = re.compile(r"(?m)^\[Term\]\s*$")
_OBO_SYNONYM = re.compile(r'"((?:\\.|[^"\\])*)"\s*(\w*)')
_YAML = re.compile(r"(?m)\A---$|^[^\n:]+: *\n *- ")
_YAML_ALIAS = re.compile(r"(?m)(?:[:,\[]|^ *-) *\*\w")
_RDF_OR_XML = re.compile(r"\s*(<[?!]?[\w:]+[\s>]|@prefix\s|@base\s|PREFIX\s|<https?:)")
_SHAPES = (
    'A term list has a term on each line, or is a table, or has records such as {"term": "flu", '
    '"label": "DISEASE"}, or a list for each label such as {"DISEASE": ["flu"]}.'
)


@dataclass
class TermFile:
    """A file's records with their lines. `columns` is set where the format decides them."""

    description: str
    records: list[tuple[int | None, Record]]
    columns: Columns | None = None
    left_out: Counter[str] = field(default_factory=Counter)


def read_term_file(file: File, chosen: Columns | None) -> TermFile:
    """Read a file in whichever format it has. `chosen` helps to find a table's header."""
    with file.open() as content:
        if is_parquet(content):
            rows = read_parquet(content, file.name, name_classes=True)
            return TermFile("Parquet", list(enumerate(rows, 1)))
        data = read_whole(content, file.name)
    text = unify_lines(decode(data, file.name, "utf-8" if file.sheet else None)[0])
    if _OBO.search(text):
        return _read_obo(text)
    if _RDF_OR_XML.match(text):
        raise FileError(file.name, None, f"XML and RDF are not read. {_SHAPES}")
    if file.suffix in (".yml", ".yaml") or _YAML.search(text, 0, 2000):
        return _read_yaml(text, file.name)
    if file.suffix in (".json", ".jsonl", ".jsonld") or has_values(text):
        return _from_values(read_values(text, file.name, _is_record), "JSON", file.name)
    return _read_lines(text.split("\n"), file, chosen)


def _read_obo(text: str) -> TermFile:
    """An ontology's names and synonyms. A BROAD synonym names something more general."""
    found = TermFile("OBO", [], Columns("name", ("synonym",)))
    record: Record = {"synonym": []}
    for number, line in enumerate(text.split("\n"), 1):
        key, _, value = (part.strip() for part in line.partition(":"))
        if key.startswith("["):
            record = {"synonym": []}
            found.records += [(number, record)] if key == "[Term]" else []
        elif key.endswith("synonym") and (synonym := _OBO_SYNONYM.match(value)):
            if synonym[2] == "BROAD" or key == "broad_synonym":
                found.left_out["broad synonym"] += 1
            else:
                record["synonym"].append(re.sub(r"\\(.)", r"\1", synonym[1]))
        elif key in ("name", "is_obsolete"):
            without_comment = re.sub(r"\s(!\s.*|\{\w+=.*)", "", value)
            record[key] = re.sub(r"\\(.)", r"\1", without_comment)
    return found


def _read_yaml(text: str, name: str) -> TermFile:
    if _YAML_ALIAS.search(text):  # A few lines of aliases can stand for gigabytes.
        raise FileError(name, None, "YAML aliases (*name) are not read. Write the terms out.")
    try:
        value: Any = srsly.yaml_loads(text)
        as_json = json.dumps(value or [], default=str)
    except (ValueError, TypeError) as error:
        raise FileError(name, None, " ".join(str(error).split())) from None
    if not (isinstance(value, dict) and isinstance(value.get("nlu"), list)):
        values = [(None, each) for _, each in read_values(as_json, name, _is_record)]
        return _from_values(values, "YAML", name)
    records: list[tuple[int | None, Record]] = [
        (None, {"term": line.strip().removeprefix("- "), "label": block["lookup"]})
        for block in value["nlu"]
        if isinstance(block, dict) and "lookup" in block
        for line in str(block.get("examples", "")).split("\n")
    ]
    return TermFile("Rasa's lookup tables", records, Columns("term", (), "label"))


def _is_record(value: Record) -> bool:
    """A glossary has a name of its own too, but beside that a list of records."""
    lists = (
        part for key, part in value.items() if isinstance(part, list) and not is_synonym_column(key)
    )
    is_wrapper = any(part and isinstance(part[0], dict) and _is_record(part[0]) for part in lists)
    has_term = any(is_term_column(key) or is_label_column(key) for key in value)
    return "pattern" in value or (has_term and not is_wrapper)


def _from_values(values: Sequence[tuple[int | None, Any]], description: str, name: str) -> TermFile:
    found = TermFile(description, [])
    is_one_list = sum(isinstance(value, list) for _, value in values) == 1
    for line, value in values:
        # Several lists could be rows of terms and labels just as well as groups of synonyms.
        if isinstance(value, str) or (is_one_list and isinstance(value, list)):
            found.records.append((line, {"term": value}))
        elif not isinstance(value, dict):
            raise FileError(name, line, f"{quote(value)} is no term. {_SHAPES}")
        elif lists := _lists_by_label(value):
            found.records += [(line, {"term": terms, "label": label}) for label, terms in lists]
        else:
            found.records.append((line, value))
    return found


def _lists_by_label(value: Record) -> list[tuple[str, list]]:
    """The lists of strings in an object that is not the record of one term or label."""
    lists = [(key, part) for key, part in value.items() if isinstance(part, list)]
    others = [key for key, part in value.items() if not isinstance(part, list)]
    is_record = "pattern" in value or any(is_term_column(k) or is_label_column(k) for k in others)
    is_one_list = len(lists) == 1 and is_term_column(lists[0][0])
    has_strings = not any(isinstance(term, list | dict) for _, part in lists for term in part)
    return lists if has_strings and not is_record and not is_one_list else []


def _read_lines(lines: list[str], file: File, chosen: Columns | None) -> TermFile:
    """A table, if the file's name or its lines say that it is one, or else a term on each line."""
    wanted = {plain(name) for name in chosen.names if not name.isdigit()} if chosen else set()
    is_named_table = file.suffix in (".csv", ".tsv")
    stem = _singular(file.plain_name.stem)

    def is_header(row: Row) -> bool:
        if len(row) == 1:  # drugs.csv may be headed "drug".
            is_stem = is_named_table and _singular(row[0]) == stem and row[0][0] != "#"
            return is_stem or is_term_column(row[0]) or plain(row[0]) in {"entity", *wanted}
        is_known = any(is_term_column(cell) or is_label_column(cell) for cell in row)
        return is_known or not wanted.isdisjoint(map(plain, row))

    head = lines[: 2 * MAX_HEADER_ROW]
    sample = [line.strip() for line in lines[:1000] if line.strip() and not _COMMENT.match(line)]
    n_tabbed = sum("\t" in line for line in sample)
    has_tabs = n_tabbed > (len(sample) / 2 if file.suffix == ".csv" else 0)
    separators = "," if file.sheet else "\t" * (file.suffix == ".tsv") + CSV_SEPARATORS
    table = find_table(head, separators, is_header, None)
    body = [row for line, row in split_rows(head, table) if table.is_body(line, row)]
    # In `Ada,NAME` and `Bo,NAME`, the first row only looks like a header.
    repeats = sum(
        any(a == b.strip() for a, b in zip(table.columns, row, strict=False) if a) for row in body
    )
    has_header = bool(table.columns) and 4 * repeats <= len(body)
    # Commas are common in names, so it takes more than a comma to make a table.
    is_known = [is_term_column(name) or is_label_column(name) for name in table.columns]
    is_table = is_plausible(table, head) or (sum(is_known) > 1 and table.header_line == 1)
    if has_header and (is_named_table or is_table):
        description = (
            f"{SEPARATOR_NAMES[table.separator]}-separated, header on line {table.header_line}"
        )
        body_lines = [
            "" if i >= table.header_line and _COMMENT.match(line) else line
            for i, line in enumerate(lines)
        ]
        return TermFile(description, list(read_table(body_lines, table, file.name)))
    if is_named_table or has_tabs or all(map(_TERM_AND_LABEL.fullmatch, sample)):
        table = find_table(sample[:100], "\t" if has_tabs else separators, lambda row: False, None)
        return _read_headerless(lines, table, file.name, chosen)
    start = int(has_header and table.header_line == 1 and len(table.columns) == 1)
    has_bullets = all(line.startswith(("- ", "* ")) for line in sample)
    found = TermFile("a term on each line" + " under a header" * start, [], Columns("term"))
    for number, line in enumerate(lines[start:], start + 1):
        if _COMMENT.match(line):
            found.left_out["comment"] += 1
        elif line.strip():
            found.records.append((number, {"term": line.strip()[2 * has_bullets :]}))
    return found


def _read_headerless(lines: list[str], table: Table, name: str, chosen: Columns | None) -> TermFile:
    """One column holds terms, and two hold terms and labels. Anything else needs the flag."""
    rows = [
        (line, {f"column {i}": cell.strip() for i, cell in enumerate(row, 1)})
        for line, row in split_rows(lines, table)
        if table.is_body(line, row) and not _COMMENT.match(row[0]) and row[0] != "sep="
    ]
    found = TermFile(f"{SEPARATOR_NAMES[table.separator]}-separated, no header", list(rows))
    if chosen and all(map(str.isdigit, chosen.names)):
        return found
    filled = list(dict.fromkeys(key for _, row in rows for key, cell in row.items() if cell))
    if len(filled) < 2:
        return replace(found, columns=Columns(filled[0] if filled else "term"))
    cells = {key: [row.get(key, "") for _, row in rows] for key in filled}
    # Labels repeat, and where they do not, they are in capitals or come second.
    ranks = {key: (len(set(cells[key])), not "".join(cells[key]).isupper()) for key in filled}
    label, term, *more = sorted(filled, key=lambda key: (ranks[key], -filled.index(key)))
    if not more and all(cells[term]) and _are_labels(cells[label]):
        return replace(found, columns=Columns(term, (), label))
    line, first = rows[0]
    cause = (
        f"it is not clear which column has the terms, or whether {quote([*first.values()])} is a "
        f"header. {ADVICE} With no header, give numbers: 1,label=2. If each whole line is a term, "
        "name the file .txt."
    )
    raise FileError(name, line, cause)


def _are_labels(cells: list[str]) -> bool:
    """Whether a column has a few names that repeat, and does not start with an unknown header."""
    first, *rest = cells
    counts = Counter(cells)
    others_repeat = len(set(rest)) < len(rest)
    differs_in_case = "".join(rest).isupper() and not first.isupper()
    is_header = first.upper() not in map(str.upper, rest) and (others_repeat or differs_in_case)
    are_ids = len(counts) == len(cells) > 3 or all(re.search(r"\d", cell) for cell in rest)
    is_few = len(counts) <= _MOST_LABELS_WITHOUT_HEADER
    return all(cells) and is_few and not is_header and not (rest and are_ids)


def _singular(word: str) -> str:
    return re.sub("ies$", "y", plain(word)).removesuffix("s")
