"""Writing entities and their probabilities to Docs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy
from numpy import ndarray
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE
from spacy.tokens import Doc, Span

from .constraints import Constraints
from .decoding import Entities
from .marks import drop_marks, mark_key

_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3


def write_entities(
    docs: Sequence[Doc],
    found: Entities,
    constraints: Constraints,
    labels: Sequence[str],
    owner: str,
) -> None:
    """Set `doc.ents` by arrays. Making a Span for each would take a tenth of the time in all."""
    if not docs:
        return
    label_ids = numpy.array([docs[0].vocab.strings.add(label) for label in labels], "uint64")
    columns: Any = numpy.zeros((len(constraints.rules), 2), "uint64")
    columns[:, 0] = _OUTSIDE
    sizes = found.ends - found.starts
    tokens = numpy.arange(sizes.sum()) + (found.ends - sizes.cumsum()).repeat(sizes)
    columns[tokens, 0] = _INSIDE
    columns[tokens, 1] = label_ids[found.labels].repeat(sizes)
    columns[found.starts, 0] = _BEGIN

    char_starts, lasts = constraints.char_starts, found.ends - 1
    marks = [
        (mark_key(start, end, labels[label]), (prob if prob == prob else None, owner))
        for start, end, label, prob in zip(
            char_starts[found.starts].tolist(),
            (char_starts[lasts] + constraints.char_lengths[lasts]).tolist(),
            found.labels.tolist(),
            found.probs.tolist(),
            strict=True,
        )
    ]
    token_bounds = pairwise(constraints.doc_bounds.tolist())
    mark_bounds = pairwise(found.starts.searchsorted(constraints.doc_bounds).tolist())
    for index, (doc, (start, end), (first, last)) in enumerate(
        zip(docs, token_bounds, mark_bounds, strict=True)
    ):
        presets = constraints.presets.get(index)
        if presets is None:
            doc.from_array([ENT_IOB, ENT_TYPE], columns[start:end])
        else:
            _merge(doc, columns[start:end], presets)
        if doc.user_data:
            drop_marks(doc, keep=presets or [])
        doc.user_data.update(marks[first:last])


def _merge(doc: Doc, columns: ndarray, presets: list[Span]) -> None:
    """Write new entities around the preset ones and the blocked tokens."""
    attrs = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID]
    old = doc.to_array(attrs)
    new: Any = numpy.hstack([columns, numpy.zeros_like(columns)])
    stays = (old[:, 0] == _BEGIN) & (old[:, 1] == 0)
    for ent in presets:
        stays[ent.start : ent.end] = True
    for ent in doc.ents:  # One that is found again keeps its kb_id and id.
        same = (old[ent.start : ent.end, :2] == columns[ent.start : ent.end]).all()
        if same and (ent.end == len(doc) or columns[ent.end, 0] != _INSIDE):
            stays[ent.start : ent.end] = True
    new[stays] = old[stays]
    doc.from_array(attrs, new)
