"""Tables with a whole text on each row, whose rows are read as records."""

import re

from ...sources.csv_tables import SEPARATORS, Cells, Table, find_table, read_table
from ...sources.fields import plain
from ...sources.literals import parse_cell
from ..records import Reading
from ..tags import is_tag
from .cells import most
from .fields import TEXT_FIELDS, names_for
from .markup import has_markup
from .tokens import split_tags

_SAMPLE_LINES = 500


def read_text_rows(
    lines: list[str], head: list[str], format: str, reading: Reading
) -> list[tuple[int, dict]] | None:
    """Each row as a record, with its line. `None` if no column has whole texts' tags or spans."""
    options = reading.options
    separators = SEPARATORS[options.separator] if options.separator else "\t,;|"
    head = [line + "\n" for line in head[:_SAMPLE_LINES]]
    text_names = names_for(options.word_column, (*TEXT_FIELDS, "tokens", "words"))

    def names_text(row: Cells) -> bool:
        return any(plain(cell) in text_names for cell in row) and not any(map(has_markup, row))

    def has_no_annotation(row: Cells) -> bool:
        return sum(map(bool, row)) > 1 and not any(is_tag(c) or _is_annotation(c) for c in row)

    named = find_table(head, separators, names_text)
    tables = [named, find_table(head[:1], separators, has_no_annotation)]
    tables += [Table(each, ("text", "labels"), is_plain_tsv=each == "\t") for each in separators]
    table = next((each for each in tables if each and _has_annotation(each, head)), None)
    if table is None and format == "markup":
        table = named
    return read_table(lines, table, str(reading.path)) if table else None


def _has_annotation(table: Table, head: list[str]) -> bool:
    """Whether in some column, half of the filled cells or more hold a text's tags or spans."""
    rows = [row for _, row in table.records(head) if isinstance(row, tuple)]
    rows = [row for row in rows if not re.match("#+( |$)", row[0])]  # Comments are no rows.
    # In a file of tokens, a list is something else, such as a word's box on the page.
    tags = {cell for row in rows for cell in row if is_tag(cell) and not _is_annotation(cell)}
    if not most(rows, lambda row: len(row) > 1 and tags.isdisjoint(row)):
        return False
    for column in range(len(table.columns)):
        cells = [row[column] for row in rows if any(row[column : column + 1])]
        if cells and not most(cells, lambda cell: not _is_annotation(cell)):
            return True
    return False


def _is_annotation(cell: str) -> bool:
    """Whether it is a list, an object or several tags. `1,5` is a number, and no tags."""
    tags = split_tags(cell)
    has_tags = len(tags) > 1 and ("O" in tags or " " in cell or len(tags) > 3)
    return has_tags or parse_cell(cell) is not None
