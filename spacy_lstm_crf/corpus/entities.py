"""Writing gold entities onto a `Doc`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.tokens import Doc

from ..annotation import BEGIN, INSIDE, OUTSIDE, UNKNOWN
from .tags import Entity


def set_entities(doc: Doc, entities: Iterable[Entity], unknown: Sequence[int]) -> None:
    """Of the tokens in no entity, those flagged in `unknown` get no tag and the rest get `O`."""
    array: Any = numpy.zeros((len(doc), 2), dtype="uint64")
    array[:, 0] = numpy.where(numpy.asarray(unknown, dtype=bool), UNKNOWN, OUTSIDE)
    for start, end, label in entities:
        array[start:end, 0] = INSIDE
        array[start, 0] = BEGIN
        array[start:end, 1] = doc.vocab.strings.add(label)
    doc.from_array([ENT_IOB, ENT_TYPE], array)
