"""A spaCy pipeline as a teacher."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..annotation import UNKNOWN, without_annotation
from ..corpus.language import tokenize
from ..errors import InputError
from ..pipeline import LSTMCRFRecognizer, spans_key_of
from .huggingface.component import HubTeacher
from .protocol import UNKNOWN_LABEL, Answer, ScoredSpan, TokenizedText

_CANDIDATES = "teacher_candidates"


class PipelineTeacher:
    """Answers with a pipeline's `doc.ents`, or with its span group if it is a nested recogniser.

    nlp: The pipeline.
    key: A string that changes whenever the pipeline does.
    """

    is_complete = True

    def __init__(self, nlp: Language, key: str) -> None:
        self.nlp, self.key = nlp, key
        self._spans_key = spans_key_of(nlp)
        declared = [
            getattr(pipe, "labels", ())
            for name, pipe in nlp.pipeline
            if "doc.ents" in nlp.get_pipe_meta(name).assigns
        ]
        self.labels = frozenset().union(*declared) if all(declared) else frozenset()
        # Our own components can also list the spans that they did not choose.
        self._options = {
            name: {"spans_key": _CANDIDATES}
            for name, pipe in nlp.pipeline
            if isinstance(pipe, LSTMCRFRecognizer | HubTeacher)
        }

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield the spans of each text, or None for a text that the tokenizer refuses."""
        docs = [doc_of(text, self.nlp) for text in texts]
        tagged = self.nlp.pipe(
            (doc for doc in docs if doc is not None), component_cfg=self._options
        )
        for doc in docs:
            yield None if doc is None else spans_of(next(tagged), self._spans_key)


def doc_of(text: str, nlp: Language) -> Doc | None:
    """A new doc for `text`, in its own tokens if it has some. None if the tokenizer refuses it."""
    if isinstance(text, TokenizedText):
        return without_annotation(text.doc, vocab=nlp.vocab)
    try:
        return tokenize(text, nlp)
    except InputError:
        return None


def spans_of(doc: Doc, spans_key: str | None = None) -> list[ScoredSpan]:
    """A doc's annotation as a teacher's answer.

    doc: A doc with entities. Its tokens of unknown tag become spans with `UNKNOWN_LABEL`.
    spans_key: A span group to take in place of `doc.ents`.
    """
    if spans_key:
        return list(_scored_group(doc, spans_key))
    has_probs = Span.has_extension("ner_prob")
    chosen = [_scored(ent, ent._.ner_prob if has_probs else None) for ent in doc.ents]
    places = {span[:3] for span in chosen}
    candidates = [
        span._replace(is_candidate=True)
        for span in _scored_group(doc, _CANDIDATES)
        if span[:3] not in places
    ]
    unknown = []
    # A component that found nothing may have left every token without a tag.
    if doc.has_annotation("ENT_IOB"):
        for is_unknown, group in groupby(doc, lambda token: token.ent_iob == UNKNOWN):
            if is_unknown:
                run = list(group)
                unknown.append(ScoredSpan(run[0].idx, run[-1].idx + len(run[-1]), UNKNOWN_LABEL))
    return chosen + candidates + unknown


def _scored_group(doc: Doc, key: str) -> Iterator[ScoredSpan]:
    if group := doc.spans.get(key):
        yield from map(_scored, group, group.attrs.get("scores", [None] * len(group)))


def _scored(span: Span, prob: float | None) -> ScoredSpan:
    """Whitespace at either end of the span is left out."""
    start = span.end_char - len(span.text.lstrip())
    end = start + len(span.text.strip())
    return ScoredSpan(start, end, span.label_, 1.0 if prob is None else round(float(prob), 4))
