"""`--taught`: a teacher whose answers are already known, because it ran somewhere else."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from spacy.tokens import Doc, Span

from ..annotation import ALL_SPANS
from ..files import digest
from .pipeline_teacher import spans_of
from .protocol import UNKNOWN_LABEL, Answer, ScoredSpan, TokenizedText


class RecordedTeacher:
    """Answers with the annotation of `docs`, for those texts that are among them.

    A text is found whatever its spacing. If it is not there whole, it is looked up sentence by
    sentence, since two files may group the same sentences into different documents.
    """

    is_complete = True

    def __init__(self, docs: Sequence[Doc]) -> None:
        self.docs = docs
        # Offsets count only the characters that are not whitespace.
        self._answers: dict[str, list[ScoredSpan]] = {}
        for doc in docs:
            self._record(doc)
        labels = {span.label for spans in self._answers.values() for span in spans}
        self.labels = frozenset(labels - {UNKNOWN_LABEL})
        self.key = digest(self._answers)

    def _record(self, doc: Doc) -> None:
        visible_before = list(accumulate((not char.isspace() for char in doc.text), initial=0))
        whole = _squeezed(doc.text)
        spans = [
            span._replace(start=visible_before[span.start], end=visible_before[span.end])
            for span in sorted(spans_of(doc, ALL_SPANS if ALL_SPANS in doc.spans else None))
        ]
        self._answers[whole] = spans
        waiting = spans[::-1]
        current: list[ScoredSpan] = []
        for sentence in _sentences(doc):
            start, end = visible_before[sentence.start_char], visible_before[sentence.end_char]
            current = [span for span in current if span.end > start]
            while waiting and waiting[-1].start < end:
                current.append(waiting.pop())
            self._answers[whole[start:end]] = [
                span._replace(start=max(span.start, start) - start, end=min(span.end, end) - start)
                for span in current
            ]

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield each text's recorded spans, or None if most of the text was not recorded."""
        for text in texts:
            answer = self._look_up(text, 0)
            if answer is None and isinstance(text, TokenizedText):
                sentences = _sentences(text.doc)
                parts = [self._look_up(part.text, part.start_char) for part in sentences]
                if 2 * parts.count(None) < len(parts):
                    answer = []
                    for part, spans in zip(sentences, parts, strict=True):
                        unknown = ScoredSpan(part.start_char, part.end_char, UNKNOWN_LABEL)
                        answer += [unknown] if spans is None else spans
            yield answer

    def _look_up(self, text: str, offset: int) -> Answer:
        spans = self._answers.get(_squeezed(text))
        if spans is None:
            return None
        places = [offset + place for place, char in enumerate(text) if not char.isspace()]
        return [
            span._replace(start=places[span.start], end=places[span.end - 1] + 1)
            for span in spans
            if span.start < span.end
        ]


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _sentences(doc: Doc) -> list[Span]:
    return list(doc.sents) if doc.has_annotation("SENT_START") else []
