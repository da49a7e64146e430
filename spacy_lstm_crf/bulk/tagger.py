"""A batch of texts to plain rows. Nothing here knows of files, processes or clusters."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unicodedata import normalize

import spacy
from spacy.language import Language
from spacy.pipeline.transition_parser import Parser

from ..annotation import UNSURE_FIELD
from ..corpus.language import too_many_symbols
from ..errors import InputError
from ..sources.limits import MAX_ROW_CHARS
from .composed import offsets_as_given
from .findings import Finder, Finding
from .kept_words import KeptWords

_NO_MEMORY = re.compile("OutOfMemory|out of memory|allocate memory")  # as PyTorch and CuPy say it
_PLAIN_TEXT = "Any pipeline can tag this."


class BatchTagger:
    """Load a pipeline, and turn batches of texts into rows that any engine can carry.

    `model` is what `spacy.load` takes. `min_prob` replaces that setting in each of our components.
    `gpu_id` names a GPU, or is -1 for the CPU. Memory stays flat however many batches pass.
    Use one tagger in each thread or process.
    """

    def __init__(
        self, model: str | Path, *, min_prob: float | None = None, gpu_id: int = -1
    ) -> None:
        self._nlp = _load(model, gpu_id)
        self._find = Finder(self._nlp, min_prob)
        self.may_be_unsure = self._find.may_be_unsure  # whether a row can have "unsure_ents"
        # spaCy's limit on length guards the memory that its `parser` and `ner` need.
        if not any(isinstance(pipe, Parser) for _, pipe in self._nlp.pipeline):
            self._nlp.max_length = MAX_ROW_CHARS
        self._kept_words = KeptWords(self._nlp)

    def __call__(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """Give one row for each text: `{"ents": [{"start", "end", "label", "text", "prob"}]}`.

        A text that cannot be tagged gets no entities and an `"error"`, and harms no other.
        Entities under the least probability, if there are any, are under `"unsure_ents"`.
        Raises `OSError` for a fault of the machine or of the whole pipeline.
        """
        batch = list(texts)
        faults = [self._fault(text) for text in batch]
        sound = [text for text, fault in zip(batch, faults, strict=True) if not fault]
        self._kept_words.add(sound)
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

    def _tag(self, texts: list[str]) -> list[dict[str, Any]]:
        try:
            return self._rows(texts)
        except Exception as error:
            cause = f"the pipeline raised {type(error).__name__}: {error}"
            is_memory = isinstance(error, MemoryError) or _NO_MEMORY.search(cause)
            if len(texts) <= 1 and (is_memory or isinstance(error, OSError) or not self._works()):
                raise OSError(f"Tagging cannot go on, because {cause}") from error
            if len(texts) <= 1:
                return [{"ents": [], "error": cause} for _ in texts]
        middle = len(texts) // 2
        return self._tag(texts[:middle]) + self._tag(texts[middle:])

    def _works(self) -> bool:
        try:
            return bool(self._rows([_PLAIN_TEXT]))
        except Exception:
            return False

    def _rows(self, texts: list[str]) -> list[dict[str, Any]]:
        composed = [normalize("NFC", text) for text in texts]
        with self._nlp.memory_zone():
            return list(map(_row, self._find(composed), composed, texts))


def _row(findings: list[Finding], composed: str, text: str) -> dict[str, Any]:
    row: dict[str, Any] = {"ents": []}
    as_given = offsets_as_given(composed, text)
    for start, end, label, prob, is_sure in findings:
        start, end = as_given(start), as_given(end)
        ent = {"start": start, "end": end, "label": label, "text": text[start:end], "prob": prob}
        row.setdefault("ents" if is_sure else UNSURE_FIELD, []).append(ent)
    return row


def _load(model: str | Path, gpu_id: int) -> Language:
    try:
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
    except Exception as error:  # Thinc, CuPy and PyTorch each have their own
        raise InputError(f"GPU {gpu_id} cannot be used. {error}") from error
    try:
        return spacy.load(model)
    except Exception as error:  # any component's code runs here
        raise InputError(f"The pipeline {model} cannot be loaded. {error}") from error
