"""Tables with a whole text on each row, whose rows are read as records."""

import re
from dataclasses import replace

from ...sources.csv_tables import SEPARATORS, Cells, Table, find_table
from ...sources.fields import plain
from ...sources.literals import parse_cell
from ..records import Reading
from ..tags import is_tag
from .cells import most
from .fields import TEXT_FIELDS, names_for
from .markup import has_markup
from .tokens import split_tags

_SAMPLE_LINES, _SAMPLE_CHARS = 500, 1_000_000


def find_text_table(text: str, reading: Reading, *, is_markup: bool) -> Table | None:
    """The table, if a column has whole texts' tags or spans, or `is_markup` and one is the text."""
    chosen = reading.options.separator
    separators = SEPARATORS[chosen] if chosen else "\t,;|"
    head = [line + "\n" for line in text[:_SAMPLE_CHARS].split("\n")[:_SAMPLE_LINES]]
    text_names = names_for(reading.options.word_column, (*TEXT_FIELDS, "tokens", "words"))

    def names_text(row: Cells) -> bool:
        return any(plain(cell) in text_names for cell in row) and not any(map(has_markup, row))

    def has_no_annotation(row: Cells) -> bool:
        return sum(map(bool, row)) > 1 and not any(is_tag(c) or _is_annotation(c) for c in row)

    dialects = [Table(separator, is_spaced=True) for separator in separators if separator != " "]
    if "\t" in separators:
        dialects.insert(0, Table("\t", is_plain_tsv=True))
    for dialect in dialects:
        rows = [row for _, row in dialect.records(head) if isinstance(row, tuple)]
        rows = [row for row in rows if not re.match("#+( |$)", row[0])]  # Comments are no rows.
        column = _annotation_column(rows)
        if column is None:
            continue
        table = find_table(head, dialect.separator, names_text)
        table = table or find_table(head[:1], dialect.separator, has_no_annotation)
        if table and any(table.columns[column : column + 1]):
            return table
        first = next(row for row in rows if len(row) > max(1, column))
        return replace(dialect, columns=_made_up_header(first, column))
    return find_table(head, separators, names_text) if is_markup else None


def _annotation_column(rows: list[Cells]) -> int | None:
    """The first column where half of the filled cells or more hold a text's tags or spans."""
    # In a file of tokens, a list is something else, such as a word's box on the page.
    single_tags = {
        cell for row in rows for cell in row if is_tag(cell) and not _is_annotation(cell)
    }
    if not most(rows, lambda row: len(row) > 1 and single_tags.isdisjoint(row)):
        return None
    for column in range(min(50, max(map(len, rows)))):
        cells = [row[column] for row in rows[1:] or rows if any(row[column : column + 1])]
        if cells and not most(cells, lambda cell: not _is_annotation(cell)):
            return column
    return None


def _made_up_header(row: Cells, column: int) -> Cells:
    """With no header, the text is the longest cell beside the annotation."""
    longest = max(range(len(row)), key=lambda i: i != column and len(row[i]))
    return tuple({column: "labels", longest: "text"}.get(i, "") for i in range(len(row)))


def _is_annotation(cell: str) -> bool:
    """Whether it is a list, an object or several tags. `1,5` is a number, and no tags."""
    tags = split_tags(cell)
    has_tags = len(tags) > 1 and ("O" in tags or " " in cell or len(tags) > 3)
    return has_tags or parse_cell(cell) is not None
