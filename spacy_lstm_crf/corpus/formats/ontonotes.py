"""OntoNotes' columns (CoNLL-2012), where entities are brackets: `(PERSON*`, `*`, `*)`, `(GPE)`."""

import re

from ...sources.messages import quote
from ..records import Reading, Sentence
from .cells import SAMPLE_LINES, split_at_spaces
from .layout import chosen_column
from .sentences import SentenceBuilder

_BRACKET = re.compile(r"\*\)?|\(([^\W\d][\w-]*)(?:\*|\*?\))")
_WORD_COLUMN, _ENTITY_COLUMN = 3, 10  # In CoNLL-2012's own layout, counted from 0.


def is_ontonotes(lines: list[str]) -> bool:
    """Whether a column has entities in brackets."""
    return _find_column(lines) is not None


def read_ontonotes(lines: list[str], reading: Reading) -> list[Sentence]:
    """The sentences, with the brackets turned into IOB2 tags."""
    options, tag_column = reading.options, _find_column(lines)
    word_column = _WORD_COLUMN if tag_column == _ENTITY_COLUMN else 0
    width = max(len(split_at_spaces(line)) for line in lines[:SAMPLE_LINES])
    if options.word_column is not None:
        word_column = chosen_column(options.word_column, "--word-column", (), width, reading) or 0
    if options.tag_column is not None or tag_column is None:
        tag_column = chosen_column(options.tag_column or 2, "--tag-column", (), width, reading) or 0
    reading.guesses.append(f"word in column {word_column + 1}, brackets in column {tag_column + 1}")
    builder = SentenceBuilder()
    label = None  # That of the entity whose bracket is open.
    for number, line in enumerate([*lines, ""], 1):
        row = split_at_spaces(line)
        is_wide = len(row) > max(word_column, tag_column)
        bracket = _BRACKET.fullmatch(row[tag_column]) if is_wide else None
        if label and (not bracket or bracket[1]):
            raise reading.error(number - 1, f"the bracket of {quote(label)} is not closed.")
        if bracket:
            prefix, label = ("B", bracket[1]) if bracket[1] else ("I", label)
            builder.current.add(row[word_column], f"{prefix}-{label}" if label else "O", number)
            label = None if bracket[0].endswith(")") else label
        elif line.startswith("#"):
            builder.comment(line)
        elif row:
            cause = (
                f"{quote(line)} has no bracket such as (PERSON* or * in column {tag_column + 1}."
            )
            raise reading.error(number, cause)
        else:
            builder.end_sentence()
    return builder.finish()


def _find_column(lines: list[str]) -> int | None:
    """The column of entities. A parse tree has several brackets in a cell, and roles come later."""
    sample = (line for line in lines[:SAMPLE_LINES] if line.strip() and not line.startswith("#"))
    rows = list(map(split_at_spaces, sample))
    for column in range(1, _ENTITY_COLUMN + 1):
        cells = [cell for row in rows for cell in row[column : column + 1]]
        found = [match for cell in cells if (match := _BRACKET.fullmatch(cell))]
        is_tree = any(cell.count("(") > 1 or "))" in cell for cell in cells)
        has_entities = column == _ENTITY_COLUMN or any(match[1] for match in found)
        if len(found) > 0.9 * len(rows) and has_entities and not is_tree:
            return column
    return None
