"""Sums over paths in log space, in plain NumPy: the reference implementation of `sums.py`.

It is slow, but right for scores of any size, so it also serves where they are too far apart for
the kernels, as at a very low temperature.
"""

from itertools import pairwise

import numpy
from numpy import logaddexp, ndarray

from .transitions import Transitions


class PlainSums:
    """Has the methods of `sums.KernelSums`, which describes them."""

    def __init__(
        self,
        emissions: ndarray,
        transitions: Transitions,
        allowed: ndarray,
        bounds: ndarray,
        scale: float,
    ) -> None:
        self.tags, self.bounds = transitions.tags, bounds
        self.scores = scores = numpy.where(allowed, scale * emissions.astype("float64"), -numpy.inf)
        self.moves = moves = scale * transitions.masked.astype("float64")
        # `alpha` sums the paths up to and with a tag, and `beta` those after it, over all paths.
        self.alpha, self.beta = alpha, beta = numpy.empty((2, *scores.shape))
        self.log_partition = numpy.empty(len(bounds) - 1)
        for chain, (start, end) in enumerate(pairwise(bounds)):
            alpha[start] = moves[-1, :-1] + scores[start]
            for t in range(start + 1, end):
                alpha[t] = logaddexp.reduce(alpha[t - 1, :, None] + moves[:-1, :-1]) + scores[t]
            self.log_partition[chain] = logaddexp.reduce(alpha[end - 1] + moves[:-1, -1])
            beta[end - 1] = moves[:-1, -1] - self.log_partition[chain]
            for t in range(end - 1, start, -1):
                beta[t - 1] = logaddexp.reduce(moves[:-1, :-1] + scores[t] + beta[t], axis=1)

    def marginals(self) -> ndarray:
        return _probs(self.alpha + self.beta)

    def expected_counts(self, chain_weights: ndarray) -> tuple[ndarray, ndarray]:
        marginals = self.marginals()
        marginals *= chain_weights.repeat(numpy.diff(self.bounds))[:, None]
        counts = numpy.zeros_like(self.moves)
        for weight, (start, end) in zip(chain_weights, pairwise(self.bounds), strict=True):
            counts[-1, :-1] += marginals[start]
            counts[:-1, -1] += marginals[end - 1]
            for t in range(start + 1, end):
                around = self.alpha[t - 1, :, None] + self.scores[t] + self.beta[t]
                counts[:-1, :-1] += weight * _probs(around + self.moves[:-1, :-1])
        return marginals, counts

    def run_probs(self, tags: ndarray, starts: ndarray, ends: ndarray) -> ndarray:
        logs = []
        for start, end in zip(starts, ends, strict=True):
            later = numpy.arange(start + 1, end)
            steps = self.moves[tags[later - 1], tags[later]] + self.scores[later, tags[later]]
            edges = self.alpha[start, tags[start]] + self.beta[end - 1, tags[end - 1]]
            logs.append(edges + steps.sum())
        return _probs(numpy.array(logs))

    def spans_above(self, min_prob: float) -> list[tuple[int, int, int, float]]:
        tags, found = self.tags, []
        for start in range(len(self.scores)):
            t, tag, opening = start, tags.begin, self.alpha[start, tags.begin]
            closed = [self.alpha[start, tags.unit] + self.beta[start, tags.unit]]
            while (_probs(opening + self.beta[t, tag]) >= min_prob).any():
                t += 1
                rest = self.scores[t, tags.last] + self.beta[t, tags.last]
                closed.append(opening + self.moves[tag, tags.last] + rest)
                opening = opening + self.moves[tag, tags.inner] + self.scores[t, tags.inner]
                tag = tags.inner
            probs = _probs(numpy.array(closed))
            for size, label in numpy.argwhere(probs >= min_prob).tolist():
                found.append((start, start + size + 1, label, probs[size, label].item()))
        return found


def _probs(logs: ndarray) -> ndarray:
    return numpy.exp(numpy.minimum(logs, 0))
