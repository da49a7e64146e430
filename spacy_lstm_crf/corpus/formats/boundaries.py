"""Sentence and document boundaries that a table gives in columns, not by blank lines."""

from itertools import pairwise

from ...sources.tables import Row
from ..records import Reading
from ..tags import is_integer
from .header import DOCUMENT, SENTENCE, chosen_column, named
from .layout import Column, Layout


class Changes:
    """Finds the rows where an id changes. It may be in every row, or only in a group's first."""

    def __init__(self, index: int, column: Column, *, counts_tokens: bool = False):
        self.index = index
        self._counts_tokens = counts_tokens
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


def sentence_column(layout: Layout, header: Row, blocks: int, reading: Reading) -> Changes | None:
    """The column of sentence ids: a named one, or one that marks more than `blocks` sentences."""
    columns = layout.columns
    others = [i for i, c in enumerate(columns) if i not in (layout.word, layout.tag) and c.filled]
    choice = reading.options.sentence_column
    index = chosen_column(choice, "--sentence-column", header, len(columns), reading)
    if index is None:
        index = next((i for i in named(header, SENTENCE) if i in others), None)
    counts_tokens = False
    if index is None:
        found = {i: _sentences_in(columns[i]) for i in others if i not in named(header, DOCUMENT)}
        index = max(found, key=found.__getitem__, default=None)
        if index is None or found[index] <= blocks:
            return None
        counts_tokens = _restarts(columns[index]) > 0
    reading.guesses.append(f"sentence in column {index + 1}")
    return Changes(index, columns[index], counts_tokens=counts_tokens)


def document_column(layout: Layout, header: Row, reading: Reading) -> Changes | None:
    for index in named(header, DOCUMENT):
        if index not in (layout.word, layout.tag) and layout.columns[index].filled:
            reading.guesses.append(f"document in column {index + 1}")
            return Changes(index, layout.columns[index])
    return None


def _restarts(column: Column) -> int:
    """How often a column that numbers tokens begins again; 0 for any other column."""
    if not column.counts_up or column.counts[""]:
        return 0
    numbers = [int(value) for value in column.values if is_integer(value)]
    return 0 if numbers == sorted(numbers) else sum(b <= a for a, b in pairwise(numbers))


def _sentences_in(column: Column) -> int:
    """How many sentences a column marks, by a token index that restarts or by unique ids."""
    if restarts := _restarts(column):
        return 1 + restarts
    runs = 1 + sum(a != b for a, b in pairwise(filter(None, column.values)))
    if runs != len(column.filled) or not column.values[0] or column.has_tags:
        return 0
    return runs if runs <= len(column.values) / (1.2 if column.id_shape else 4) else 0
