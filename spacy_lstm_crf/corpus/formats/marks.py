"""Grouping tokens into sentences and documents, by blank lines, comments and -DOCSTART-."""

import re
from collections import Counter
from itertools import pairwise

from ..records import Reading, Sentence
from ..spacing import spaces_in_text
from .cells import Row

_NEW_DOC = re.compile(r"#\s*(newdoc\b|begin document\b)")
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_STOP = re.compile(r"[.!?。！？।؟]+")
_CLOSER = re.compile(r"[.!?。！？)\]”’»」』）]+|''")
_MAX_MEAN_SENTENCE = 150  # tokens


def is_doc_start(row: Row) -> bool:
    return any(cell[:10].upper() == "-DOCSTART-" or cell == "DOCSTART" for cell in row)


class SentenceBuilder:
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


def with_sentences_marked(sentences: list[Sentence], reading: Reading) -> list[Sentence]:
    """Where a file marks no sentences, or only its documents, end them at full stops."""
    n_tokens = sum(len(sentence.words) for sentence in sentences)
    is_marked = len(sentences) > 1 and n_tokens <= _MAX_MEAN_SENTENCE * len(sentences)
    if is_marked or reading.options.trust or reading.options.sentence_column:
        return sentences
    pieces = [piece for sentence in sentences for piece in _cut_at_stops(sentence)]
    if len(pieces) > len(sentences):
        reading.guesses.append("no sentence marks, so each ends at a full stop")
    return pieces


def _cut_at_stops(whole: Sentence) -> list[Sentence]:
    starts = [0]
    has_stopped = False
    [(outside, _)] = Counter(whole.tags).most_common(1)  # however the file spells it
    for i, (word, tag) in enumerate(zip(whole.words, whole.tags, strict=True)):
        if has_stopped and not _CLOSER.fullmatch(word):
            starts.append(i)
            has_stopped = False
        has_stopped |= tag == outside and bool(_STOP.fullmatch(word))
    return [
        Sentence(
            whole.words[a:b],
            whole.tags[a:b],
            whole.lines[a:b],
            whole.spaces[a:b],
            whole.starts_doc and a == 0,
            whole.inner[a:b],
        )
        for a, b in pairwise([*starts, len(whole.words)])
    ]
