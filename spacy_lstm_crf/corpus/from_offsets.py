"""`Doc`s from texts with character offsets."""

from collections import Counter
from itertools import pairwise

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..annotation import ALL_SPANS, INCORRECT_SPANS
from ..errors import InputError
from ..sources.messages import quote
from .language import tokenize
from .offsets import matches_quote
from .records import AnnotatedText, Annotation, Reading

_LOST = ("out-of-range span", "span with other text", "misaligned span")
_MIN_SPANS = 3  # Fewer say nothing of the file as a whole.
_MAX_RARE_LABELS = 30


def doc_from_text(text: AnnotatedText, nlp: Language, reading: Reading) -> Doc | None:
    """`None` if the text is empty. Its offsets count code points."""
    if not text.text:
        reading.report(text.line, "empty text", "the text is empty", "left it out")
        return None
    if tokens := text.tokens:
        starts = set(tokens.sentence_starts)
        is_start: list = [i in starts for i in range(len(tokens.words))]
        doc = Doc(nlp.vocab, words=tokens.words, spaces=tokens.spaces, sent_starts=is_start)
    else:
        try:
            doc = tokenize(text.text, nlp)
        except InputError as error:
            raise reading.error(text.line, str(error)) from None
    return _Aligner(doc, text, reading).annotate()


def check_spans(readings: list[Reading]) -> None:
    """Refuse files in which most spans fit no words, or have their own words for a label."""
    entities = [ent for reading in readings for doc in reading.docs for ent in doc.ents]
    lost = [problem for each in readings for problem in each.problems if problem.kind in _LOST]
    n_own = sum(ent.label_ == ent.text for ent in entities)
    n_rare = list(Counter(ent.label_ for ent in entities).values()).count(1)
    cause = None
    if len(lost) >= _MIN_SPANS and len(lost) > len(entities):
        cause = (
            f"{len(lost):,} of {len(lost) + len(entities):,} spans do not fit: {lost[0].cause}. "
            "Check --lang, --offsets and --ends. If the text field holds a URL or a path, put the "
            "text there, or name its field with --word-column"
        )
    elif n_own >= _MIN_SPANS and 2 * n_own > len(entities):
        cause = "the labels are the spans' own words. Give each span a field named label"
    if cause and not readings[0].options.trust:
        raise readings[0].error(None, f"{cause}. If the file is right as it is, pass --trust.")
    if n_rare > _MAX_RARE_LABELS:
        cause = f"{n_rare:,} labels occur only once"
        readings[0].report(None, "unlikely data", cause, "read it as it is written")


class _Aligner:
    """Puts one text's spans on its tokens. What cannot be kept becomes unknown, never `O`."""

    def __init__(self, doc: Doc, text: AnnotatedText, reading: Reading):
        self._doc, self._text, self._reading = doc, text, reading
        self._is_unknown = bytearray([not text.complete]) * len(doc)

    def annotate(self) -> Doc:
        doc = self._doc
        accepted: dict[Span, Annotation] = {}
        rejected = set()
        for annotation in self._text.annotations:
            if (span := self._place(annotation)) is None:
                continue
            if annotation.rejected:
                rejected.add(span)
                self._mark_unknown(span)  # It is not that entity, but may be another.
            elif span not in accepted:
                accepted[span] = annotation
            elif not self._text.has_layers:
                self._report(annotation, "repeated span", "is there twice", "kept it once")
        for span in sorted(rejected & accepted.keys()):
            rejected.remove(span)
            self._give_up(accepted.pop(span), "rival annotations", "is both accepted and rejected")
        entities = self._without_overlaps(accepted)
        doc.set_ents(
            [], missing=[doc[i : i + 1] for i, flag in enumerate(self._is_unknown) if flag]
        )
        doc.set_ents(entities, default="unmodified")
        if len(accepted) > len(entities):
            doc.spans[ALL_SPANS] = sorted(accepted, key=lambda s: (s.start, -s.end, s.label_))
        if rejected:
            doc.spans[INCORRECT_SPANS] = sorted(rejected, key=lambda s: (s.start, s.end, s.label_))
        return doc

    def _place(self, annotation: Annotation) -> Span | None:
        """The tokens of a span, or `None` once it has been reported and marked unknown."""
        text, fragments = self._text.text, annotation.fragments
        start, end = annotation.trimmed(text)
        if not all(0 <= first <= last <= len(text) for first, last in fragments):
            cause = f"does not lie within the text's {len(text):,} characters"
            self._give_up_on_text(annotation, "out-of-range span", cause)
        elif not matches_quote(text, annotation):
            cause = f"should be {quote(annotation.quoted)}"
            self._give_up_on_text(annotation, "span with other text", cause)
        elif not annotation.label:
            self._mark_unknown(self._touched(fragments[0][0], fragments[-1][1]))
        elif any(text[before[1] : after[0]].strip() for before, after in pairwise(fragments)):
            self._give_up(annotation, "discontinuous span", f"is in {len(fragments)} pieces")
        elif start >= end:
            self._report(annotation, "empty span", "has no text", "left it out")
        elif (span := self._doc.char_span(start, end, annotation.label)) is None:
            cause = f"misses the token boundaries of {quote(self._touched(start, end).text)}"
            self._give_up(annotation, "misaligned span", cause)
        else:
            if (start, end) != (fragments[0][0], fragments[-1][1]):
                cause = "has whitespace at an edge"
                self._report(annotation, "whitespace at an edge", cause, "trimmed it")
            return span
        return None

    def _without_overlaps(self, spans: dict[Span, Annotation]) -> list[Span]:
        """Keep the longest, and of equals the first in the file."""
        kept = []
        is_taken = bytearray(len(self._doc))
        for span in sorted(spans, key=len, reverse=True):
            # The kept spans are at least as long, so one that overlaps has an end of this one.
            if not (is_taken[span.start] or is_taken[span.end - 1]):
                kept.append(span)
                is_taken[span.start : span.end] = b"\1" * len(span)
            elif not self._text.has_layers:
                self._mark_unknown(span)
                action = "only --nested learns both; otherwise its other tokens train as unknown"
                self._report(spans[span], "overlapping span", "overlaps another", action)
        return kept

    def _give_up(self, annotation: Annotation, kind: str, cause: str) -> None:
        for start, end in annotation.fragments:
            self._mark_unknown(self._touched(start, end))
        self._report(annotation, kind, cause, "its tokens train as unknown")

    def _give_up_on_text(self, annotation: Annotation, kind: str, cause: str) -> None:
        """The offsets are wrong, so the entity could be anywhere in the text."""
        self._mark_unknown(self._doc[:])
        self._report(annotation, kind, cause, "all tokens in no entity train as unknown")

    def _report(self, annotation: Annotation, kind: str, cause: str, action: str) -> None:
        start, end = annotation.fragments[0][0], annotation.fragments[-1][1]
        cause = f"{quote(self._text.text[start:end])} ({annotation.label}, {start}-{end}) {cause}"
        (annotation.reading or self._reading).report(annotation.line, kind, cause, action)

    def _touched(self, start: int, end: int) -> Span:
        """The tokens that have any of these characters."""
        return self._doc.char_span(start, end, alignment_mode="expand") or self._doc[:0]

    def _mark_unknown(self, span: Span) -> None:
        self._is_unknown[span.start : span.end] = b"\1" * len(span)
