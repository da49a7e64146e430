"""Writing gold entities, spans and sentences onto a `Doc`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, ENT_TYPE, SENT_START
from spacy.tokens import Doc, Span

from ..annotation import ALL_SPANS, BEGIN, INSIDE, OUTSIDE, UNKNOWN
from .records import LabelledRange


def set_entities(doc: Doc, entities: Iterable[LabelledRange], unknown: Sequence[int]) -> None:
    """Of the tokens in no entity, those flagged in `unknown` get no tag and the rest get `O`."""
    array: Any = numpy.zeros((len(doc), 2), dtype="uint64")
    array[:, 0] = numpy.where(numpy.asarray(unknown, dtype=bool), UNKNOWN, OUTSIDE)
    for start, end, label in entities:
        array[start:end, 0] = INSIDE
        array[start, 0] = BEGIN
        array[start:end, 1] = doc.vocab.strings.add(label)
    doc.from_array([ENT_IOB, ENT_TYPE], array)


def set_all_spans(doc: Doc, spans: Iterable[LabelledRange]) -> None:
    """Keep the entities together with the spans that overlap them, outer before inner."""
    ordered = sorted(set(spans), key=lambda span: (span.start, -span.end, span.label))
    doc.spans[ALL_SPANS] = [Span(doc, *span) for span in ordered]


def set_sentence_starts(doc: Doc, starts: list[int]) -> None:
    array: Any = numpy.full(len(doc), -1, dtype="int64")
    array[starts] = 1
    doc.from_array([SENT_START], array.astype("uint64").reshape(-1, 1))
