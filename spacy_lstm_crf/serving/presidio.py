"""A pipeline as Presidio's NLP engine. It needs the extra `presidio`."""

from typing import cast

from presidio_analyzer.nlp_engine import NerModelConfiguration, NlpArtifacts, SpacyNlpEngine
from spacy.tokens import Doc, Span

from ..evaluation.comparison import predictions_of
from ..evaluation.scores import Entity
from ..loading import Pipeline, load_pipeline
from ..pipeline import entity_labels, spans_key_of


class LSTMCRFNlpEngine(SpacyNlpEngine):
    """Gives Presidio each entity's probability, and the lemmas that its context words need.

    model: A loaded pipeline, or the name or folder of one.
    language: Presidio's code for the language. The default is the pipeline's.
    ner_model_configuration: Presidio's settings, such as which labels to ignore. A label that
        its mapping lacks keeps its own name.
    """

    def __init__(
        self,
        model: Pipeline,
        *,
        language: str | None = None,
        ner_model_configuration: NerModelConfiguration | None = None,
    ) -> None:
        nlp = load_pipeline(model)
        language = language or nlp.lang
        configuration = (ner_model_configuration or NerModelConfiguration()).model_copy()
        # Presidio never reports an entity whose type is not a value of this mapping.
        mapping = {label: label for label in entity_labels(nlp)}
        mapping |= configuration.model_to_presidio_entity_mapping or {}
        configuration.model_to_presidio_entity_mapping = mapping
        super().__init__([{"lang_code": language, "model_name": str(model)}], configuration)
        self.nlp = {language: nlp}
        self._spans_key = spans_key_of(nlp)

    def load(self) -> None:
        """Do nothing, because the pipeline is loaded already."""

    def _doc_to_nlp_artifact(self, doc: Doc, language: str) -> NlpArtifacts:
        # Presidio looks for context words among the lemmas only, as substrings by default.
        for token in doc:
            token.lemma_ = token.lemma_ or token.lower_
        return super()._doc_to_nlp_artifact(doc, language)

    def _get_entities(self, doc: Doc) -> list[Span]:
        spans = (doc.char_span(ent.start, ent.end, ent.label) for ent in self._predictions(doc))
        return cast(list[Span], list(spans))

    def _get_scores_for_entities(self, doc: Doc) -> list[float]:
        # An entity without a probability comes from a rule, which is exact.
        return [1.0 if ent.prob is None else ent.prob for ent in self._predictions(doc)]

    def _predictions(self, doc: Doc) -> list[Entity]:
        """The doc's entities, and the nested spans that are not among them."""
        nested = predictions_of(doc, self._spans_key) if self._spans_key else []
        return list(dict.fromkeys([*nested, *predictions_of(doc, None)]))
