"""Sentence and document boundaries that a table gives in columns, not by blank lines."""

from itertools import pairwise

from ..records import Reading
from ..tags import is_integer
from .cells import Row
from .header import DOCUMENT, SENTENCE, chosen_column, named
from .layout import Column, Layout


class Changes:
    """Tells the rows at which an id changes, be it in every row or only in the first of each."""

    def __init__(self, index: int, column: Column):
        self.index = index
        self._counts_tokens = column.counts_up and not column.counts[""] and _restarts(column)
        self._only_first = column.counts[""] > 0 and not any(
            a and a == b for a, b in pairwise(column.values)
        )
        self._last = ""

    def starts_at(self, row: Row) -> bool:
        value = row[self.index] if self.index < len(row) else ""
        if not value:
            return False
        last, self._last = self._last, value
        if self._counts_tokens:
            return is_integer(value) and is_integer(last) and int(value) <= int(last)
        return self._only_first or value != last


def sentence_column(
    layout: Layout, header: Row, has_blank_lines: bool, reading: Reading
) -> Changes | None:
    columns = layout.columns
    others = [i for i in range(len(columns)) if i not in (layout.word, layout.tag)]
    choice = reading.options.sentence_column
    index = chosen_column(choice, "--sentence-column", header, len(columns), reading)
    if index is None:
        index = next(
            (i for i in named(header, SENTENCE) if i in others and columns[i].filled), None
        )
    if index is None:
        others = [i for i in others if i not in named(header, DOCUMENT)]
        found = [i for i in others if _has_runs(columns[i])]
        restarting = [i for i in others if columns[i].counts_up and _restarts(columns[i])]
        if has_blank_lines or not (found or restarting):
            return None
        index = restarting[0] if restarting else max(found, key=lambda i: len(columns[i].filled))
    reading.guesses.append(f"sentence in column {index + 1}")
    return Changes(index, columns[index])


def document_column(layout: Layout, header: Row, reading: Reading) -> Changes | None:
    for index in named(header, DOCUMENT):
        if index not in (layout.word, layout.tag) and layout.columns[index].filled:
            reading.guesses.append(f"document in column {index + 1}")
            return Changes(index, layout.columns[index])
    return None


def _restarts(column: Column) -> bool:
    numbers = [int(value) for value in column.values if is_integer(value)]
    return any(b < a for a, b in pairwise(numbers))


def _has_runs(column: Column) -> bool:
    """Whether each id holds for several rows and never comes back."""
    filled = [value for value in column.values if value]
    runs = 1 + sum(a != b for a, b in pairwise(filled))
    if runs < 2 or runs != len(set(filled)) or not column.values[0] or column.has_tags:
        return False
    return runs <= len(column.values) / (1.2 if column.id_shape else 4)
