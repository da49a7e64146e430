"""`lstm_crf_ner`: flat entities, in `doc.ents`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from spacy.pipeline.ner import ner_score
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
from .gold import make_targets


class Predictions(NamedTuple):
    entities: Entities
    decoder: Decoder
    spans_key: str | None = None

    def by_crf(self) -> list[TagScores]:
        return [TagScores(self.decoder.emissions, self.decoder.transitions)]


class LSTMCRFRecognizer(CRFPipe):
    """Finds named entities with a CRF, and gives each its probability.

    The keyword arguments, these and `CRFPipe`'s, are attributes that may be changed at any time,
    without training again. docs/reference.md describes them.
    """

    architecture = "spacy_lstm_crf.CRFTagger"
    crf_per_label = False

    def __init__(
        self,
        vocab: Vocab,
        model: Model[list[Doc], TagScores],
        name: str = "lstm_crf_ner",
        *,
        probabilities: bool = True,
        spans_key: str | None = None,
        spans_min_prob: float = 0.05,
        scorer: Callable | None = ner_score,
        decode_each_token: bool = False,
        **settings: Any,
    ) -> None:
        self.probabilities = probabilities
        self.spans_key = spans_key
        self.spans_min_prob = spans_min_prob
        self.decode_each_token = decode_each_token
        super().__init__(vocab, model, name, scorer=scorer, **settings)

    def decoding_settings(self) -> DecodingSettings:
        settings = super().decoding_settings()
        check_probability("spans_min_prob", self.spans_min_prob)
        if self.decode_each_token and any(settings.recall_bias.values()):
            raise InputError("recall_bias revises the best path, which decode_each_token forgoes.")
        return settings

    def _gold_spans(self, reference: Doc) -> Iterable[Span]:
        return reference.ents

    def _is_annotated(self, reference: Doc) -> bool:
        return reference.has_annotation("ENT_IOB")

    def targets(self, examples: Sequence[Example]) -> list[Targets]:
        return [make_targets(examples, self.labels, self.incorrect_spans_key)]

    def decoders(self, docs: list[Doc]) -> list[Decoder]:
        self._require_weights()
        labels = self.labels
        constraints = Constraints(docs, tag_set(len(labels)))
        self._respect_entities(constraints, labels)
        (scores,) = self._scores(docs, constraints)
        return [Decoder(scores, constraints, labels, self.temperature)]

    def predict(
        self,
        docs: Iterable[Doc],
        *,
        settings: DecodingSettings | None = None,
        probabilities: bool = False,
        spans_key: str | None = None,
    ) -> Predictions:
        """Find the docs' entities, for `set_annotations`, without changing the docs.

        settings: In place of the component's `min_prob`, `recall_bias` and `token_threshold`.
        probabilities: Give each entity its probability, even if the component is set not to.
        spans_key: In place of the component's, the span group that gets all likely spans.
        """
        settings = settings or self.decoding_settings()
        (decoder,) = self.decoders(list(docs))
        entities = decoder.entities(
            probs=probabilities or self.probabilities,
            settings=settings,
            each_token=self.decode_each_token,
        )
        return Predictions(entities, decoder, spans_key or self.spans_key)

    def set_annotations(self, docs: Iterable[Doc], predictions: Predictions) -> None:
        """Write what `predict` found for these docs."""
        docs, (entities, decoder, spans_key) = list(docs), predictions
        write_entities(docs, entities, decoder.constraints, decoder.labels, self._owner)
        if spans_key is not None:
            for doc, found in zip(docs, decoder.candidates(self.spans_min_prob), strict=True):
                write_span_group(doc, spans_key, found)

    def span_probs(self, doc: Doc, min_prob: float = 0.05) -> list[tuple[Span, float]]:
        """(span, probability) of every possible entity in `doc` with at least `min_prob`.

        They are in the order of the text, and may overlap.
        """
        return self.decoders([doc])[0].candidates(check_probability("min_prob", min_prob))[0]

    def nbest(self, doc: Doc, n: int = 5) -> list[tuple[list[Span], float]]:
        """(entities, probability) of the `n` likeliest readings of the whole `doc`, best first."""
        if n < 1:
            raise InputError(f"nbest needs an n of at least 1, not {n}.")
        return self.decoders([doc])[0].analyses(n)
