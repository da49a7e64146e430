"""Where a text is cut: into segments, which the BiLSTM reads, and windows, which share context.

The cuts depend on each Doc alone, and are the same in training and prediction. They are given
as bounds: the start of each piece, and then the end of the last.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import ORTH, SENT_START
from spacy.strings import get_string_id
from spacy.tokens import Doc

MAX_SEGMENT = 128
MAX_WINDOW = 1000


def _hashes(texts: Sequence[str]) -> ndarray:
    return numpy.array([get_string_id(text) for text in texts], "uint64").view("int64")


_FULL_STOPS = _hashes(".!?。！？।؟")
_PAUSES = _hashes([",", ";", ":", ")", "、", "，", "；", "\n", "\n\n"])


def read_columns(docs: Sequence[Doc], attrs: list[int | str]) -> tuple[ndarray, ndarray]:
    """The docs' tokens end to end, as int64 (attributes, tokens), and the docs' bounds."""
    arrays = [doc.to_array(attrs) for doc in docs] or [numpy.zeros((0, len(attrs)), "uint64")]
    joined = arrays[0] if len(arrays) == 1 else numpy.concatenate(arrays)
    return joined.view("int64").reshape(-1, len(attrs)).T, numpy.array(
        [0, *map(len, docs)]
    ).cumsum()


class CutText(NamedTuple):
    orths: ndarray
    segments: ndarray
    windows: ndarray

    def part(self, windows: ndarray) -> "CutText":
        """The text of some consecutive windows."""
        start, end = windows[0], windows[-1]
        first, last = self.segments.searchsorted((start, end))
        segments = self.segments[first : last + 1]
        return CutText(self.orths[start:end], segments - start, windows - start)


def cut(docs: Sequence[Doc]) -> CutText:
    """Cut at sentence starts. Where they are not set, cut after full stops."""
    (orths, sent_starts), bounds = read_columns(docs, [ORTH, SENT_START])
    is_window = numpy.zeros(len(orths) + 1, bool)
    is_window[bounds] = True
    is_segment = is_window.copy()
    is_segment[:-1] |= sent_starts == 1
    is_segment[1:-1] |= (sent_starts[1:] == 0) & (orths[:-1] == _FULL_STOPS[:, None]).any(axis=0)
    segments = is_segment.nonzero()[0]
    if len(orths) > MAX_SEGMENT:
        for start, end in _longer_than(MAX_SEGMENT, segments):
            strings = docs[int(bounds.searchsorted(start, side="right")) - 1].vocab.strings
            while end - start > MAX_SEGMENT:
                first, last = start + MAX_SEGMENT // 2, start + MAX_SEGMENT
                start = first + _quietest_place(orths[first - 1 : last + 1], strings)
                is_segment[start] = True
        segments = is_segment.nonzero()[0]
        for start, end in _longer_than(MAX_WINDOW, bounds):
            while end - start > MAX_WINDOW:
                start = segments[segments.searchsorted(start + MAX_WINDOW, side="right") - 1]
                is_window[start] = True
    return CutText(orths, segments, is_window.nonzero()[0])


def _longer_than(limit: int, bounds: ndarray) -> list[tuple[int, int]]:
    return [(bounds[i], bounds[i + 1]) for i in (bounds[1:] - bounds[:-1] > limit).nonzero()[0]]


def _quietest_place(orths: ndarray, strings: Any) -> int:
    """The last of the gaps between these tokens that are least likely to be inside a name."""
    texts = [strings[orth] for orth in orths.view("uint64").tolist()]
    uncapitalised = numpy.array([text == text.lower() for text in texts])
    after_pause = (orths[:-1] == _PAUSES[:, None]).any(axis=0)
    merit = 2 * after_pause + uncapitalised[:-1] + uncapitalised[1:]
    return len(merit) - 1 - int(merit[::-1].argmax())


def chunks(bounds: ndarray, size: int) -> Iterator[ndarray]:
    """Group whole pieces into runs of at most `size` tokens, or one piece if that is longer."""
    firsts = [0]
    while firsts[-1] < len(bounds) - 1:
        furthest = bounds.searchsorted(bounds[firsts[-1]] + size, side="right") - 1
        firsts.append(max(int(furthest), firsts[-1] + 1))
    return (bounds[first : last + 1] for first, last in pairwise(firsts))
