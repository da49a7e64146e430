"""An even sample of raw text, with no duplicates, in memory that does not grow with the text."""

import hashlib
import heapq
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from ..corpus.repeats import WORD

_MOST_CHARACTERS = 4000
# Where to cut a longer text, from best to worst. Each finds the last such place.
_CUTS = [
    re.compile(rf".*{place}", re.DOTALL)
    for place in (r"\n\s*\n", r"(?:[.!?]\s|[。！？])", r"\n", r"\s", ".")
]


@dataclass
class Sample:
    """Passages in a random order that is fixed: a larger sample starts with a smaller one."""

    passages: list[str]
    n_words: int
    n_words_read: int
    n_left_out: int


def count_words(text: str) -> int:
    """Runs of letters or digits, and single characters where a script has no spaces."""
    return len(WORD.findall(text))


def cut_passages(texts: Iterable[str]) -> Iterator[str]:
    """The texts in pieces of at most a page, cut between paragraphs or sentences if possible."""
    for text in texts:
        start = 0
        while len(text) - start > _MOST_CHARACTERS:
            limits = start + _MOST_CHARACTERS // 2, start + _MOST_CHARACTERS
            end = next(found.end() for cut in _CUTS if (found := cut.match(text, *limits)))
            yield text[start:end].strip()
            start = end
        yield text[start:].strip()


def sample_passages(
    passages: Iterable[str], max_words: int, left_out: Container[str] = ()
) -> Sample:
    """Keep about `max_words` words of the passages that are not in `left_out`.

    The passages with the lowest hashes are kept. That samples the whole text in one pass, whatever
    its order, and a duplicate is known by its hash.
    """
    heap: list[tuple[int, int, str]] = []  # the highest hash first
    keys: set[int] = set()
    n_words = n_words_read = n_left_out = 0
    for passage in passages:
        size = count_words(passage)
        n_words_read += size
        spelling = " ".join(passage.split()).encode(errors="backslashreplace")
        key = int.from_bytes(hashlib.blake2b(spelling, digest_size=8).digest(), "big")
        if not size or key in keys or (n_words >= max_words and key > -heap[0][0]):
            continue
        if passage in left_out:
            n_left_out += 1
            continue
        keys.add(key)
        heapq.heappush(heap, (-key, size, passage))
        n_words += size
        while n_words - heap[0][1] >= max_words:
            highest, size, _ = heapq.heappop(heap)
            keys.remove(-highest)
            n_words -= size
    kept = [passage for _, _, passage in sorted(heap, reverse=True)]
    return Sample(kept, n_words, n_words_read, n_left_out)
