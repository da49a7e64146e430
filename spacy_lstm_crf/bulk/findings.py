"""Running a pipeline for its entities and spans, and for those that it is unsure of."""

from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import InputError

FLAT, NESTED, TEACHER = "lstm_crf_ner", "lstm_crf_spans", "lstm_crf_teacher"


class Finding(NamedTuple):
    start: int
    end: int
    label: str
    prob: float | None
    is_sure: bool


class Finder:
    """Takes over the `min_prob` of our components, which would drop entities without a trace."""

    def __init__(self, nlp: Language, min_prob: float | None) -> None:
        self._nlp = nlp
        factories = {name: nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}
        ours = {name: kind for name, kind in factories.items() if kind in (FLAT, NESTED, TEACHER)}
        if min_prob is not None and not 0 <= min_prob <= 1:
            raise InputError(f"The least probability must be between 0 and 1, not {min_prob}.")
        if min_prob is not None and not ours:
            raise InputError(
                f"This pipeline has no {FLAT} or {NESTED} component, so its entities have no "
                "probability to filter on. Leave out --min-prob."
            )
        self._least_of_pipe: dict[str, float] = {}
        self._least_of_group: dict[str, float] = {}
        for name, kind in ours.items():
            if kind == TEACHER:  # It has no threshold of its own.
                self._least_of_pipe |= {name: min_prob} if min_prob else {}
                continue
            pipe: Any = nlp.get_pipe(name)
            least, pipe.min_prob = pipe.min_prob if min_prob is None else min_prob, 0.0
            if kind == NESTED:
                self._least_of_group[pipe.spans_key] = least
            elif least:
                self._least_of_pipe[name], pipe.probabilities = least, True

    @property
    def may_be_unsure(self) -> bool:
        return any([*self._least_of_pipe.values(), *self._least_of_group.values()])

    def __call__(self, texts: list[str]) -> list[list[Finding]]:
        """What is found in each text, in the order of the text."""
        names = self._nlp.pipe_names
        found: list[list[Finding]] = [[] for _ in texts]
        docs: list = texts
        kept: list[set] = [set()] * len(texts)
        start = 0
        # Later components see each doc as if the unsure entities had never been set.
        for name, least in self._least_of_pipe.items():
            end = names.index(name) + 1
            docs = list(self._nlp.pipe(docs, disable=names[:start] + names[end:]))
            for doc, findings, earlier in zip(docs, found, kept, strict=True):
                findings += _take_unsure(doc, least, earlier)
            kept = [set(map(_place, doc.ents)) for doc in docs]
            start = end
        for doc, findings in zip(self._nlp.pipe(docs, disable=names[:start]), found, strict=True):
            has_probs = Span.has_extension("ner_prob")
            sure = {_place(ent): (ent._.ner_prob if has_probs else None, True) for ent in doc.ents}
            for key, least in self._least_of_group.items():
                spans = doc.spans[key]
                for span, prob in zip(spans, spans.attrs["scores"], strict=True):
                    sure[_place(span)] = float(prob), bool(prob >= least)
            findings += (Finding(*place, *verdict) for place, verdict in sure.items())
            findings.sort(key=lambda finding: (finding.start, -finding.end))
        return found


def _place(span: Span) -> tuple[int, int, str]:
    return span.start_char, span.end_char, span.label_


def _take_unsure(doc: Doc, least: float, earlier: set) -> list[Finding]:
    """Unset the entities under `least`, but for those that an earlier component was sure of."""
    rated = (ent for ent in doc.ents if ent._.ner_prob is not None and _place(ent) not in earlier)
    unsure = [ent for ent in rated if ent._.ner_prob < least]
    findings = [Finding(*_place(ent), ent._.ner_prob, False) for ent in unsure]
    if unsure:
        doc.set_ents([], outside=unsure, default="unmodified")
    return findings
