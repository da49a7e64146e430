"""Sums over paths by the kernels, which multiply weights and so need scores of a limited range."""

import numpy
from numpy import ndarray

from ..kernels import chain, spans
from .transitions import Transitions

# The most that `Lattice.spread` may be, once scaled. An I tag is two steps from any state, and
# exp(-2 * 300) is still well within float64.
MAX_SPREAD = 300.0


class KernelSums:
    """`log_partition` has, for each chain, the log of the summed weight of its paths.

    Only the chains numbered in `chains` are summed, if it is given.
    """

    def __init__(
        self,
        emissions: ndarray,
        transitions: Transitions,
        allowed: ndarray,
        bounds: ndarray,
        scale: float,
        chains: ndarray | None = None,
    ) -> None:
        self.bounds = bounds
        _, moves, backward = transitions.moves(scale)
        chains = numpy.arange(len(bounds) - 1) if chains is None else chains
        weights = numpy.empty(emissions.shape)
        chain.exponentiate(emissions.ravel(), scale, allowed.ravel(), weights.ravel())
        alpha, beta = numpy.zeros((2, *emissions.shape))
        log_z = numpy.zeros(len(bounds) - 1)
        chain.forward_backward(moves, backward, bounds, chains, weights, alpha, beta, log_z)
        self._tables = weights, alpha, beta, moves
        self.log_partition = log_z + scale * transitions.top * (bounds[1:] - bounds[:-1] + 1)

    def marginals(self) -> ndarray:
        """The probability of each tag at each token, as (tokens, tags)."""
        _, alpha, beta, _ = self._tables
        return alpha * beta

    def expected_counts(self, chain_weights: ndarray) -> tuple[ndarray, ndarray]:
        """How often each emission and transition is used, with a weight for each chain."""
        weights, alpha, beta, moves = self._tables
        firsts, lasts = self.bounds[:-1], self.bounds[1:] - 1
        beta = beta * chain_weights.repeat(numpy.diff(self.bounds))[:, None]
        marginals = alpha * beta
        arriving = weights * beta
        arriving[firsts] = 0
        counts = numpy.zeros_like(moves)
        counts[:-1, :-1] = (alpha[:-1].T @ arriving[1:]) * moves[:-1, :-1]
        counts[-1, :-1] = marginals[firsts].sum(axis=0)
        counts[:-1, -1] = marginals[lasts].sum(axis=0)
        return marginals, counts

    def run_probs(self, tags: ndarray, starts: ndarray, ends: ndarray) -> ndarray:
        """The probability of each run `tags[start:end]`."""
        probs = numpy.empty(len(starts))
        spans.run_probs(tags, starts, ends, *self._tables, probs)
        return numpy.minimum(probs, 1)

    def spans_above(self, min_prob: float) -> list[tuple[int, int, int, float]]:
        """(start, end, label, probability) of each entity with at least `min_prob`, above 0."""
        return spans.spans_above(min_prob, *self._tables)
