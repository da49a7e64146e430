"""Dynamic programs over chains of tags. `crf/lattice.py` calls them; `crf/plain.py` is the twin.

Chain c covers tokens `bounds[c]` to `bounds[c + 1]`. Tags are in the order of `crf/tags.py`,
in which the legal transitions are one dense block and four more for each label, so the
others are never visited. The last row and column of `transitions` start and end a chain.
"""

import math

import numpy
from numpy import float32, ndarray, uintp

from .jit import kernel

# Floors that keep a legal path's weight above zero and its inverse finite, in float64.
LEAST_LOG_WEIGHT = -300.0
_LEAST_ALPHA = 1e-290


@kernel
def viterbi(emissions: ndarray, allowed: ndarray, transitions: ndarray, bounds: ndarray) -> ndarray:
    """The best tag for each token. Illegal transitions must be -inf."""
    n_tokens, n_tags = emissions.shape
    n_labels = uintp(n_tags // 4)
    n_openers = n_labels + n_labels + uintp(1)
    best = numpy.empty((n_tokens, n_tags), float32)
    tags = numpy.zeros(n_tokens, numpy.int64)
    never = float32(-numpy.inf)
    for chain in range(len(bounds) - 1):
        start, end = bounds[chain], bounds[chain + 1]
        for t in range(start, end):
            for tag in range(n_tags):
                best[t, tag] = transitions[n_tags, tag] if t == start else never
            if t > start:
                for closer in range(n_labels, n_labels + n_openers):
                    score = best[t - 1, closer]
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
            for tag in range(n_tags):
                score = best[t, tag] + transitions[tag, following]
                if score > top:
                    top, tags[t] = score, tag
            following = tags[t]
    return tags


@kernel
def forward_backward(
    emissions: ndarray, allowed: ndarray, scale: float, moves: ndarray, bounds: ndarray
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Return `weights`, `alpha`, `beta` (tokens, tags) and each chain's log partition function.

    `moves` is exp(transitions), and emissions are multiplied by `scale`. Each row of `alpha`
    sums to one, and `weights` is exp(emissions) divided by what made it so. A run of tags
    then has the probability alpha[first] * product(moves * weights) * beta[last].
    """
    n_tokens, n_tags = emissions.shape
    n_labels = uintp(n_tags // 4)
    n_openers = n_labels + n_labels + uintp(1)
    weights = numpy.zeros((n_tokens, n_tags))
    alpha = numpy.zeros((n_tokens, n_tags))
    beta = numpy.zeros((n_tokens, n_tags))
    log_z = numpy.zeros(len(bounds) - 1)
    reverse = numpy.empty((n_tags // 2 + 1, n_tags // 2 + 1))
    for opener in range(n_openers):
        for closer in range(n_openers):
            reverse[opener, closer] = moves[n_labels + closer, opener]
    for chain in range(len(bounds) - 1):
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
            top = -numpy.inf
            for tag in range(n_tags):
                if allowed[t, tag] and alpha[t, tag] > 0:
                    top = max(top, emissions[t, tag])
            total = 0.0
            for tag in range(n_tags):
                if allowed[t, tag] and alpha[t, tag] > 0:
                    gap = scale * (emissions[t, tag] - top)
                    weights[t, tag] = math.exp(LEAST_LOG_WEIGHT if gap < LEAST_LOG_WEIGHT else gap)
                    total += alpha[t, tag] * weights[t, tag]
            log_z[chain] += scale * top + math.log(total)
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
    return weights, alpha, beta, log_z
