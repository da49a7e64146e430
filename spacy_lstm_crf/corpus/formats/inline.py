"""Tags that are not one to a cell: `word|tag` or `word/tag`, and OntoNotes' brackets."""

import re
from collections import Counter

from ...sources.messages import quote
from ..records import Reading, Sentence
from ..tags import is_integer, is_tag
from .cells import SAMPLE_LINES, most, split_at_spaces
from .layout import chosen_column, find_layout
from .sentences import SentenceBuilder, is_doc_start

_BRACKET = re.compile(r"\*\)?|\(([^\W\d][\w-]*)(?:\*|\*?\))")
_WORD_COLUMN, _ENTITY_COLUMN = 3, 10  # In CoNLL-2012's own layout, counted from 0.


def is_inline(lines: list[str]) -> bool:
    """Whether most tokens are joined to something by a bar or a slash, and some to a tag."""
    mark = _find_mark(lines)
    rows = filter(None, map(split_at_spaces, lines))
    is_table = mark == "|" and most(rows, lambda row: len(row) == 1)
    return mark is not None and not is_table


def _find_mark(lines: list[str]) -> str | None:
    sample = (line[:2000] for line in lines[:SAMPLE_LINES] if not line.startswith("# "))
    items = [item for line in sample for item in line.split()]
    for mark in "|/":
        marked = [tuple(item.split(mark)) for item in items if mark in item]
        fields = {field for item in marked for field in item}
        has_tags = any(is_tag(field) or (mark == "|" and is_integer(field)) for field in fields)
        # A spreadsheet's row is one item too, and may have a date or an address in it.
        is_row = mark == "/" and most(marked, lambda item: "," in item[-1] or ";" in item[-1])
        if has_tags and not is_row and 3 * len(marked) > 2 * len(items):
            return mark
    return None


def read_inline(lines: list[str], reading: Reading) -> list[Sentence]:
    """A sentence for each line, or for each block of lines if they have one token each."""
    mark = _find_mark(lines) or ("|" if any("|" in line for line in lines) else "/")
    reading.guesses.append(f"word{mark}tag lines")
    rows = [split_at_spaces(line) for line in lines]
    # A word may have the mark in it, so the usual number of marks says how many fields there are.
    n_marks = Counter(item.count(mark) for row in rows for item in row if mark in item)
    width = 1 + max(sorted(n_marks), key=n_marks.__getitem__, default=1)
    items = (tuple(item.rsplit(mark, width - 1)) for row in rows for item in row)
    whole = [fields for fields in items if len(fields) == width and not is_doc_start(fields)]
    layout = find_layout(whole, (), 1, reading)
    is_token_per_line = all(len(row) == 1 for row in rows if row and mark in row[0])
    builder = SentenceBuilder()
    for number, (line, row) in enumerate(zip(lines, rows, strict=True), 1):
        if line.startswith("#") and mark not in row[0]:
            builder.other_line(line)
            continue
        for item in row:
            fields = tuple(item.rsplit(mark, width - 1))
            if is_doc_start(fields):
                builder.end_document()
            elif len(fields) == width:
                builder.current.add(fields[layout.word], fields[layout.tag], number)
            else:
                cause = f"{quote(item)} lacks a field: other tokens have {width}, joined by {mark}."
                raise reading.error(number, cause)
        if len(row) != 1 or not is_token_per_line:
            builder.end_sentence()
    return builder.finish()


def is_ontonotes(lines: list[str]) -> bool:
    """Whether most lines have a bracket where CoNLL-2012 has its entities."""
    rows = (split_at_spaces(line) for line in lines if line.strip())
    cells = (row[_ENTITY_COLUMN : _ENTITY_COLUMN + 1] for row in rows if not row[0].startswith("#"))
    return most(map("".join, cells), _BRACKET.fullmatch)


def read_ontonotes(lines: list[str], reading: Reading) -> list[Sentence]:
    """The sentences, with brackets such as `(PERSON*` and `*)` turned into IOB2 tags."""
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
        elif not row or line.startswith("#"):
            builder.other_line(line)
        else:
            cause = f"has no bracket such as (PERSON* or * in column {tag_column + 1}."
            raise reading.error(number, f"{quote(line)} {cause}")
    return builder.finish()
