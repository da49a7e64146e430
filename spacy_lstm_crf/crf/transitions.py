"""A CRF's transitions, in the forms that the dynamic programs read."""

from typing import NamedTuple

import numpy
from numpy import ndarray

from .tags import tags_among


class Moves(NamedTuple):
    """exp(scale * (score - the top score)) for each legal transition, and 0 for the others."""

    scale: float
    forward: ndarray  # (tags + 1, tags + 1)
    backward: ndarray  # (openers, closers): the dense block, transposed


class Transitions:
    """With hundreds of labels these take longer to make than a sentence takes to decode."""

    def __init__(self, scores: ndarray) -> None:
        self.scores = scores
        self.tags = tags_among(len(scores) - 1)
        self.masked = numpy.where(self.tags.legal, scores, -numpy.inf)
        legal = scores[self.tags.legal]
        self.top = float(legal.max())
        self.spread = self.top - float(legal.min())  # not finite if any score is not
        self._moves: Moves | None = None

    def moves(self, scale: float) -> Moves:
        moves = self._moves
        if moves is None or moves.scale != scale:
            forward = numpy.exp(scale * (self.masked.astype("float64") - self.top))
            backward = forward[self.tags.closers, self.tags.openers].T.copy()
            moves = self._moves = Moves(scale, forward, backward)
        return moves
