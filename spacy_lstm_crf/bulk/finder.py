"""Running a pipeline for its entities and spans, and for those that it is unsure of."""

from collections.abc import Container
from itertools import compress
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..corpus.language import make_doc
from ..errors import InputError
from ..pipeline import CRFPipe, LSTMCRFRecognizer, LSTMCRFSpanRecognizer, entity_labels
from ..pipeline.by_label import check_labels, override, value_for
from ..pipeline.decoding import PLAIN_DECODING, DecodingSettings
from ..pipeline.rules import Match, RuleMatcher, choose_matches
from .kept_words import KeptWords
from .redaction import token_thresholds
from .without_docs import DoclessRecognizer, Finding, can_skip_docs

# The settings for one call, for each of our components by its name.
Settings = dict[str, DecodingSettings]


class Finder:
    """Runs a pipeline with the decoding settings of each call. It is for one thread at a time.

    It applies `min_prob` itself, because our components would drop entities without a trace.
    """

    def __init__(self, nlp: Language) -> None:
        self._nlp = nlp
        self._kept_words = KeptWords(nlp)
        self._crfs = {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, CRFPipe)}
        self._rules = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, RuleMatcher)]
        self._skips_docs = can_skip_docs(nlp)
        self._docless = None
        if self._skips_docs and self._crfs:
            self._docless = DoclessRecognizer(nlp, *self._crfs.values())
        # A Hugging Face teacher gives probabilities, but has no settings of its own.
        self._saved: Settings = {
            name: self._crfs[name].decoding_settings() if name in self._crfs else PLAIN_DECODING
            for name in nlp.pipe_names
            if name in self._crfs or nlp.get_pipe_meta(name).factory == "lstm_crf_teacher"
        }
        self.labels = entity_labels(nlp)

    def settings(
        self, min_prob: dict[str, float], recall_bias: dict[str, float], *, redacting: bool
    ) -> Settings:
        """Combine a call's options with the pipeline's own settings, or raise `InputError`."""
        if min_prob and not self._saved:
            raise InputError(
                "This pipeline has no lstm_crf_ner or lstm_crf_spans component, so its entities "
                "have no probability to filter on. Leave out --min-prob."
            )
        pipes = self._crfs.values()
        if recall_bias and all(getattr(pipe, "decode_each_token", False) for pipe in pipes):
            raise InputError("recall_bias needs a component that decodes with a CRF.")
        check_labels("min_prob", min_prob, self.labels)
        check_labels("recall_bias", recall_bias, self.labels)
        return {
            name: DecodingSettings(
                override(saved.min_prob, min_prob),
                override(saved.recall_bias, recall_bias),
                token_thresholds(saved.token_threshold, min_prob, self.labels)
                if redacting
                else saved.token_threshold,
            )
            for name, saved in self._saved.items()
        }

    def _options(self, settings: Settings) -> dict[str, dict[str, Any]]:
        """The keyword arguments for each of our components' `predict`."""
        options: dict[str, dict[str, Any]] = {}
        for name, pipe in self._crfs.items():
            options[name] = {"settings": settings[name]._replace(min_prob={})}
            if isinstance(pipe, LSTMCRFRecognizer):
                options[name]["probabilities"] = any(settings[name].min_prob.values())
        return options

    def __call__(
        self, texts: list[str], settings: Settings, redacting: bool
    ) -> list[list[Finding]]:
        """What is found in each text, in the order of the text.

        redacting: Follow those with all the rules' matches, even those that lost to an overlap.
        """
        matches: list[list[Match]] = [[] for _ in texts]
        for rules in self._rules if self._skips_docs or redacting else ():
            for own, text in zip(matches, texts, strict=True):
                own += rules.find(text)
        if self._skips_docs:
            chosen = [choose_matches(own) if own else own for own in matches]
            found = self._find_without_docs(texts, chosen, settings)
        else:
            found = self._find_in_docs(texts, settings)
        if redacting:
            for findings, own in zip(found, matches, strict=True):
                findings += [(*match, None, True) for match in own]
        return found

    def _find_without_docs(
        self, texts: list[str], matches: list[list[Match]], settings: Settings
    ) -> list[list[Finding]]:
        if not (docless := self._docless):
            return [[(*match, None, True) for match in own] for own in matches]
        ((name, options),) = self._options(settings).items()
        is_accepted = list(map(docless.accepts, texts))
        inputs = list(compress(texts, is_accepted)), list(compress(matches, is_accepted))
        accepted = docless(*inputs, settings[name].min_prob, options)
        rest = [text for text, taken in zip(texts, is_accepted, strict=True) if not taken]
        others = iter(self._find_in_docs(rest, settings) if rest else ())
        return [next(accepted if taken else others) for taken in is_accepted]

    def _find_in_docs(self, texts: list[str], settings: Settings) -> list[list[Finding]]:
        self._kept_words.add(texts)
        with self._nlp.memory_zone():
            return self._run_pipeline(texts, settings)

    def _run_pipeline(self, texts: list[str], settings: Settings) -> list[list[Finding]]:
        names, options = self._nlp.pipe_names, self._options(settings)
        docs = [make_doc(text, self._nlp) for text in texts]
        found: list[list[Finding]] = [[] for _ in texts]
        min_prob_of_group = {}
        for name, pipe in self._nlp.pipeline:
            min_prob = settings.get(name, PLAIN_DECODING).min_prob
            if isinstance(pipe, LSTMCRFSpanRecognizer):
                min_prob_of_group[pipe.spans_key], min_prob = min_prob, {}
            earlier = list(map(_rated, docs)) if any(min_prob.values()) else []
            others = [other for other in names if other != name]
            docs = list(self._nlp.pipe(docs, disable=others, component_cfg=options))
            # Later components see each doc as if the unsure entities had never been set.
            for doc, findings, kept in zip(docs, found, earlier, strict=False):
                findings += _take_unsure(doc, min_prob, kept)
        has_probs = Span.has_extension("ner_prob")
        for doc, findings in zip(docs, found, strict=True):
            sure = {_place(ent): (ent._.ner_prob if has_probs else None, True) for ent in doc.ents}
            for key, min_prob in min_prob_of_group.items():
                spans = doc.spans[key]
                for span, prob in zip(spans, spans.attrs["scores"], strict=True):
                    sure[_place(span)] = float(prob), bool(prob >= value_for(min_prob, span.label_))
            findings += ((*place, *verdict) for place, verdict in sure.items())
            findings.sort(key=lambda finding: (finding[0], -finding[1]))
        return found


def _place(span: Span) -> tuple[int, int, str]:
    return span.start_char, span.end_char, span.label_


def _rated(doc: Doc) -> dict[tuple[int, int, str], Span]:
    return {_place(ent): ent for ent in doc.ents if ent._.ner_prob is not None}


def _take_unsure(doc: Doc, min_prob: dict[str, float], earlier: Container) -> list[Finding]:
    """Unset the entities under `min_prob`, but for those that an earlier component was sure of."""
    new = (ent for place, ent in _rated(doc).items() if place not in earlier)
    unsure = [ent for ent in new if ent._.ner_prob < value_for(min_prob, ent.label_)]
    findings = [(*_place(ent), ent._.ner_prob, False) for ent in unsure]
    if unsure:
        doc.set_ents([], outside=unsure, default="unmodified")
    return findings
