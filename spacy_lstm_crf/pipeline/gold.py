"""From annotated Examples to the CRF's targets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import ENT_IOB, IS_SPACE, LENGTH
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans

from ..annotation import ABSENT_LABELS, UNKNOWN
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
        is_aligned = start < end and (self._starts[start], self._ends[end - 1]) == (first, last)
        return start, end, is_aligned

    def all_of(self, flags: ndarray) -> ndarray:
        """For each predicted token, whether it is visible and lies wholly on flagged tokens."""
        unflagged = numpy.concatenate([[0], (~flags).repeat(self._reference_sizes).cumsum()])
        return (self._starts < self._ends) & (unflagged[self._starts] == unflagged[self._ends])


def _visible_sizes(doc: Doc) -> ndarray:
    return numpy.array([len("".join(token.text.split())) for token in doc], "int64")


class _Found(NamedTuple):
    """A gold span among the predicted tokens of a batch.

    is_exact: If not, it misses token boundaries or has no tags, and its tokens are unknown.
    """

    start: int
    end: int
    label: str
    is_exact: bool


class _Annotation:
    """A batch's annotation, moved to its predicted tokens, which lie end to end."""

    def __init__(
        self,
        examples: Sequence[Example],
        labels: Sequence[str],
        spans_key: str | None,
        incorrect_spans_key: str | None,
    ) -> None:
        constraints = Constraints([example.predicted for example in examples], tag_set(1))
        self.rules = constraints.rules
        self.is_known = numpy.zeros(len(self.rules), bool)
        self.spans: list[_Found] = []
        self.absent: dict[str, ndarray] = {}
        rejected = set()
        for example, offset in zip(examples, constraints.doc_bounds.tolist(), strict=False):
            tokens, own = TokenMap(example), slice(offset, offset + len(example.predicted))
            spans, is_known = _read_gold(example.reference, spans_key)
            self.is_known[own] = tokens.all_of(is_known)
            for span in spans:
                start, end, aligned = tokens.find(span)
                is_exact = aligned and span.label_ in labels
                self.spans.append(_Found(offset + start, offset + end, span.label_, is_exact))
                if is_exact:
                    constraints.join(offset + start, offset + end)
            for label, flags in _absent_labels(example.reference).items():
                column = self.absent.setdefault(label, numpy.zeros_like(self.is_known))
                column[own] = tokens.all_of(flags)
            for span in example.reference.spans.get(incorrect_spans_key or "", ()):
                start, end, aligned = tokens.find(span)
                if aligned:
                    rejected.add(_Found(offset + start, offset + end, span.label_, True))
        self.chains = constraints.chains
        self.rejected = [
            span for span in rejected - set(self.spans) if constraints.is_unbroken(*span[:2])
        ]

    def targets(self, spans: Iterable[_Found], labels: Sequence[str]) -> Targets:
        """For a CRF over `labels`, in which `spans` are the entities. They must not overlap."""
        tags, ids = tag_set(len(labels)), {label: index for index, label in enumerate(labels)}
        gold = numpy.where(self.is_known, tags.outside, self.rules)
        for start, end, label, is_exact in spans:
            if is_exact:
                tags.write(gold, start, end, ids[label])
            else:
                gold[start:end] = self.rules[start:end]
        rejected = [
            (start, end, ids[label]) for start, end, label, _ in self.rejected if label in ids
        ]
        absent = None
        if self.absent:
            nowhere = numpy.zeros_like(self.is_known)
            absent = numpy.stack([self.absent.get(label, nowhere) for label in labels], axis=1)
            absent[gold >= 0] = False  # An annotated entity wins, so that some path always fits.
        return Targets(self.rules, gold, self.chains, sorted(rejected), absent)


def _absent_labels(doc: Doc) -> dict[str, ndarray]:
    """For each label, the tokens that are known not to have it."""
    flags: dict[str, ndarray] = defaultdict(lambda: numpy.zeros(len(doc), bool))
    for span in doc.spans.get(ABSENT_LABELS, ()):
        flags[span.label_][span.start : span.end] = True
    return flags


def make_targets(
    examples: Sequence[Example], labels: Sequence[str], incorrect_spans_key: str | None
) -> Targets:
    """The targets of one CRF over `labels`, from the references' `doc.ents` and rejected spans.

    Tokens with no tag, or under a span that misses their boundaries, are left unknown. Entities
    already on the predicted docs are no constraint here: the model learns to find everything
    itself, and works the same if the rules change.
    """
    annotation = _Annotation(examples, labels, None, incorrect_spans_key)
    return annotation.targets(annotation.spans, labels)


def make_targets_by_label(
    examples: Sequence[Example], labels: Sequence[str], spans_key: str, incorrect_key: str | None
) -> list[Targets]:
    """The targets of one CRF for each of `labels`, from the references' span group `spans_key`."""
    annotation = _Annotation(examples, labels, spans_key, incorrect_key)
    by_label = defaultdict(list)
    for span in annotation.spans:
        by_label[span.label].append(span)
    return [annotation.targets(by_label[label], [label]) for label in labels]


def _read_gold(doc: Doc, spans_key: str | None) -> tuple[Sequence[Span], ndarray]:
    """The entities or else a span group, and for each token whether being in no span means O."""
    is_known = doc.to_array(ENT_IOB) != UNKNOWN
    if spans_key is None:
        return doc.ents, is_known
    if spans_key not in doc.spans:
        return [], numpy.zeros(len(doc), bool)
    by_label = defaultdict(list)
    for span in doc.spans[spans_key]:
        by_label[span.label].append(span)
    # Of overlapping spans with one label, which one CRF cannot hold, the longest is kept.
    spans = [span for same in by_label.values() for span in filter_spans(same)]
    # A group cannot say that a token is unknown, so the entity tags do, if the doc has any.
    return spans, is_known if is_known.any() else ~is_known
