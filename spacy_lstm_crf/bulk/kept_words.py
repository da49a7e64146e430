"""Keeping the tokenizer fast inside spaCy's memory zones."""

from itertools import islice

from spacy.language import Language
from spacy.tokenizer import Tokenizer

KEPT_WORDS = 50_000
KEPT_WORD_CHARS = 40


class KeptWords:
    """Puts a stream's first distinct words into the vocabulary and the tokenizer's cache.

    The tokenizer caches nothing inside a memory zone, and with an empty cache it is several times
    slower. It still reads what was cached outside one.
    """

    def __init__(self, nlp: Language) -> None:
        self._nlp = nlp
        self._words: set[str] = set()

    def add(self, texts: list[str]) -> None:
        """Call it outside the zone in which `texts` are then tokenized."""
        tokenizer, room = self._nlp.tokenizer, KEPT_WORDS - len(self._words)
        if not room or not isinstance(tokenizer, Tokenizer):
            return
        new = set(" ".join(texts).split()) - self._words
        usable = (word for word in new if len(word) <= KEPT_WORD_CHARS and word.isprintable())
        words = list(islice(usable, room))
        # The tokenizer also stops caching at a text's first special case. So only plain words can
        # share a call, and each of the others gets its own.
        plain = {word for word in words if word.isalpha() and word not in tokenizer.rules}
        for text in (" ".join(plain), *(word for word in words if word not in plain)):
            tokenizer(text)
        self._words.update(words)
