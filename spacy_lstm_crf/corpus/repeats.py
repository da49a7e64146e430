"""Texts that repeat each other, and so must not be on both sides of a test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

# Each character of the scripts that are written without spaces counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")

_SHORT_RUN, _LONG_RUN = 3, 8
_SHARE_OF_DUPLICATE = 0.6
# A run that more texts have is a common phrase. The limit keeps the search linear.
_TEXTS_FOR_RUN = 8
_TEXTS_FOR_BOILERPLATE = 3


def _words(text: str) -> tuple[str, ...]:
    """Without their case and the punctuation."""
    return tuple(WORD.findall(text.casefold()))


def _runs(words: tuple[str, ...], size: int) -> set[tuple[str, ...]]:
    """Every `size` words in a row, or all if they are fewer."""
    return {words[start : start + size] for start in range(max(1, len(words) - size + 1))}


def group_near_duplicates(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first text of its group.

    Two texts are in one group if most of the shorter one's runs of three words are in the other.
    """
    group = list(range(len(texts)))

    def first_of(index: int) -> int:
        while group[index] != index:
            group[index] = group[group[index]]
            index = group[index]
        return index

    holders: dict[tuple[str, ...], list[int]] = defaultdict(list)
    copies: dict[frozenset[tuple[str, ...]], int] = {}
    sizes = []
    for index, text in enumerate(texts):
        runs = frozenset(_runs(_words(text), _SHORT_RUN))
        sizes.append(len(runs))
        group[index] = copies.setdefault(runs, index)
        if group[index] != index:
            continue
        for other, shared in Counter(other for run in runs for other in holders[run]).items():
            # A few shared words, such as a heading that is a text of its own, are no copy.
            if shared >= max(_SHORT_RUN, _SHARE_OF_DUPLICATE * min(len(runs), sizes[other])):
                earlier, later = sorted((first_of(index), first_of(other)))
                group[later] = earlier
        for run in runs:
            if len(holders[run]) < _TEXTS_FOR_RUN:
                holders[run].append(index)
    return [first_of(index) for index in range(len(texts))]


class Repeats:
    """`text in Repeats(known)` says whether a text shares eight words in a row with a known one.

    Words that three known texts share, such as a footer, do not count. A shorter known text is
    found only in a text that is the same.
    """

    def __init__(self, known: Iterable[str]) -> None:
        self._texts = {_words(text) for text in known}
        counts = Counter(run for words in self._texts for run in _runs(words, _LONG_RUN))
        self._runs = {run for run, number in counts.items() if number < _TEXTS_FOR_BOILERPLATE}

    def __contains__(self, text: object) -> bool:
        words = _words(str(text))
        return words in self._texts or not self._runs.isdisjoint(_runs(words, _LONG_RUN))
