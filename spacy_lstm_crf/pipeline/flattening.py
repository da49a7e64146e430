"""From spans that may overlap to a set that `doc.ents` can hold."""

import numpy
from numpy import ndarray

from .decoding import Entities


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
    n_before = found.ends.searchsorted(found.starts, side="right").tolist()
    best = [0]  # from the first 0, 1, 2... spans
    for merit, before in zip(merits, n_before, strict=True):
        best.append(max(best[-1], best[before] + merit))
    chosen, n_left = numpy.zeros(len(merits), bool), len(merits)
    while n_left:
        chosen[n_left - 1] = best[n_left] > best[n_left - 1]
        n_left = n_before[n_left - 1] if chosen[n_left - 1] else n_left - 1
    return found.take(chosen)
