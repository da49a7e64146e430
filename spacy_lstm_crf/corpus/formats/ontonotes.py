"""OntoNotes' columns (CoNLL-2012), where entities are brackets: `(PERSON*`, `*`, `*)`, `(GPE)`."""

import re

from ...sources.messages import quote
from ..records import Reading, Sentence
from .cells import SAMPLE_LINES, most, split_at_spaces
from .layout import chosen_column
from .sentences import SentenceBuilder

_BRACKET = re.compile(r"\*\)?|\(([^\W\d][\w-]*)(?:\*|\*?\))")
_WORD_COLUMN, _ENTITY_COLUMN = 3, 10  # In CoNLL-2012's own layout, counted from 0.


def is_ontonotes(lines: list[str]) -> bool:
    """Whether most lines have a bracket where CoNLL-2012 has its entities."""
    rows = (split_at_spaces(line) for line in lines[:SAMPLE_LINES] if line.strip())
    cells = (row[_ENTITY_COLUMN : _ENTITY_COLUMN + 1] for row in rows if not row[0].startswith("#"))
    return most(map("".join, cells), _BRACKET.fullmatch)


def read_ontonotes(lines: list[str], reading: Reading) -> list[Sentence]:
    """The sentences, with the brackets turned into IOB2 tags."""
    options = reading.options
    width = max(len(split_at_spaces(line)) for line in lines[:SAMPLE_LINES])
    word, tag = options.word_column or _WORD_COLUMN + 1, options.tag_column or _ENTITY_COLUMN + 1
    word_column = chosen_column(word, "--word-column", (), width, reading) or 0
    tag_column = chosen_column(tag, "--tag-column", (), width, reading) or 0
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
            cause = f"has no bracket such as (PERSON* or * in column {tag_column + 1}."
            raise reading.error(number, f"{quote(line)} {cause}")
        else:
            builder.end_sentence()
    return builder.finish()
