"""Where sentences and documents start in a file of tokens."""

import re
from itertools import pairwise

from ...sources.csv_tables import Cells
from ..records import Reading, Sentence
from ..spacing import spaces_in_text
from ..tags import OUTSIDE, is_integer
from .cells import most
from .layout import SENTENCE, ColumnLayout, chosen_column, named

Rows = dict[int, Cells]  # by line number

_NEW_DOC = re.compile(r"#\s*(newdoc\b|begin document\b)")
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_STOP = re.compile(r"[.!?。！？।؟]+")
_CLOSER = re.compile(r"[.!?。！？)\]”’»」』）]+|''")
_MAX_MEAN_SENTENCE = 150  # tokens


def is_doc_start(row: Cells) -> bool:
    """Whether a row is CoNLL's mark for a new document."""
    return any(cell[:10].upper() == "-DOCSTART-" or cell == "DOCSTART" for cell in row)


class SentenceBuilder:
    """Collects sentences. A reader adds each token to `current`."""

    def __init__(self) -> None:
        self._sentences: list[Sentence] = []
        self._text: str | None = None
        self.current = Sentence()

    def other_line(self, line: str) -> None:
        """Take in a line that is blank or a comment."""
        if not line.strip():
            self.end_sentence()
        elif _NEW_DOC.match(line):
            self.end_document()
        elif match := _TEXT.match(line):
            self.end_sentence()
            self._text = match[1].strip()

    def end_sentence(self) -> None:
        if not self.current.words:
            return
        if self._text and not self.current.spaces:
            self.current.spaces = spaces_in_text(self.current.words, self._text)
        self._sentences.append(self.current)
        self.current, self._text = Sentence(), None

    def end_document(self) -> None:
        self.end_sentence()
        self.current.starts_doc = True

    def finish(self) -> list[Sentence]:
        self.end_sentence()
        if self.current.starts_doc and self._sentences:  # a mark at the end is still a mark
            self._sentences[0].starts_doc = True
        return self._sentences


def find_sentence_starts(
    tokens: Rows, after_gap: set[int], header: Cells, layout: ColumnLayout, reading: Reading
) -> set[int]:
    """The lines of `tokens` that start a sentence, by a named column if there is one.

    Otherwise they are those `after_gap`, or those that a numbered column before the words marks,
    whichever are more. Where these are next to none, sentences also end at full stops.
    """
    options, width = reading.options, min(map(len, tokens.values()))
    index = chosen_column(options.sentence_column, "--sentence-column", header, width, reading)
    if index is None:
        by_name = (i for i in named(header, SENTENCE) if i != layout.word)
        index = next((i for i in by_name if id_changes(tokens, i)), None)
    if index is not None:
        reading.guesses.append(f"sentence in column {index + 1}")
        return id_changes(tokens, index)
    starts = max([*(_numbered_starts(tokens, i) for i in range(layout.word)), after_gap], key=len)
    if starts != after_gap:
        reading.guesses.append("sentences by their numbers")
    is_marked = len(starts) > 1 and len(tokens) <= _MAX_MEAN_SENTENCE * len(starts)
    if not (is_marked or options.trust) and (
        stops := _after_stops(tokens, layout, options.outside)
    ):
        reading.guesses.append("no sentence marks, so each ends at a full stop")
        return starts | stops
    return starts


def id_changes(tokens: Rows, index: int) -> set[int]:
    """The lines with a new id in column `index`. An id may be in only its group's first row."""
    cells = pairwise(["", *(row[index] for row in tokens.values())])
    return {n for n, (above, cell) in zip(tokens, cells, strict=True) if cell and cell != above}


def _numbered_starts(tokens: Rows, index: int) -> set[int]:
    """The lines where a token index starts again, or where an id such as `s12` changes."""
    cells = [row[index] for row in tokens.values()]
    if all(map(is_integer, cells)):
        steps = [int(cell) - int(above) for above, cell in pairwise(cells)]
        if most(steps, lambda step: step == 1):
            return {n for n, step in zip(tokens, [0, *steps], strict=True) if step <= 0}
    starts = id_changes(tokens, index)
    ids = [tokens[number][index] for number in starts]
    are_ids = all(re.search(r"\d", each) for each in ids) and 2 * len(ids) <= len(cells)
    return starts if are_ids else set()


def _after_stops(tokens: Rows, layout: ColumnLayout, outside: str | None) -> set[int]:
    """The lines that follow a full stop outside an entity, and any bracket that closes there."""
    starts = set()
    has_stopped = False
    for number, row in tokens.items():
        if has_stopped and not _CLOSER.fullmatch(row[layout.word]):
            starts.add(number)
            has_stopped = False
        if _STOP.fullmatch(row[layout.word]) and row[layout.tag] in (*OUTSIDE, "", "_", outside):
            has_stopped = True
    return starts
