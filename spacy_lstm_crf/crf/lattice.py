"""The CRF on the CPU: best paths and exact probabilities, by the kernels."""

from itertools import pairwise

import numpy
from numpy import ndarray

from ..kernels import chain, spans
from .plain import PlainSums
from .sums import MAX_SPREAD, KernelSums
from .transitions import Transitions

# Below this, float64 would lose more to rounding than the probabilities could still change.
_LEAST_TEMPERATURE = 1e-6
_LEAST_PROB = 1e-300


class Lattice:
    """All the allowed, legal paths through some chains.

    Scores are divided by `temperature` for probabilities. The order of the paths, and so the
    best one, does not depend on it.
    """

    def __init__(
        self,
        emissions: ndarray,
        transitions: ndarray | Transitions,
        allowed: ndarray,
        bounds: ndarray,
        temperature: float = 1.0,
    ) -> None:
        if not isinstance(transitions, Transitions):
            transitions = Transitions(transitions)
        self.transitions = transitions
        self.tags = self.transitions.tags
        self.emissions = numpy.ascontiguousarray(emissions)
        self.allowed = allowed
        self.bounds = bounds
        self.scale = 1.0 / max(temperature, _LEAST_TEMPERATURE)
        # How far apart two steps' scores can be, or from 0. It is not finite if any score is not.
        lowest, highest = float(emissions.min(initial=0)), float(emissions.max(initial=0))
        self.spread = highest - lowest + transitions.spread
        self._all_sums: KernelSums | PlainSums | None = None

    def _sum(self, chains: ndarray | None = None) -> KernelSums | PlainSums:
        arguments = self.emissions, self.transitions, self.allowed, self.bounds, self.scale
        if self.scale * self.spread > MAX_SPREAD:
            return PlainSums(*arguments)
        return KernelSums(*arguments, chains)

    @property
    def _sums(self) -> KernelSums | PlainSums:
        # Not a cached_property: before Python 3.12, all threads would share that one's lock.
        if self._all_sums is None:
            self._all_sums = self._sum()
        return self._all_sums

    @property
    def log_partition(self) -> ndarray:
        """For each chain, the log of the summed weight of its paths."""
        return self._sums.log_partition

    def expected_counts(self, chain_weights: ndarray) -> tuple[ndarray, ndarray]:
        """How often each emission and transition is used: the gradient of `log_partition`."""
        return self._sums.expected_counts(chain_weights)

    def _viterbi(self, emissions: ndarray, allowed: ndarray) -> ndarray:
        masked, spread = self.transitions.masked, self.transitions.spread
        best, tags = numpy.empty(emissions.shape, "float32"), numpy.zeros(len(emissions), "int64")
        chain.viterbi(emissions, allowed, masked, spread, self.bounds, best, tags)
        return tags

    def best_tags(self, entity_bonus: float | ndarray = 0.0) -> ndarray:
        """Viterbi's path, then revised as if each entity made a path exp(bonus) times as likely.

        The bonus is one number, or one for each label. A positive bonus may only add entities and
        a negative one may only drop them. Without that restriction, it would split or merge
        names, and lose both precision and recall.
        """
        tags = self._viterbi(self.emissions, self.allowed)
        if not numpy.any(entity_bonus):
            return tags
        outside = self.tags.outside
        bonus_of_tag = numpy.broadcast_to(entity_bonus, self.tags.n_labels)[self.tags.label_of]
        bonus_of_tag[outside] = 0
        choices = self.tags.allowed(tags)
        choices[tags == outside] |= bonus_of_tag > 0
        choices[bonus_of_tag[tags] < 0, outside] = True
        bonus = (bonus_of_tag / self.scale * self.tags.starts_entity).astype(self.emissions.dtype)
        return self._viterbi(self.emissions + bonus, self.allowed & choices)

    def label_marginals(self) -> ndarray:
        """The probability that each token is in an entity of each label, as (tokens, labels)."""
        marginals, tags = self._sums.marginals(), self.tags
        return marginals[:, [tags.unit, tags.begin, tags.inner, tags.last]].sum(axis=1)

    def cover(self, tags: ndarray, thresholds: ndarray) -> ndarray:
        """Revise a path so that every token that reaches a label's threshold is in an entity.

        The thresholds, one for each label, apply to `label_marginals`. Viterbi chooses the label
        and boundaries of each new entity. An entity next to such a token may grow to include it,
        and the rest of the path stays as it is.
        """
        outside, label_of = self.tags.outside, self.tags.label_of
        is_added = (tags == outside) & (self.label_marginals() >= thresholds).any(axis=1)
        if not is_added.any():
            return tags
        is_neighbour = numpy.zeros(len(tags), bool)
        is_neighbour[1:] = is_added[:-1]
        is_neighbour[self.bounds[:-1]] = False
        is_before = numpy.append(is_added[1:], False)
        is_before[self.bounds[1:] - 1] = False
        is_neighbour |= is_before
        choices = self.tags.allowed(tags)
        choices[is_neighbour] = label_of[tags[is_neighbour], None] == label_of
        choices[is_added] = True
        # Whitespace cannot be an entity by itself, so it must remain free to stay outside.
        choices[is_added & self.allowed[:, self.tags.unit].any(axis=1), outside] = False
        return self._viterbi(self.emissions, self.allowed & choices)

    def tags_one_by_one(self) -> ndarray:
        """Each token's best allowed tag, whatever its neighbours', then mended to be legal."""
        tags = numpy.where(self.allowed, self.emissions, -numpy.inf).argmax(axis=1)
        while True:
            tags = self.tags.mend(tags, self.bounds)
            # Mending may put an entity's edge on whitespace.
            banned = ~self.allowed[numpy.arange(len(tags)), tags] & (tags != self.tags.outside)
            if not banned.any():
                return tags
            tags[banned] = self.tags.outside

    def entity_probs(self, tags: ndarray, starts: ndarray, ends: ndarray) -> ndarray:
        """The probability of each entity `tags[start:end]`. They must be in order."""
        if not len(starts):
            return numpy.zeros(0)
        n_before = starts.searchsorted(self.bounds)
        with_entities = (n_before[1:] > n_before[:-1]).nonzero()[0]
        return (self._all_sums or self._sum(with_entities)).run_probs(tags, starts, ends)

    def spans_above(self, min_prob: float) -> list[tuple[int, int, int, float]]:
        """(start, end, label, probability) of every possible entity with at least `min_prob`."""
        return self._sums.spans_above(max(float(min_prob), _LEAST_PROB))

    def best_paths(self, n: int) -> list[tuple[ndarray, ndarray]]:
        """For each chain, up to `n` paths (paths, tokens) and their log probabilities."""
        ranked = []
        for (start, end), log_z in zip(pairwise(self.bounds), self.log_partition, strict=True):
            most = min(n, self.tags.n_tags ** min(int(end - start), 32))
            paths, scores = spans.best_paths(
                self.emissions[start:end], self.allowed[start:end], self.transitions.masked, most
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
