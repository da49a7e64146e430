"""The CRF on the CPU: best paths and exact probabilities, by the kernels."""

from itertools import pairwise
from typing import NamedTuple

import numpy
from numpy import ndarray

from ..kernels import chain, spans
from .tags import tag_set


class _Sums(NamedTuple):
    """See `kernels.chain.forward_backward`."""

    weights: ndarray
    alpha: ndarray
    beta: ndarray
    moves: ndarray


class Lattice:
    """All the allowed, legal paths through some chains.

    Scores are divided by `temperature` for probabilities. The order of the paths, and so the
    best one, does not depend on it.
    """

    def __init__(
        self,
        emissions: ndarray,
        transitions: ndarray,
        allowed: ndarray,
        bounds: ndarray,
        temperature: float = 1.0,
    ) -> None:
        self.tags = tag_set(emissions.shape[1] // 4)
        self.emissions = numpy.ascontiguousarray(emissions)
        self.transitions = numpy.where(self.tags.legal, transitions, -numpy.inf)
        self.allowed = allowed
        self.bounds = bounds
        self.scale = 1.0 / temperature
        self._solution: tuple[_Sums, ndarray] | None = None

    @property
    def _solved(self) -> tuple[_Sums, ndarray]:
        # Not a cached_property: before Python 3.12, all threads would share that one's lock.
        if self._solution is None:
            self._solution = self._solve()
        return self._solution

    def _solve(self) -> tuple[_Sums, ndarray]:
        scaled = self.scale * self.transitions.astype("float64")
        top = scaled.max()
        moves = numpy.exp(numpy.maximum(scaled - top, chain.LEAST_LOG_WEIGHT)) * self.tags.legal
        weights, alpha, beta, log_z = chain.forward_backward(
            self.emissions, self.allowed, self.scale, moves, self.bounds
        )
        n_moves = self.bounds[1:] - self.bounds[:-1] + 1
        return _Sums(weights, alpha, beta, moves), log_z + top * n_moves

    @property
    def log_partition(self) -> ndarray:
        """For each chain, the log of the summed weight of its paths."""
        return self._solved[1]

    def expected_counts(self, chain_weights: ndarray) -> tuple[ndarray, ndarray]:
        """How often each emission and transition is used: the gradient of `log_partition`."""
        weights, alpha, beta, moves = self._solved[0]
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

    def best_tags(self, entity_bonus: float = 0.0) -> ndarray:
        """Viterbi's path, then revised as if each entity made a path exp(bonus) times as likely.

        A positive bonus only adds entities and a negative one only drops them. Left free, it
        would split names or merge them, and lose both precision and recall.
        """
        tags = chain.viterbi(self.emissions, self.allowed, self.transitions, self.bounds)
        if not entity_bonus:
            return tags
        choices = self.tags.allowed(tags)
        if entity_bonus > 0:
            choices[tags == self.tags.outside] = True
        else:
            choices[:, self.tags.outside] = True
        bonus = (entity_bonus / self.scale * self.tags.starts_entity).astype(self.emissions.dtype)
        allowed = self.allowed & choices
        return chain.viterbi(self.emissions + bonus, allowed, self.transitions, self.bounds)

    def entity_probs(self, tags: ndarray, starts: ndarray, ends: ndarray) -> ndarray:
        """The probability of each entity `tags[start:end]`."""
        return spans.run_probs(tags, starts, ends, *self._solved[0])

    def spans_above(self, min_prob: float) -> list[tuple[int, int, int, float]]:
        """(start, end, label, probability) of every possible entity with at least `min_prob`."""
        return spans.spans_above(float(min_prob), *self._solved[0])

    def best_paths(self, n: int) -> list[tuple[ndarray, ndarray]]:
        """For each chain, up to `n` paths (paths, tokens) and their log probabilities."""
        ranked = []
        for (start, end), log_z in zip(pairwise(self.bounds), self.log_partition, strict=True):
            most = min(n, self.tags.n_tags ** min(int(end - start), 32))
            paths, scores = spans.best_paths(
                self.emissions[start:end], self.allowed[start:end], self.transitions, most
            )
            ranked.append((paths, self.scale * scores - log_z))
        return ranked


def join_best_paths(ranked: list[tuple[ndarray, ndarray]], n: int) -> list[tuple[ndarray, float]]:
    """The `n` best ways to take one path from each chain, with their probabilities."""
    totals = numpy.zeros(1)
    choices = []
    for _, log_probs in ranked:
        # The pair of ranks (i, j) is beaten by i * j - 1 others, so few pairs can be in the top n.
        widths = numpy.minimum(n // numpy.arange(1, len(totals) + 1), len(log_probs))
        earlier = numpy.arange(len(totals)).repeat(widths)
        own = numpy.arange(len(earlier)) - (widths.cumsum() - widths)[earlier]
        sums = totals[earlier] + log_probs[own]
        kept = (-sums).argsort(kind="stable")[:n]
        totals = sums[kept]
        choices.append((earlier[kept], own[kept]))
    ranks = numpy.arange(len(totals))
    pieces = [numpy.zeros((len(totals), 0), "int64")]
    for (paths, _), (earlier, own) in zip(ranked[::-1], choices[::-1], strict=True):
        pieces.append(paths[own[ranks]])
        ranks = earlier[ranks]
    probs = numpy.exp(numpy.minimum(totals, 0)).tolist()
    return list(zip(numpy.hstack(pieces[::-1]), probs, strict=True))
