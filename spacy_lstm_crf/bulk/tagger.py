"""A batch of texts to plain rows. Nothing here knows of files, processes or clusters."""

import copy
import os
import re
from collections.abc import Iterable
from functools import partial
from threading import Lock
from typing import Any

from spacy.language import Language
from spacy.pipeline.transition_parser import Parser
from spacy.tokenizer import Tokenizer

from ..annotation import UNSURE_FIELD
from ..corpus.language import too_many_symbols
from ..loading import Pipeline, import_code, load_pipeline, use_gpu
from ..normalization import compose
from ..pipeline.by_label import ByLabel, override, read_by_label
from ..sources.limits import MAX_ROW_CHARS
from .finder import Finder, Settings
from .kept_words import KEPT_WORDS
from .redaction import Style, read_style, redact_text

_NO_MEMORY = re.compile("OutOfMemory|out of memory|allocate memory")  # as PyTorch and CuPy say it
_PLAIN_TEXT = "Any pipeline can tag this."

Row = dict[str, Any]


class BatchTagger:
    """Load a pipeline, and turn batches of texts into rows that any engine can carry.

    Memory stays flat however many batches pass. Threads may share a tagger. Their calls take
    turns, because spaCy allows only one memory zone at a time on a pipeline.

    model: A loaded pipeline, or the name or folder of one. A loaded one is not changed, but must
        not be changed or used by another thread while the tagger uses it.
    min_prob, recall_bias: Replace those settings in each of our components. Each is a number, or
        a mapping from labels to numbers. A label that is left out keeps the pipeline's setting.
    redact: "label", "mask" or "pseudonym", to get each text back without its entities.
    gpu_id: A GPU, or -1 for the CPU.
    code: A Python file that registers the pipeline's custom components, as `--code` takes.
    """

    def __init__(
        self,
        model: Pipeline,
        *,
        min_prob: ByLabel | None = None,
        recall_bias: ByLabel | None = None,
        redact: str | None = None,
        gpu_id: int = -1,
        code: str | os.PathLike | None = None,
    ) -> None:
        self._min_prob = read_by_label("min_prob", min_prob)
        self._recall_bias = read_by_label("recall_bias", recall_bias)
        self.redact = read_style(redact)
        use_gpu(gpu_id)
        import_code(code)
        # The copy shares the components and the vocabulary, and has a `max_length` of its own.
        self._nlp = copy.copy(load_pipeline(model))
        # Custom components cannot be pickled, so another process loads such a pipeline anew.
        source = model if code else self._nlp
        options: dict = {"min_prob": min_prob, "recall_bias": recall_bias, "redact": redact}
        self._rebuild = partial(BatchTagger, source, gpu_id=gpu_id, code=code, **options)
        if isinstance(self._nlp.tokenizer, Tokenizer) and not isinstance(model, Language):
            self._nlp.tokenizer.max_cache_size = 2 * KEPT_WORDS
        self._find = Finder(self._nlp)
        self._stop_words = frozenset(self._nlp.Defaults.stop_words)
        self._lock = Lock()
        self.labels = self._find.labels
        self.meta = self._nlp.meta
        # The decoding settings of each of our components, for a call that has none of its own.
        self.settings = self._settings(None, None, self.redact)
        # Whether a row can have "unsure_ents", unless a call has a `min_prob` of its own.
        self.may_be_unsure = any(any(own.min_prob.values()) for own in self.settings.values())
        # spaCy's limit on length guards the memory that its `parser` and `ner` need.
        if not any(isinstance(pipe, Parser) for _, pipe in self._nlp.pipeline):
            self._nlp.max_length = MAX_ROW_CHARS

    def __reduce__(self) -> tuple[Any, ...]:
        return self._rebuild, ()

    def __call__(
        self,
        texts: Iterable[str],
        *,
        min_prob: ByLabel | None = None,
        recall_bias: ByLabel | None = None,
        redact: str | None = None,
    ) -> list[Row]:
        """Give one row for each text: `{"ents": [{"start", "end", "label", "text", "prob"}]}`.

        The keyword arguments replace the tagger's own, for this call only.

        A text that cannot be tagged gets no entities and an `"error"`, and harms no other.
        Entities under `min_prob`, if there are any, are under `"unsure_ents"`. With `redact`, a
        row also has the redacted `"text"`, which is `None` if there is an error.

        Raises `InputError` for a wrong option, and `OSError` for a fault of the machine or of
        the whole pipeline.
        """
        style, settings = read_style(redact) or self.redact, self.settings
        if min_prob is not None or recall_bias is not None or style != self.redact:
            settings = self._settings(min_prob, recall_bias, style)
        if not (batch := list(texts)):
            return []  # at once, so that a server can check options while another call runs
        faults = [self._fault(text, is_private=bool(style)) for text in batch]
        sound = [text for text, fault in zip(batch, faults, strict=True) if not fault]
        with self._lock:
            tagged = iter(self._tag(sound, settings, style))
        return [_failed_row(fault, style) if fault else next(tagged) for fault in faults]

    def _settings(
        self, min_prob: ByLabel | None, recall_bias: ByLabel | None, style: Style | None
    ) -> Settings:
        return self._find.settings(
            override(self._min_prob, read_by_label("min_prob", min_prob)),
            override(self._recall_bias, read_by_label("recall_bias", recall_bias)),
            redacting=bool(style),
        )

    def _fault(self, text: object, *, is_private: bool) -> str | None:
        if not isinstance(text, str):
            shown = f"of type {type(text).__name__}" if is_private else repr(text)[:40]
            return f"the text is {'null' if text is None else shown}, not a string"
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

    def _tag(self, texts: list[str], settings: Settings, style: Style | None) -> list[Row]:
        """Tag the texts together. If that fails, tag each alone, to find those at fault."""
        try:
            return self._rows(texts, settings, style)
        except Exception as error:
            if len(texts) <= 1:
                # An exception's message may quote the text.
                message = "" if style else f": {error}"
                cause = f"the pipeline raised {type(error).__name__}{message}"
                is_fatal = isinstance(error, MemoryError | OSError)
                if is_fatal or _NO_MEMORY.search(repr(error)) or not self._works(settings):
                    shown = None if style else error
                    raise OSError(f"Tagging cannot go on, because {cause}") from shown
                return [_failed_row(cause, style) for _ in texts]
        return [row for text in texts for row in self._tag([text], settings, style)]

    def _works(self, settings: Settings) -> bool:
        try:
            return bool(self._rows([_PLAIN_TEXT], settings, None))
        except Exception:
            return False

    def _rows(self, texts: list[str], settings: Settings, style: Style | None) -> list[Row]:
        forms = list(map(compose, texts))
        found = self._find([form.text for form in forms], settings, redacting=bool(style))
        rows = []
        for text, form, findings in zip(texts, forms, found, strict=True):
            if form.text != text:
                findings = [(*form.original_span(*each[:2]), *each[2:]) for each in findings]
            row: Row = {"ents": []}
            if style:
                text, findings = redact_text(text, findings, style, self._stop_words)
                row = {"text": text} | row
            for start, end, label, prob, is_sure in findings:
                ent = {
                    "start": start,
                    "end": end,
                    "label": label,
                    "text": text[start:end],
                    "prob": prob,
                }
                row.setdefault("ents" if is_sure else UNSURE_FIELD, []).append(ent)
            rows.append(row)
        return rows


def _failed_row(error: str, style: Style | None) -> Row:
    row: Row = {"ents": [], "error": error}
    return {"text": None} | row if style else row
