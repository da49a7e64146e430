"""From spans that may overlap to a set that `doc.ents` can hold."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy
from numpy import ndarray

from .decoding import Entities


def heaviest_flat_set(spans: Sequence[tuple[int, int]], weights: Sequence[int]) -> list[int]:
    """The places in `spans` of those that do not overlap and weigh the most, in the text's order.

    spans: Starts and ends, sorted by their ends. Of equal sets, the one that ends first wins.
    """
    ends = [end for _, end in spans]
    n_before = [bisect_right(ends, start) for start, _ in spans]
    best = [0]  # from the first 0, 1, 2... spans
    for weight, before in zip(weights, n_before, strict=True):
        best.append(max(best[-1], best[before] + weight))
    chosen, n_left = [], len(spans)
    while n_left:
        if best[n_left] > best[n_left - 1]:
            chosen.append(n_left - 1)
            n_left = n_before[n_left - 1]
        else:
            n_left -= 1
    return chosen[::-1]


def best_flat_set(found: Entities, is_taken: ndarray) -> Entities:
    """The spans, in order, that share no token and are expected to cover the most tokens rightly.

    A span counts as its length times its probability, so an outer one beats those inside it
    unless it is doubtful. None may have a token that `is_taken` flags.
    """
    n_taken = numpy.concatenate([[0], is_taken.cumsum()])
    found = found.take(n_taken[found.starts] == n_taken[found.ends])
    found = found.take(found.ends.argsort(kind="stable"))
    # Whole numbers add up exactly, so that a close choice does not depend on the docs before.
    merits = (1 + 1e9 * found.probs * (found.ends - found.starts)).astype("int64").tolist()
    spans = list(zip(found.starts.tolist(), found.ends.tolist(), strict=True))
    return found.take(numpy.array(heaviest_flat_set(spans, merits), "int64"))
