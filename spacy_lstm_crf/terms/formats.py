"""The kinds of file that hold terms, each read as records."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..sources.containers import is_parquet, read_parquet
from ..sources.csv_tables import SEPARATOR_NAMES, Cells, find_table, read_table, split_line
from ..sources.fields import plain
from ..sources.messages import FileError, quote
from ..sources.paths import File
from ..sources.text import decode, unify_lines
from ..sources.values import has_values, read_values, records_in
from ..sources.yaml_values import read_yaml
from .columns import (
    ADVICE,
    TERM_NAMES,
    TermColumns,
    is_synonym_column,
    is_term_column,
    is_term_or_label,
)

TermRecord = dict[str, Any]
Numbered = tuple[int | None, TermRecord]  # A record with its line, if that is known.

_COMMENT = re.compile(r"#+( |$)|sep=.$")  # A hashtag is a term. Excel writes "sep=;".
_OBO = re.compile(r"(?m)^\[Term\]\s*$")
_OBO_SYNONYM = re.compile(r'"((?:\\.|[^"\\])*)"\s*(\w*)')
_YAML = re.compile(r"(?m)\A---$|^[^\n:]+: *\n *- ")
_YAML_ALIAS = re.compile(r"(?m)(?:[:,\[]|^ *-) *\*\w")
_MARKUP = re.compile(r"\s*(```|<[?!]?[\w:]+[\s>]|@prefix\s|@base\s|PREFIX\s|<https?:)")
_SHAPES = (
    'A term list has a term on each line, or is a table, or has records such as {"term": "flu", '
    '"label": "DISEASE"}, or a list for each label such as {"DISEASE": ["flu"]}.'
)


class TermFile(NamedTuple):
    """A file's records. Where the format has no names for its fields, they get the usual ones."""

    description: str
    records: Sequence[Numbered]
    has_header: bool = False


def read_term_file(file: File, chosen: TermColumns | None, encoding: str | None) -> TermFile:
    """Read a file in whichever format it has. `chosen` helps to find a table's header.

    `encoding` may have been given for the other data, so a file in Unicode is read as that.
    """
    data = file.read_bytes()
    if is_parquet(data):
        return TermFile("Parquet", read_parquet(data, file.name, name_classes=True))
    is_utf8 = data.decode("utf-8", "ignore").encode() == data
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = unify_lines(decode(data, file.name, None if is_utf8 or is_utf16 else encoding)[0])
    if _OBO.search(text):
        return TermFile("OBO", _read_obo(text))
    if _MARKUP.match(text):
        raise FileError(file.name, None, f"Markdown, XML and RDF are not read. {_SHAPES}")
    if file.suffix in (".yml", ".yaml") or _YAML.search(text, 0, 2000):
        return _read_yaml(text, file.name)
    if file.suffix in (".json", ".jsonl", ".jsonld") or has_values(text):
        values = read_values(text, file.name, _is_record)
        return TermFile("JSON", list(_as_records(values, file.name)))
    return _read_lines(text.split("\n"), file, chosen)


def _read_obo(text: str) -> list[Numbered]:
    """An ontology's names and synonyms. A BROAD synonym names something more general."""
    records: list[Numbered] = []
    record: TermRecord = {"synonym": []}
    for number, line in enumerate(text.split("\n"), 1):
        key, _, value = (part.strip() for part in line.partition(":"))
        if key.startswith("["):
            record = {"synonym": []}
            if key == "[Term]":
                records.append((number, record))
        elif key.endswith("synonym") and (synonym := _OBO_SYNONYM.match(value)):
            if synonym[2] != "BROAD" and key != "broad_synonym":
                record["synonym"].append(re.sub(r"\\(.)", r"\1", synonym[1]))
        elif key in ("name", "is_obsolete"):
            without_comment = re.sub(r"\s(!\s.*|\{\w+=.*)", "", value)
            record[key] = re.sub(r"\\(.)", r"\1", without_comment)
    return records


def _read_yaml(text: str, name: str) -> TermFile:
    if _YAML_ALIAS.search(text):  # A few lines of aliases can stand for gigabytes.
        raise FileError(name, None, "YAML aliases (*name) are not read. Write the terms out.")
    value = read_yaml(text, name) or []
    if not (isinstance(value, dict) and isinstance(value.get("nlu"), list)):
        values = ((None, each) for each in records_in(value, _is_record))
        return TermFile("YAML", list(_as_records(values, name)))
    records = [
        (None, {"term": line.strip().removeprefix("- "), "label": block["lookup"]})
        for block in value["nlu"]
        if isinstance(block, dict) and "lookup" in block
        for line in str(block.get("examples", "")).split("\n")
    ]
    return TermFile("Rasa's lookup tables", records)


