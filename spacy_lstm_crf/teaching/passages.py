"""An even sample of raw text, with no duplicates, kept on disk so that it may be of any size."""

import hashlib
import re
import sqlite3
from collections.abc import Container, Iterable, Iterator
from os import PathLike
from pathlib import Path

from spacy.tokens import Doc

from ..corpus.repeats import WORD
from ..errors import InputError
from ..sources import read_texts
from .protocol import TokenizedText

Texts = str | PathLike | Iterable[str] | Iterable[Doc]

PASSAGE_CHARACTERS = 4000
# Where to cut a longer text, from best to worst. Each finds the last such place.
_CUTS = [
    re.compile(rf".*{place}", re.DOTALL)
    for place in (r"\n\s*\n", r"(?:[.!?]\s|[。！？])", r"\n", r"\s", ".")
]


def each_text(
    texts: Texts, *, text_field: str | None, encoding: str | None = None
) -> Iterator[str]:
    """Yield the texts of a path, or of strings or `Doc`s, reading them as they are needed."""
    if isinstance(texts, str | PathLike):
        yield from read_texts(Path(texts).expanduser(), text_field=text_field, encoding=encoding)
        return
    for place, text in enumerate(texts):
        if not isinstance(text, str | Doc):
            raise InputError(f"Item {place} of the text is {text!r:.60}, and no string or Doc.")
        yield text if isinstance(text, str) else text.text


def count_words(text: str) -> int:
    """Runs of letters or digits, and single characters where a script has no spaces."""
    return len(WORD.findall(text))


def cut_passages(texts: Iterable[str]) -> Iterator[str]:
    """The texts in pieces of at most a page, cut between paragraphs or sentences if possible."""
    for text in texts:
        start = 0
        while len(text) - start > PASSAGE_CHARACTERS:
            limits = start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS
            end = next(found.end() for cut in _CUTS if (found := cut.match(text, *limits)))
            yield text[start:end].strip()
            start = end
        yield text[start:].strip()


def take_words(passages: Iterable[str], max_words: int) -> Iterator[str]:
    """Yield passages until they hold `max_words` words."""
    n_words = 0
    for passage in passages:
        if n_words >= max_words:
            return
        n_words += count_words(passage)
        yield passage


class Sample:
    """About `max_words` words of the passages that are not in `left_out`. Iterate over it for them.

    The passages with the lowest hashes are kept. That samples the whole text in one pass, whatever
    its order, and drops duplicates. They come in the order of their hashes, so a larger sample
    starts with a smaller one, and a teacher's stored answers stay useful.

    n_words, n_words_read: The words in the sample, and in all the passages.
    n_left_out: How many passages would have been kept, but were in `left_out`.
    """

    def __init__(self, passages: Iterable[str], max_words: int, left_out: Container[str] = ()):
        # With no file name, SQLite uses a temporary file, which it deletes when it is closed.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE passages (hash INTEGER PRIMARY KEY, n_words, text)")
        self._tokenized: dict[int, TokenizedText] = {}
        self._max_words, self._highest_hash = max_words, 2**63
        self.n_words = self.n_words_read = self.n_left_out = 0
        for passage in passages:
            size, key = count_words(passage), _hash(passage)
            self.n_words_read += size
            if not size or key > self._highest_hash:
                continue
            if passage in left_out:
                self.n_left_out += 1
            else:
                self._add(key, size, passage)
        self._trim()

    def _add(self, key: int, size: int, passage: str) -> None:
        row = key, size, passage.encode(errors="surrogatepass")
        if self._database.execute("INSERT OR IGNORE INTO passages VALUES (?, ?, ?)", row).rowcount:
            self.n_words += size
            if isinstance(passage, TokenizedText):
                self._tokenized[key] = passage
            if self.n_words > 2 * self._max_words:
                self._trim()

    def _trim(self) -> None:
        self.n_words = 0
        for key, size in self._database.execute("SELECT hash, n_words FROM passages ORDER BY hash"):
            self.n_words += size
            if self.n_words >= self._max_words:
                self._highest_hash = key
                self._database.execute("DELETE FROM passages WHERE hash > ?", (key,))
                break

    def __iter__(self) -> Iterator[str]:
        for key, text in self._database.execute("SELECT hash, text FROM passages ORDER BY hash"):
            yield self._tokenized.get(key) or text.decode(errors="surrogatepass")

    def close(self) -> None:
        self._database.close()


def _hash(passage: str) -> int:
    """Passages that differ only in their spacing get the same one. It fits SQLite's integers."""
    spelling = " ".join(passage.split()).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(spelling, digest_size=8).digest(), "big") - 2**63
