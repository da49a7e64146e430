"""A batch of texts to plain rows. Nothing here knows of files, processes or clusters."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.pipeline.transition_parser import Parser
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span

from ..corpus.language import too_many_symbols
from ..errors import InputError
from .limits import MAX_ROW_CHARS

KEPT_WORDS = 50_000
KEPT_WORD_CHARS = 40


class BatchTagger:
    """Load a pipeline, and turn batches of texts into rows that any engine can carry.

    `model` is what `spacy.load` takes. `min_prob` replaces that setting in each `lstm_crf_ner`.
    Memory stays flat however many batches pass. Use one tagger in each thread or process.
    """

    def __init__(self, model: str | Path, *, min_prob: float | None = None) -> None:
        self._nlp = _load(model)
        if min_prob is not None:
            _set_min_prob(self._nlp, min_prob)
        # spaCy's limit on length guards the memory that its `parser` and `ner` need.
        if not any(isinstance(pipe, Parser) for _, pipe in self._nlp.pipeline):
            self._nlp.max_length = MAX_ROW_CHARS
        self._kept_words: set[str] = set()

    def __call__(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """Give one row for each text: `{"ents": [{"start", "end", "label", "text", "prob"}]}`.

        A text that cannot be tagged gets no entities and an `"error"`, and harms no other.
        """
        batch = list(texts)
        faults = [self._fault(text) for text in batch]
        sound = [text for text, fault in zip(batch, faults, strict=True) if not fault]
        self._keep_words(sound)
        rows = iter(self._tag(sound))
        return [{"ents": [], "error": fault} if fault else next(rows) for fault in faults]

    def _fault(self, text: object) -> str | None:
        if not isinstance(text, str):
            return f"the text is {'null' if text is None else repr(text)[:40]}, not a string"
        if len(text) > self._nlp.max_length:
            return (
                f"the text has {len(text):,} characters and this pipeline takes "
                f"{self._nlp.max_length:,}: split it"
            )
        try:
            text.encode()
        except UnicodeEncodeError as error:
            return f"the text has half of a surrogate pair at offset {error.start}"
        return too_many_symbols(text, self._nlp)

    def _keep_words(self, texts: list[str]) -> None:
        """Put the stream's first distinct words into the vocabulary and the tokenizer's cache.

        The tokenizer caches nothing inside a memory zone, and with an empty cache it is several
        times slower. It still reads what was cached outside one.
        """
        tokenizer = self._nlp.tokenizer
        room = KEPT_WORDS - len(self._kept_words)
        if not room or not isinstance(tokenizer, Tokenizer):
            return
        tokenizer.max_cache_size = 2 * KEPT_WORDS
        new = set(" ".join(texts).split()) - self._kept_words
        # One word a call: the tokenizer also stops caching at a text's first special case.
        for word in islice((word for word in new if len(word) <= KEPT_WORD_CHARS), room):
            tokenizer(word)
            self._kept_words.add(word)

    def _tag(self, texts: list[str]) -> list[dict[str, Any]]:
        try:
            with self._nlp.memory_zone():
                docs = self._nlp.pipe(texts)
                return [{"ents": _ents(*pair)} for pair in zip(docs, texts, strict=True)]
        except Exception as error:
            if len(texts) <= 1:
                cause = f"the pipeline raised {type(error).__name__}: {error}"
                return [{"ents": [], "error": cause} for _ in texts]
        middle = len(texts) // 2
        return self._tag(texts[:middle]) + self._tag(texts[middle:])


def _ents(doc: Doc, text: str) -> list[dict[str, Any]]:
    has_probs = Span.has_extension("ner_prob")
    return [
        {
            "start": ent.start_char,
            "end": ent.end_char,
            "label": ent.label_,
            "text": text[ent.start_char : ent.end_char],  # `ent.text` builds every token
            "prob": ent._.ner_prob if has_probs else None,
        }
        for ent in doc.ents
    ]


def _load(model: str | Path) -> Language:
    try:
        return spacy.load(model)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"The pipeline {model} cannot be loaded. {error}") from error


def _set_min_prob(nlp: Language, min_prob: float) -> None:
    from ..pipeline import LSTMCRFRecognizer

    if not 0 <= min_prob <= 1:
        raise InputError(f"The least probability must be between 0 and 1, not {min_prob}.")
    recognizers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, LSTMCRFRecognizer)]
    if not recognizers:
        raise InputError(
            "This pipeline has no lstm_crf_ner component, so its entities have no probability "
            "to filter on. Leave out --min-prob."
        )
    for recognizer in recognizers:
        recognizer.min_prob = min_prob
