"""The training loss and its gradient, for full, partial and negative annotation alike.

It is summed in float64 on the host, also when the network is on a GPU: in float32, the difference
between two sums over a long chain is lost to rounding.
"""

from typing import NamedTuple

import numpy
from numpy import ndarray

from .tags import TagSet
from .transitions import Transitions

# Keeps the loss of a rejected span finite, however sure of it the model is.
_LEAST_DOUBT = 1e-10


class Targets(NamedTuple):
    """What is known about some chains. Rules are as in `crf/tags.py`, one a token."""

    structure: ndarray  # what decoding will allow
    gold: ndarray  # the annotation: some of the paths of `structure`, at least one
    bounds: ndarray
    rejected: list[tuple[int, int, int]]  # start, end, label: possible, and known to be wrong
    absent: ndarray | None = None  # (tokens, labels): true where a token is known to lack a label

    def masks(self, tags: TagSet) -> tuple[ndarray, ndarray]:
        """The tags (tokens, tags) that the annotation allows, and those that decoding will."""
        gold = tags.allowed(self.gold)
        if self.absent is not None:
            gold &= ~self.absent[:, tags.label_of] | (tags.label_of < 0)
        return gold, tags.allowed(self.structure)


class Loss(NamedTuple):
    """A loss, and its gradient for each kind of score."""

    value: float
    d_emissions: ndarray
    d_transitions: ndarray


def crf_loss(emissions: ndarray, transitions: ndarray, targets: Targets) -> Loss:
    """-log P(a path that fits the annotation), plus the rejected spans' loss."""
    prepared = Transitions(transitions)
    ratio = _LogRatio(emissions, prepared, *targets.masks(prepared.tags), targets.bounds)
    loss = Loss(-ratio.values.sum(), *ratio.gradient(-numpy.ones_like(ratio.values)))
    return _with_rejections(loss, emissions, prepared, targets)


def softmax_loss(emissions: ndarray, transitions: ndarray, targets: Targets) -> Loss:
    """The loss without a CRF, in which each token's tag is a choice of its own."""
    prepared = Transitions(transitions)
    value, d_emissions = 0.0, numpy.zeros(emissions.shape)
    for sign, allowed in zip((-1, 1), targets.masks(prepared.tags), strict=True):
        scores = numpy.where(allowed, emissions.astype("float64"), -numpy.inf)
        log_mass = numpy.logaddexp.reduce(scores, axis=1, keepdims=True)
        value += sign * log_mass.sum()
        d_emissions += sign * numpy.exp(scores - log_mass)
    loss = Loss(value, d_emissions, numpy.zeros(transitions.shape))
    return _with_rejections(loss, emissions, prepared, targets)


class _LogRatio:
    """For each chain, log P(a path that fits the mask `part`, among those that fit `whole`)."""

    def __init__(
        self,
        emissions: ndarray,
        transitions: Transitions,
        part: ndarray,
        whole: ndarray,
        bounds: ndarray,
    ) -> None:
        from .lattice import Lattice

        self._part, self._whole = (
            Lattice(emissions, transitions, allowed, bounds) for allowed in (part, whole)
        )
        self.values = self._part.log_partition - self._whole.log_partition

    def gradient(self, d_values: ndarray) -> tuple[ndarray, ndarray]:
        part, whole = self._part.expected_counts(d_values), self._whole.expected_counts(d_values)
        return part[0] - whole[0], part[1] - whole[1]


def _with_rejections(
    loss: Loss, emissions: ndarray, transitions: Transitions, targets: Targets
) -> Loss:
    """Add -log(1 - P(span)). Each span gets a copy of its chain in which it is required."""
    if not targets.rejected:
        return loss
    copies, required = [], []
    for start, end, label in targets.rejected:
        chain = targets.bounds.searchsorted(start, side="right") - 1
        tokens = numpy.arange(*targets.bounds[chain : chain + 2])
        copies.append(tokens)
        required.append(targets.structure[tokens])
        transitions.tags.write(required[-1], start - tokens[0], end - tokens[0], label)
    tokens, part = numpy.concatenate(copies), numpy.concatenate(required)
    bounds = numpy.cumsum([0, *map(len, copies)])
    part, whole = map(transitions.tags.allowed, (part, targets.structure[tokens]))
    ratio = _LogRatio(emissions[tokens], transitions, part, whole, bounds)
    doubts = _LEAST_DOUBT + abs(numpy.expm1(ratio.values))
    d_emissions, d_transitions = ratio.gradient(numpy.exp(ratio.values) / doubts)
    numpy.add.at(loss.d_emissions, tokens, d_emissions)
    value = loss.value - numpy.log(doubts).sum()
    return Loss(value, loss.d_emissions, loss.d_transitions + d_transitions)
