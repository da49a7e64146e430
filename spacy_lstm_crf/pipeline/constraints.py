"""What a batch of Docs allows the CRF to do, before any scores are known."""

from collections.abc import Callable, Sequence

import numpy
from spacy.attrs import ENT_IOB, IDX, IS_SPACE, LENGTH, SENT_START
from spacy.tokens import Doc, Span

from ..annotation import BEGIN
from ..crf.tags import ANY, NOT_AN_EDGE, TagSet
from ..models.cuts import MAX_WINDOW, cut, read_columns


class Constraints:
    """One rule for each token of the docs, laid end to end, and where the CRF's chains start.

    A chain is a sentence, or a window where sentences are not set or are very long.
    """

    def __init__(self, docs: Sequence[Doc], tags: TagSet) -> None:
        self.docs, self.tags = docs, tags
        columns, self.doc_bounds = read_columns(docs, [ENT_IOB, SENT_START, IS_SPACE, IDX, LENGTH])
        self._iob, sent_starts, self.is_space, self.char_starts, self.char_lengths = columns
        self.rules = numpy.where(self.is_space, NOT_AN_EDGE, ANY)
        self._starts_sentence = numpy.append(sent_starts == 1, True)
        self._starts_sentence[self.doc_bounds] = True
        self._starts_chain = self._starts_sentence.copy()
        # For each doc that has entities or blocked tokens, the entities that are to stay.
        self.presets: dict[int, list[Span]] = {}
        self.is_preset = numpy.zeros(len(self.rules), bool)
        # The tokens that are scored and decoded: all, unless invisible ones are skipped.
        self.decoded = numpy.arange(len(self.rules))
        for index in (numpy.diff(self.doc_bounds) > MAX_WINDOW).nonzero()[0].tolist():
            self.cut_windows(index, docs[index], range(len(docs[index])))

    def cut_windows(self, index: int, as_read: Doc, places: Sequence[int]) -> None:
        """Start chains in doc `index` at the windows of `as_read`, whose tokens are at `places`."""
        start, end = self.doc_bounds[index : index + 2]
        self._starts_chain[start:end] = self._starts_sentence[start:end]
        for window in cut([as_read]).windows[1:-1].tolist():
            self._starts_chain[start + places[window]] = True
        for ent in self.presets.get(index, ()):
            self.join(start + ent.start, start + ent.end)

    @property
    def chains(self) -> numpy.ndarray:
        return self._starts_chain.nonzero()[0]

    def join(self, start: int, end: int) -> None:
        """Let an entity cover these tokens, whatever boundaries are among them."""
        self._starts_chain[start + 1 : end] = False

    def is_unbroken(self, start: int, end: int) -> bool:
        return not self._starts_chain[start + 1 : end].any()

    def respect_entities(self, labels: Sequence[str], keep: Callable[[Span], bool]) -> None:
        """Fix the docs' blocked tokens, and those of their entities that `keep` accepts.

        A preset O is no constraint, because `entity_ruler` marks all that it does not match so.
        """
        begins = (self._iob == BEGIN).nonzero()[0]
        if not len(begins):
            return
        self.rules[begins] = self.tags.outside
        for index in numpy.unique(self.doc_bounds.searchsorted(begins, side="right") - 1).tolist():
            self.presets[index] = []
            for ent in self.docs[index].ents:
                start, end = self.doc_bounds[index] + (ent.start, ent.end)
                if not keep(ent):
                    self.rules[start] = NOT_AN_EDGE if self.is_space[start] else ANY
                    continue
                self.presets[index].append(ent)
                self.is_preset[start:end] = True
                self.join(start, end)
                if ent.label_ in labels:
                    self.tags.write(self.rules, start, end, labels.index(ent.label_))
                else:
                    self.rules[start:end] = self.tags.outside
