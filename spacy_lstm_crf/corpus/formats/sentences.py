"""Grouping tokens into sentences and documents, by blank lines, comments and -DOCSTART-."""

import re

from ...sources.csv_tables import Cells
from ..records import Sentence
from ..spacing import spaces_in_text

_NEW_DOC = re.compile(r"#\s*(newdoc\b|begin document\b)")
_TEXT = re.compile(r"#\s*text\s*=(.*)")


def is_doc_start(row: Cells) -> bool:
    """Whether a row is CoNLL's mark for a new document."""
    return any(cell[:10].upper() == "-DOCSTART-" or cell == "DOCSTART" for cell in row)


class SentenceBuilder:
    """Collects sentences. A reader adds each token to `current`."""

    def __init__(self) -> None:
        self._sentences: list[Sentence] = []
        self._text: str | None = None
        self.current = Sentence()

    def comment(self, line: str) -> None:
        if _NEW_DOC.match(line):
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
