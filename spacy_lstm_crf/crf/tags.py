"""The BILUO tag set, and the rules that make the mask of allowed tags."""

from functools import cache, cached_property

import numpy
from numpy import ndarray

# A token's rule is a tag that it must have, or one of these.
ANY = -1
NOT_AN_EDGE = -2


class TagSet:
    """Tags in the order B…, O, U…, L…, I…, with one of each … for each label.

    In this order the tags that open (B, O, U) are one range and those that close (O, U, L)
    another, so most legal transitions are one dense block.
    """

    def __init__(self, n_labels: int) -> None:
        self.n_labels = n_labels
        self.n_tags = 4 * n_labels + 1
        self.outside = n_labels
        self.begin = numpy.arange(n_labels)
        self.unit = self.begin + n_labels + 1
        self.last = self.unit + n_labels
        self.inner = self.last + n_labels
        self.openers = slice(0, 2 * n_labels + 1)
        self.closers = slice(n_labels, 3 * n_labels + 1)
        self.label_of = numpy.concatenate([self.begin, [-1], *[self.begin] * 3])
        self.starts_entity = self._among(self.begin, self.unit)
        self.ends_entity = self._among(self.last, self.unit)

        boundary = self.n_tags
        self.legal = numpy.zeros((self.n_tags + 1, self.n_tags + 1), bool)
        closers = [self.outside, *self.unit, *self.last, boundary]
        openers = [self.outside, *self.unit, *self.begin, boundary]
        self.legal[numpy.ix_(closers, openers)] = True
        self.legal[boundary, boundary] = False
        for source in (self.begin, self.inner):
            self.legal[source, self.inner] = self.legal[source, self.last] = True

        not_an_edge = ~(self.starts_entity | self.ends_entity)
        self._masks = numpy.vstack(
            [numpy.eye(self.n_tags, dtype=bool), not_an_edge, numpy.ones(self.n_tags, bool)]
        )

    @cached_property
    def by_label(self) -> ndarray:
        """(labels, tags): whether each tag is one of each label's four."""
        return self.label_of == numpy.arange(self.n_labels)[:, None]

    def _among(self, *tags: ndarray) -> ndarray:
        return numpy.isin(numpy.arange(self.n_tags), numpy.concatenate(tags))

    def allowed(self, rules: ndarray) -> ndarray:
        """The mask, (tokens, tags), for one rule a token."""
        return self._masks.take(rules, axis=0)

    def write(self, rules: ndarray, start: int, end: int, label: int) -> None:
        """Require tokens `start` to `end` to be one entity."""
        rules[start:end] = self.inner[label]
        rules[start] = self.begin[label]
        rules[end - 1] = self.last[label] if end - start > 1 else self.unit[label]

    def read(self, tags: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """The starts, ends and labels of the entities in a legal sequence."""
        starts = self.starts_entity[tags].nonzero()[0]
        ends = self.ends_entity[tags].nonzero()[0] + 1
        if len(starts) != len(ends):  # The kernels would read past the end of one of them.
            raise ValueError("The tags are not a legal sequence: the scores have overflowed.")
        return starts, ends, self.label_of[tags[starts]]

    def mend(self, tags: ndarray, bounds: ndarray) -> ndarray:
        """The legal sequence that any tags are read as, by the rule of CoNLL's scorer.

        An I or an L continues an entity of its label that is still open, and else starts one.
        """
        labels = self.label_of[tags]
        continues = numpy.zeros(len(tags) + 1, bool)
        is_open = ~self.ends_entity[tags[:-1]] & (labels[:-1] >= 0)
        continues[1:-1] = is_open & ~self.starts_entity[tags[1:]] & (labels[1:] == labels[:-1])
        continues[bounds] = False
        kinds = numpy.array([[self.unit, self.begin], [self.last, self.inner]])
        mended = kinds[continues[:-1].astype(int), continues[1:].astype(int), labels]
        return numpy.where(labels >= 0, mended, self.outside)


@cache
def tag_set(n_labels: int) -> TagSet:
    return TagSet(n_labels)


def tags_among(n_tags: int) -> TagSet:
    """The tag set that has this many tags."""
    return tag_set(n_tags // 4)
