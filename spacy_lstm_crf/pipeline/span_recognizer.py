"""`lstm_crf_spans`: entities that may nest and overlap, in a span group."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
from spacy.language import Language
from spacy.pipeline.spancat import spancat_score
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model

from ..crf.loss import Targets
from ..crf.tags import tag_set
from ..errors import InputError
from ..models import TagScores
from .annotate import write_entities, write_span_group
from .base import CRFPipe, check_probability
from .constraints import Constraints
from .decoding import Decoder, DecodingSettings, Entities
from .flattening import best_flat_set
from .gold import make_targets_by_label


class SpanPredictions(NamedTuple):
    spans: Entities  # by their starts, and the outer before the inner
    decoders: list[Decoder]

    def by_crf(self) -> list[TagScores]:
        return [TagScores(decoder.emissions, decoder.transitions) for decoder in self.decoders]


class LSTMCRFSpanRecognizer(CRFPipe):
    """Finds spans with one CRF for each label, so that those of different labels may overlap.

    The keyword arguments, these and `CRFPipe`'s, are attributes that may be changed at any time,
    without training again. docs/reference.md describes them.
    """

    architecture = "spacy_lstm_crf.SpanCRFTagger"
    crf_per_label = True

    def __init__(
        self,
        vocab: Vocab,
        model: Model[list[Doc], TagScores],
        name: str = "lstm_crf_spans",
        *,
        spans_key: str = "sc",
        annotate_ents: bool = False,
        scorer: Callable | None = spancat_score,
        **settings: Any,
    ) -> None:
        self.spans_key = spans_key
        self.annotate_ents = annotate_ents
        super().__init__(vocab, model, name, scorer=scorer, **settings)

    def decoding_settings(self) -> DecodingSettings:
        settings = super().decoding_settings()
        if self.spans_key == self.incorrect_spans_key:
            raise InputError(f"spans_key and incorrect_spans_key are both {self.spans_key!r}.")
        return settings

    def _gold_spans(self, reference: Doc) -> Iterable[Span]:
        return reference.spans.get(self.spans_key, ())

    def _is_annotated(self, reference: Doc) -> bool:
        return self.spans_key in reference.spans

    def targets(self, examples: Sequence[Example]) -> list[Targets]:
        return make_targets_by_label(
            examples, self.labels, self.spans_key, self.incorrect_spans_key
        )

    def decoders(self, docs: list[Doc]) -> list[Decoder]:
        self._require_weights()
        constraints = Constraints(docs, tag_set(1))
        return [
            Decoder(scores, constraints, [label], self.temperature)
            for label, scores in zip(self.labels, self._scores(docs, constraints), strict=True)
        ]

    def predict(
        self, docs: Iterable[Doc], *, settings: DecodingSettings | None = None
    ) -> SpanPredictions:
        """Find the docs' spans, for `set_annotations`, without changing the docs.

        settings: In place of the component's `min_prob`, `recall_bias` and `token_threshold`.
        """
        settings = settings or self.decoding_settings()
        decoders, parts = self.decoders(list(docs)), []
        for label, decoder in enumerate(decoders):
            own = decoder.entities(probs=True, settings=settings)
            parts.append(own._replace(labels=own.labels + label))
        found = Entities.join(parts)
        return SpanPredictions(found.take(numpy.lexsort((-found.ends, found.starts))), decoders)

    def set_annotations(self, docs: Iterable[Doc], predictions: SpanPredictions) -> None:
        """Write what `predict` found for these docs."""
        docs, (found, decoders) = list(docs), predictions
        labels, bounds = self.labels, decoders[0].constraints.doc_bounds
        rows = list(zip(*(column.tolist() for column in found), strict=True))
        ranges = pairwise(found.starts.searchsorted(bounds).tolist())
        for doc, offset, (first, last) in zip(docs, bounds[:-1].tolist(), ranges, strict=True):
            spans = [
                (Span(doc, start - offset, end - offset, labels[label]), prob)
                for start, end, label, prob in rows[first:last]
            ]
            write_span_group(doc, self.spans_key, spans)
        if self.annotate_ents:
            constraints = Constraints(docs, tag_set(1))
            self._respect_entities(constraints, labels=())
            flat = best_flat_set(found, is_taken=constraints.rules == constraints.tags.outside)
            write_entities(docs, flat, constraints, labels, self._owner)

    def span_probs(self, doc: Doc, min_prob: float = 0.05) -> list[tuple[Span, float]]:
        """(span, probability) of every possible span in `doc` with at least `min_prob`.

        They are in the order of the text, and those of one label may overlap too.
        """
        check_probability("min_prob", min_prob)
        found = [pair for own in self.decoders([doc]) for pair in own.candidates(min_prob)[0]]
        return sorted(found, key=lambda pair: (pair[0].start, pair[0].end, -pair[1]))

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """The scorer's figures for our span group: by default `spans_sc_f` and its like."""
        return super().score(examples, **{"spans_key": self.spans_key} | kwargs)


def spans_key_of(nlp: Language) -> str | None:
    """The span group that the pipeline's `lstm_crf_spans` writes, if it has that component."""
    pipes = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, LSTMCRFSpanRecognizer))
    return next((pipe.spans_key for pipe in pipes), None)
