"""Writing entities and their probabilities to Docs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE
from spacy.tokens import Doc, Span, SpanGroup

from ..annotation import BEGIN, INSIDE, OUTSIDE
from .constraints import Constraints
from .decoding import Entities
from .marks import drop_marks, mark_key

_ATTRS: list[int | str] = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID]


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
    for vocab in {id(doc.vocab): doc.vocab for doc in docs}.values():
        label_ids = numpy.array([vocab.strings.add(label) for label in labels], "uint64")
    columns: Any = numpy.zeros((len(constraints.rules), len(_ATTRS)), "uint64")
    columns[:, 0] = OUTSIDE
    sizes = found.ends - found.starts
    tokens = numpy.arange(sizes.sum()) + (found.ends - sizes.cumsum()).repeat(sizes)
    columns[tokens, 0] = INSIDE
    columns[tokens, 1] = label_ids[found.labels].repeat(sizes)
    columns[found.starts, 0] = BEGIN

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
            doc.from_array(_ATTRS, columns[start:end])
        else:
            _merge(doc, columns[start:end], presets)
        if doc.user_data:
            drop_marks(doc, keep=presets or [])
        doc.user_data.update(marks[first:last])


def write_span_group(doc: Doc, key: str, found: Sequence[tuple[Span, float]]) -> None:
    """Replace `doc.spans[key]`, with the probabilities where `spancat` puts its scores."""
    scores = numpy.array([prob for _, prob in found], "float32")
    spans = [span for span, _ in found]
    doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs={"scores": scores})


def _merge(doc: Doc, new: Any, presets: list[Span]) -> None:
    """Write new entities around the preset ones and the blocked tokens."""
    old = doc.to_array(_ATTRS)
    stays = (old[:, 0] == BEGIN) & (old[:, 1] == 0)
    for ent in presets:
        stays[ent.start : ent.end] = True
    for ent in doc.ents:  # One that is found again keeps the kb_id that a linker gave it.
        tokens = slice(ent.start, ent.end)
        ends_alike = ent.end == len(doc) or new[ent.end, 0] != INSIDE
        if ends_alike and (old[tokens, :2] == new[tokens, :2]).all():
            new[tokens, 2] = old[tokens, 2]
    new[stays] = old[stays]
    doc.from_array(_ATTRS, new)
