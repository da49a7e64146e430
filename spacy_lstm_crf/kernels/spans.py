"""Spans' probabilities and the n best paths, from what `kernels/chain.py` computes."""

import numpy
from numpy import ndarray

from .chain import count_labels, sources_of
from .jit import kernel


@kernel
def run_probs(
    tags: ndarray,
    starts: ndarray,
    ends: ndarray,
    weights: ndarray,
    alpha: ndarray,
    beta: ndarray,
    moves: ndarray,
) -> ndarray:
    """The probability of each run `tags[start:end]`."""
    probs = numpy.empty(len(starts))
    for run in range(len(starts)):
        start, last = starts[run], ends[run] - 1
        prob = alpha[start, tags[start]]
        for t in range(start + 1, last + 1):
            prob *= moves[tags[t - 1], tags[t]] * weights[t, tags[t]]
        probs[run] = min(prob * beta[last, tags[last]], 1.0)
    return probs


@kernel
def spans_above(
    min_prob: float, weights: ndarray, alpha: ndarray, beta: ndarray, moves: ndarray
) -> list[tuple[int, int, int, float]]:
    """(start, end, label, probability) of each entity with at least `min_prob`, above 0."""
    n_tokens, n_tags = alpha.shape
    n_labels = count_labels(n_tags)
    found = []
    for start in range(n_tokens):
        for label in range(n_labels):
            unit = label + 1 + n_labels
            last, inner = unit + n_labels, unit + 2 * n_labels
            prob = alpha[start, unit] * beta[start, unit]
            if prob >= min_prob:
                found.append((start, start + 1, label, min(prob, 1.0)))
            # No entity is likelier than its opening tags. Those cannot end a chain: beta is 0.
            t, tag, opening = start, label, alpha[start, label]
            while opening * beta[t, tag] >= min_prob:
                t += 1
                prob = opening * moves[tag, last] * weights[t, last] * beta[t, last]
                if prob >= min_prob:
                    found.append((start, t + 1, label, min(prob, 1.0)))
                opening *= moves[tag, inner] * weights[t, inner]
                tag = inner
    return found


@kernel
def best_paths(
    emissions: ndarray, allowed: ndarray, transitions: ndarray, n: int
) -> tuple[ndarray, ndarray]:
    """The `n` best paths through one chain, or as many as there are, and their scores."""
    n_tokens, n_tags = emissions.shape
    # The extra tag is the chain's boundary, and the extra rows are before and after the chain.
    scores = numpy.full((n_tokens + 2, n_tags + 1, n), -numpy.inf)
    sources = numpy.zeros((n_tokens + 2, n_tags + 1, n, 2), numpy.int32)
    heads = numpy.zeros(n_tags + 1, numpy.int64)
    scores[0, n_tags, 0] = 0
    found = 0
    for t in range(1, n_tokens + 2):
        for tag in range(n_tags + 1):
            inside = t <= n_tokens and tag < n_tags and allowed[t - 1, tag]
            if not inside and not (t > n_tokens and tag == n_tags):
                continue
            # Merge the sorted lists of the tags before.
            first, stop, step = sources_of(tag, n_tags) if t > 1 else (n_tags, n_tags + 1, 1)
            for before in range(first, stop, step):
                heads[before] = 0
            found = 0
            while found < n:
                top, source = -numpy.inf, -1
                for before in range(first, stop, step):
                    score = scores[t - 1, before, heads[before]] + transitions[before, tag]
                    if score > top:
                        top, source = score, before
                if source < 0:
                    break
                scores[t, tag, found] = top + emissions[t - 1, tag] if inside else top
                sources[t, tag, found, 0], sources[t, tag, found, 1] = source, heads[source]
                heads[source] += 1
                found += 1
    paths = numpy.empty((found, n_tokens), numpy.int64)
    for path in range(found):
        tag, rank = n_tags, path
        for t in range(n_tokens + 1, 1, -1):
            tag, rank = sources[t, tag, rank, 0], sources[t, tag, rank, 1]
            paths[path, t - 2] = tag
    return paths, scores[n_tokens + 1, n_tags, :found].copy()
