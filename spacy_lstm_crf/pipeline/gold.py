"""From annotated Examples to the CRF's targets."""

from collections.abc import Sequence

import numpy
from numpy import ndarray
from spacy.attrs import ENT_IOB, IS_SPACE, LENGTH
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..annotation import UNKNOWN
from ..crf.loss import Targets
from ..crf.tags import tag_set
from ..errors import InputError
from .constraints import Constraints


class TokenMap:
    """Finds the reference's tokens among the predicted ones, by counting visible characters.

    `Example.alignment` would do, but `nlp.update` copies each Example and so works it out
    afresh in every epoch, at a cost near that of the update itself.
    """

    def __init__(self, example: Example) -> None:
        ours, theirs = (doc.to_array([LENGTH, IS_SPACE]) for doc in (example.x, example.y))
        if numpy.array_equal(ours, theirs):
            sizes = reference_sizes = (ours[:, 0] * (1 - ours[:, 1])).astype("int64")
        else:
            sizes, reference_sizes = _visible_sizes(example.x), _visible_sizes(example.y)
        if sizes.sum() != reference_sizes.sum():
            raise InputError(
                "An example's two docs have different texts: "
                f"{example.x.text[:80]!r} and {example.y.text[:80]!r}."
            )
        self._ends = sizes.cumsum()
        self._starts = self._ends - sizes
        self._reference_sizes = reference_sizes
        self._reference_bounds = numpy.concatenate([[0], reference_sizes.cumsum()])

    def find(self, span: Span) -> tuple[int, int, bool]:
        """The predicted tokens that a span touches, and whether they match its edges.

        Whitespace at an edge is left out.
        """
        first, last = self._reference_bounds[span.start], self._reference_bounds[span.end]
        start = int(self._ends.searchsorted(first, side="right"))
        end = int(self._starts.searchsorted(last))
        return (
            start,
            end,
            start < end and (self._starts[start], self._ends[end - 1]) == (first, last),
        )

    def all_of(self, flags: ndarray) -> ndarray:
        """For each predicted token, whether it is visible and lies wholly on flagged tokens."""
        unflagged = numpy.concatenate([[0], (~flags).repeat(self._reference_sizes).cumsum()])
        return (self._starts < self._ends) & (unflagged[self._starts] == unflagged[self._ends])


def _visible_sizes(doc: Doc) -> ndarray:
    return numpy.array([len("".join(token.text.split())) for token in doc], "int64")


def make_targets(
    examples: Sequence[Example], labels: Sequence[str], incorrect_spans_key: str | None
) -> Targets:
    """Tokens with no tag, or under a span that misses their boundaries, are left unknown.

    Entities already on the predicted docs are no constraint here: the model learns to find
    everything itself, and works the same if the rules change.
    """
    tags = tag_set(len(labels))
    label_ids = {label: index for index, label in enumerate(labels)}
    constraints = Constraints([example.predicted for example in examples], tags)
    gold = constraints.rules.copy()
    rejected = set()
    for example, offset in zip(examples, constraints.doc_bounds.tolist(), strict=False):
        reference, tokens = example.reference, TokenMap(example)
        own = gold[offset : offset + len(example.predicted)]
        own[tokens.all_of(reference.to_array(ENT_IOB) != UNKNOWN)] = tags.outside
        accepted = set()
        for ent in reference.ents:
            start, end, aligned = tokens.find(ent)
            if aligned and ent.label_ in label_ids:
                tags.write(own, start, end, label_ids[ent.label_])
                constraints.join(offset + start, offset + end)
                accepted.add((start, end, ent.label_))
            else:
                own[start:end] = constraints.rules[offset + start : offset + end]
        for span in reference.spans.get(incorrect_spans_key, ()) if incorrect_spans_key else ():
            start, end, aligned = tokens.find(span)
            if aligned and span.label_ in label_ids and (start, end, span.label_) not in accepted:
                rejected.add((offset + start, offset + end, label_ids[span.label_]))
    possible = sorted(span for span in rejected if constraints.is_unbroken(*span[:2]))
    return Targets(constraints.rules, gold, constraints.chains, possible)
