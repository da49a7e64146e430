"""Finding near-duplicate texts, which must not be in both the training and the test data."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from ..writing_systems import UNSPACED

WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")

_SHORT_RUN, _LONG_RUN = 3, 8
_SHARE_OF_DUPLICATE = 0.6
# A run that more texts have is a common phrase. The limit keeps the search linear.
_TEXTS_FOR_RUN = 8
_TEXTS_FOR_BOILERPLATE = 3
# Shorter sentences recur by chance.
_FEWEST_TOKENS_IN_REPEAT = 4


def _words(text: str) -> tuple[str, ...]:
    """The text's words, case-folded and without punctuation."""
    return tuple(WORD.findall(text.casefold()))


def _runs(words: tuple[str, ...], size: int) -> set[tuple[str, ...]]:
    """Every `size` words in a row, or all if they are fewer."""
    return {words[start : start + size] for start in range(max(1, len(words) - size + 1))}


class NearDuplicates:
    """Texts, numbered as they are added, and a search for those that another nearly repeats.

    It does so if most of the shorter one's runs of three words are in the other.
    """

    def __init__(self) -> None:
        self._holders: dict[int, list[int]] = defaultdict(list)
        self._copies: dict[int, int] = {}
        self._sizes: list[int] = []

    def find(self, text: str) -> list[int]:
        runs = _hashed_runs(text)
        if hash(runs) in self._copies:
            return [self._copies[hash(runs)]]
        counts = Counter(other for run in runs for other in self._holders.get(run, ()))
        # A few shared words, such as a heading that is a text of its own, are no copy.
        return [
            other
            for other, shared in counts.items()
            if shared >= max(_SHORT_RUN, _SHARE_OF_DUPLICATE * min(len(runs), self._sizes[other]))
        ]

    def add(self, text: str) -> None:
        runs, number = _hashed_runs(text), len(self._sizes)
        self._sizes.append(len(runs))
        if self._copies.setdefault(hash(runs), number) == number:
            for run in runs:
                if len(self._holders[run]) < _TEXTS_FOR_RUN:
                    self._holders[run].append(number)


def _hashed_runs(text: str) -> frozenset[int]:
    return frozenset(map(hash, _runs(_words(text), _SHORT_RUN)))


def group_near_duplicates(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first of the texts that it is linked to by near copies."""
    group = list(range(len(texts)))

    def first_of(index: int) -> int:
        while group[index] != index:
            group[index] = group[group[index]]
            index = group[index]
        return index

    seen = NearDuplicates()
    for index, text in enumerate(texts):
        for other in seen.find(text):
            earlier, later = sorted((first_of(index), first_of(other)))
            group[later] = earlier
        seen.add(text)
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


def share_repeated(docs: Sequence[Doc], known: Sequence[Doc]) -> float:
    """The share of the words of `docs` that are in a sentence or doc which `known` has too."""

    def texts(doc: Doc) -> list[tuple[str, int]]:
        parts = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
        return [("".join(part.text.split()), len(part)) for part in parts]

    seen = {text for doc in known for text, size in texts(doc) if size >= _FEWEST_TOKENS_IN_REPEAT}
    seen |= {"".join(doc.text.split()) for doc in known}
    n_repeated = sum(
        len(doc)
        if "".join(doc.text.split()) in seen
        else sum(size for text, size in texts(doc) if text in seen)
        for doc in docs
    )
    return n_repeated / max(1, sum(map(len, docs)))
