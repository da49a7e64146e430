"""Dynamic programs over chains of tags. `crf/lattice.py` is the way to call them.

Chain c covers tokens `bounds[c]` to `bounds[c + 1]`. Tags are in the order of `crf/tags.py`,
in which the legal transitions are one dense block and four more for each label, so the
others are never visited. The last row and column of `transitions` start and end a chain.
"""

import math

import numpy
from numpy import float32, ndarray, uintp

from .jit import inner_kernel, kernel

# Less than this counts as nothing, which keeps `beta` finite.
_LEAST_ALPHA = 1e-290


@inner_kernel
def count_labels(n_tags: int) -> int:
    """As `crf.tags.tags_among`, which a kernel cannot call."""
    return n_tags // 4


@inner_kernel
def sources_of(tag: int, n_tags: int) -> tuple[int, int, int]:
    """The range (start, stop, step) of the tags that may come before a tag or a chain's end."""
    n_labels = count_labels(n_tags)
    if tag <= 2 * n_labels or tag == n_tags:
        return n_labels, 3 * n_labels + 1, 1
    return (tag - 1) % n_labels, n_tags, 3 * n_labels + 1


@kernel
def viterbi(
    emissions: ndarray,
    allowed: ndarray,
    transitions: ndarray,
    spread: float,
    bounds: ndarray,
    best: ndarray,
    tags: ndarray,
) -> None:
    """Write each token's best tag to `tags`. `best` is room for float32 (tokens, tags).

    Illegal transitions must be -inf, and the rest within `spread` of each other.
    """
    n_tags = emissions.shape[1]
    n_labels = uintp(count_labels(n_tags))
    n_openers = n_labels + n_labels + uintp(1)
    never = float32(-numpy.inf)
    for chain in range(len(bounds) - 1):
        start, end = bounds[chain], bounds[chain + 1]
        for t in range(start, end):
            for tag in range(n_tags):
                best[t, tag] = transitions[n_tags, tag] if t == start else never
            if t > start:
                leader = never
                for closer in range(n_labels, n_labels + n_openers):
                    leader = max(leader, best[t - 1, closer])
                for closer in range(n_labels, n_labels + n_openers):
                    score = best[t - 1, closer]
                    if score < leader - spread:  # No transition can make up for that.
                        continue
                    for tag in range(n_openers):
                        rival = score + transitions[closer, tag]
                        best[t, tag] = rival if rival > best[t, tag] else best[t, tag]
                for begin in range(n_labels):
                    inner = begin + n_openers + n_labels
                    for target in (begin + n_openers, inner):
                        best[t, target] = max(
                            best[t - 1, begin] + transitions[begin, target],
                            best[t - 1, inner] + transitions[inner, target],
                        )
            top = never
            for tag in range(n_tags):
                best[t, tag] = best[t, tag] + emissions[t, tag] if allowed[t, tag] else never
                top = max(top, best[t, tag])
            for tag in range(n_tags):
                best[t, tag] -= top
        following = n_tags
        for t in range(end - 1, start - 1, -1):
            top = never
            first, stop, step = sources_of(following, n_tags)
            for tag in range(first, stop, step):
                score = best[t, tag] + transitions[tag, following]
                if score > top:
                    top, tags[t] = score, tag
            following = tags[t]


@kernel
def exponentiate(scores: ndarray, scale: float, allowed: ndarray, weights: ndarray) -> None:
    """weights = exp(scale * scores) * allowed, for flat arrays.

    It is vectorised, which NumPy's float64 `exp` is only with AVX-512. For exponents within 300
    of 0, the relative error is under 1e-12.
    """
    for place in range(len(scores)):
        # exp(x) = exp(x / 1024) ** 1024, and the Taylor series converges quickly near 0.
        small, value = scores[place] * (scale / 1024), 1.0
        for order in range(12, 0, -1):
            value = 1 + value * (small * (1 / order))
        for _ in range(10):
            value *= value
        weights[place] = value if allowed[place] else 0.0


@kernel
def forward_backward(
    moves: ndarray,
    reverse: ndarray,
    bounds: ndarray,
    chains: ndarray,
    weights: ndarray,
    alpha: ndarray,
    beta: ndarray,
    log_z: ndarray,
) -> None:
    """For `chains`, fill in `alpha`, `beta` (tokens, tags) and `log_z`, which are given as zeros.

    `moves` is exp(transitions), and `reverse` its dense block transposed. `weights` is
    exp(emissions), or 0 for a tag that is not allowed. Each of its rows is then divided by what
    makes that row of `alpha` sum to one. A run of tags has the probability
    alpha[first] * product(moves * weights) * beta[last].
    """
    n_tags = weights.shape[1]
    n_labels = uintp(count_labels(n_tags))
    n_openers = n_labels + n_labels + uintp(1)
    for chain in chains:
        start, end = bounds[chain], bounds[chain + 1]
        for t in range(start, end):
            if t == start:
                for tag in range(n_tags):
                    alpha[t, tag] = moves[n_tags, tag]
            else:
                for closer in range(n_labels, n_labels + n_openers):
                    mass = alpha[t - 1, closer]
                    for opener in range(n_openers):
                        alpha[t, opener] += mass * moves[closer, opener]
                for begin in range(n_labels):
                    inner = begin + n_openers + n_labels
                    for target in (begin + n_openers, inner):
                        alpha[t, target] = (
                            alpha[t - 1, begin] * moves[begin, target]
                            + alpha[t - 1, inner] * moves[inner, target]
                        )
            total = 0.0
            for tag in range(n_tags):
                total += alpha[t, tag] * weights[t, tag]
            log_z[chain] += math.log(total)
            inverse = 1 / total
            for tag in range(n_tags):
                weights[t, tag] *= inverse
                alpha[t, tag] *= weights[t, tag]
                if alpha[t, tag] < _LEAST_ALPHA:
                    weights[t, tag] = alpha[t, tag] = 0
        total = 0.0
        for tag in range(n_tags):
            total += alpha[end - 1, tag] * moves[tag, n_tags]
        log_z[chain] += math.log(total)
        for tag in range(n_tags):
            beta[end - 1, tag] = moves[tag, n_tags] / total
        for t in range(end - 1, start, -1):
            for opener in range(n_openers):
                mass = weights[t, opener] * beta[t, opener]
                for closer in range(n_openers):
                    beta[t - 1, n_labels + closer] += mass * reverse[opener, closer]
            for begin in range(n_labels):
                last, inner = begin + n_openers, begin + n_openers + n_labels
                for source in (begin, inner):
                    beta[t - 1, source] = (
                        moves[source, last] * weights[t, last] * beta[t, last]
                        + moves[source, inner] * weights[t, inner] * beta[t, inner]
                    )