def _is_record(value: TermRecord) -> bool:
    """A glossary has a name of its own too, but beside that a list of records."""
    lists = (
        part for key, part in value.items() if isinstance(part, list) and not is_synonym_column(key)
    )
    is_wrapper = any(part and isinstance(part[0], dict) and _is_record(part[0]) for part in lists)
    has_term = any(map(is_term_or_label, value))
    return "pattern" in value or (has_term and not is_wrapper)


def _as_records(values: Iterable[tuple[int | None, Any]], name: str) -> Iterator[Numbered]:
    for line, value in values:
        if isinstance(value, str):
            yield line, {"term": value}
        elif not isinstance(value, dict):
            raise FileError(name, line, f"{quote(value)} is no term. {_SHAPES}")
        elif lists := _lists_by_label(value):
            yield from ((line, {"term": terms, "label": label}) for label, terms in lists)
        else:
            yield line, {key: part for key, part in value.items() if part not in ("null", "~")}


def _lists_by_label(value: TermRecord) -> list[tuple[str, list]]:
    """The lists of strings in an object that is not the record of one term or label."""
    lists = [(key, part) for key, part in value.items() if isinstance(part, list)]
    others = [key for key, part in value.items() if not isinstance(part, list)]
    is_record = "pattern" in value or any(map(is_term_or_label, others))
    is_one_list = len(lists) == 1 and is_term_column(lists[0][0])
    has_strings = not any(isinstance(term, list | dict) for _, part in lists for term in part)
    return lists if has_strings and not is_record and not is_one_list else []


def _read_lines(lines: list[str], file: File, chosen: TermColumns | None) -> TermFile:
    """A table, if the file's name, a header or tabs say that it is one, or a term on each line."""
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    is_named_table = file.suffix in (".csv", ".tsv")
    names = {*TERM_NAMES, "entity", *map(plain, chosen.names if chosen else ())}

    def is_header(cells: Cells) -> bool:
        if any(plain(cell) in names and not cell.isdigit() for cell in cells):
            return True
        return is_named_table and any(map(is_term_or_label, cells))

    table = find_table(lines, file.separators, is_header)
    if table and not is_named_table and table.header_line > filled[0][0]:
        table = None  # A text file has no title, and further down, "name" is a term like any other.
    if table and not is_named_table and len(table.columns) == 1:
        del filled[0]
    elif table:
        records = read_table(lines, table, file.name, pad_short_rows=True)
        last = table.columns[-1]
        # In `Ada,NAME` and `Bo,NAME`, the first row only looks like a header.
        if len(table.columns) == 1 or all(record.get(last) != last for _, record in records):
            kind = f"{SEPARATOR_NAMES[table.separator]}-separated, header on line"
            return TermFile(f"{kind} {table.header_line}", records, has_header=True)
    if filled and (is_named_table or any("\t" in line for _, line in filled)):
        separators = file.separators if is_named_table else "\t"
        separator = max(separators, key=lambda each: sum(each in line for _, line in filled))
        return _read_headerless(lines, separator, file.name, chosen)
    terms = [(number, {"term": line.removeprefix("- ")}) for number, line in filled]
    return TermFile("a term on each line", terms)


def _read_headerless(
    lines: list[str], separator: str, name: str, chosen: TermColumns | None
) -> TermFile:
    """One column holds terms, and two hold terms and then labels. Anything else needs the flag."""
    records: list[Numbered] = []
    for number, line in enumerate(lines, 1):
        cells = enumerate(map(str.strip, split_line(line, separator)), 1)
        record = {f"column {place}": cell for place, cell in cells}
        if any(record.values()):
            records.append((number, record))
    description = f"{SEPARATOR_NAMES[separator]}-separated, no header"
    names = list(dict.fromkeys(key for _, record in records for key in record if record[key]))
    if not names or (chosen and all(map(str.isdigit, chosen.names))):
        return TermFile(description, records)
    labels = [record.get(names[-1], "") for _, record in records]
    # A header's cell does not recur below it, and neither ids nor terms are all in capitals.
    are_labels = labels[0] in labels[1:] or re.fullmatch("[A-Z_]+", "".join(labels))
    if len(names) == 1 or (len(names) == 2 and all(labels) and are_labels):
        roles = dict(zip(("term", "label"), names, strict=False))
        named = [(line, {role: row.get(roles[role]) for role in roles}) for line, row in records]
        return TermFile(description, named)
    line_number, first = records[0]
    cause = (
        f"it is not clear which column has the terms, or whether {quote([*first.values()])} is a "
        f"header. {ADVICE} With no header, give numbers: 1,label=2. If each whole line is a term, "
        "name the file .txt."
    )
    raise FileError(name, line_number, cause)
