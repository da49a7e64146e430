"""`Doc`s from raw text with character offsets."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import pairwise

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..annotation import INCORRECT_SPANS
from ..errors import InputError
from ..sources.messages import quote
from .entities import set_all_spans, set_entities, set_sentence_starts
from .language import tokenize
from .offsets import matches_quote
from .records import AnnotatedText, Annotation, LabelledRange, Reading

_LOST = ("out-of-range span", "span with other text", "misaligned span")
_MIN_SPANS = 3  # Fewer say nothing of the file as a whole.
_MAX_RARE_LABELS = 30


def doc_from_text(text: AnnotatedText, nlp: Language, reading: Reading) -> Doc | None:
    """`None` if the text is empty. Its offsets count code points."""
    if not text.text:
        reading.report(text.line, "empty text", "the text is empty", "left it out")
        return None
    if text.tokens:
        doc = Doc(nlp.vocab, words=text.tokens.words, spaces=text.tokens.spaces)
        set_sentence_starts(doc, text.tokens.sentence_starts)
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
    if len(lost) >= _MIN_SPANS and len(lost) > len(entities):
        cause = (
            f"{len(lost):,} of {len(lost) + len(entities):,} spans do not fit: {lost[0].cause}. "
            "Check --lang, --offsets and --ends. If the text field holds a URL or a path, put the "
            "text there, or name its field with --word-column"
        )
    elif n_own >= _MIN_SPANS and 2 * n_own > len(entities):
        cause = "the labels are the spans' own words. Give each span a field named label"
    else:
        if n_rare > _MAX_RARE_LABELS:
            cause = f"{n_rare:,} labels occur only once"
            readings[0].report(None, "unlikely data", cause, "read it as it is written")
        return
    if not readings[0].options.trust:
        raise readings[0].error(None, f"{cause}. If the file is right as it is, pass --trust.")


class _Aligner:
    """Puts one text's spans on its tokens. What cannot be kept becomes unknown, never `O`."""

    def __init__(self, doc: Doc, text: AnnotatedText, reading: Reading):
        self._doc, self._text, self._reading = doc, text.text, reading
        self._annotations = text.annotations
        self._starts = [token.idx for token in doc]
        self._ends = [token.idx + len(token) for token in doc]
        self._unknown = bytearray([not text.complete]) * len(doc)

    def annotate(self) -> Doc:
        placed = [(span, each) for each in self._annotations if (span := self._place(each))]
        rejected = {span for span, annotation in placed if annotation.rejected}
        accepted = [(span, annotation) for span, annotation in placed if not annotation.rejected]
        for span, annotation in accepted:
            if span in rejected:
                self._give_up(annotation, "rival annotations", "is both accepted and rejected")
        disputed = rejected & {span for span, _ in accepted}
        for span in rejected:  # it is not that entity, but may be another
            self._mark_unknown(self._starts[span.start], self._ends[span.end - 1])
        accepted = [pair for pair in accepted if pair[0] not in disputed]
        entities = self._without_overlaps(accepted)
        if len(spans := {span for span, _ in accepted}) > len(entities):
            set_all_spans(self._doc, spans)
        set_entities(self._doc, entities, self._unknown)
        if incorrect := sorted(rejected - disputed):
            self._doc.spans[INCORRECT_SPANS] = [Span(self._doc, *span) for span in incorrect]
        return self._doc

    def _place(self, annotation: Annotation) -> LabelledRange | None:
        """The tokens of a span, or `None` once it has been reported and marked unknown."""
        text, fragments = self._text, annotation.fragments
        start, end = fragments[0][0], max(end for _, end in fragments)
        if not all(0 <= first <= last <= len(text) for first, last in fragments):
            cause = f"does not lie within the text's {len(text):,} characters"
            self._give_up_on_place(annotation, "out-of-range span", cause)
        elif not matches_quote(text, annotation):
            cause = f"should be {quote(annotation.quoted)}"
            self._give_up_on_place(annotation, "span with other text", cause)
        elif not annotation.label:
            self._mark_unknown(start, end)
        elif any(text[a[1] : b[0]].strip() for a, b in pairwise(fragments)):
            self._give_up(annotation, "discontinuous span", f"is in {len(fragments)} pieces")
        elif not (content := text[start:end]).strip():
            self._report(annotation, "empty span", "has no text", "left it out")
        else:
            start += len(content) - len(content.lstrip())
            end -= len(content) - len(content.rstrip())
            first, last = self._tokens(start, end)
            if first < last and (self._starts[first], self._ends[last - 1]) == (start, end):
                if end - start < len(content):
                    cause = "has whitespace at an edge"
                    self._report(annotation, "whitespace at an edge", cause, "trimmed it")
                return LabelledRange(first, last, annotation.label)
            cause = f"misses the token boundaries of {quote(self._doc[first:last].text)}"
            self._give_up(annotation, "misaligned span", cause)
        return None

    def _without_overlaps(
        self, spans: list[tuple[LabelledRange, Annotation]]
    ) -> set[LabelledRange]:
        """Keep the longest, and of equals the first in the file."""
        kept: set[LabelledRange] = set()
        taken = bytearray(len(self._doc))
        for span, annotation in sorted(spans, key=lambda pair: pair[0].start - pair[0].end):
            if span in kept:
                self._report(annotation, "repeated span", "is there twice", "kept it once")
            elif taken[span.start] or taken[span.end - 1]:  # the others are at least as long
                self._mark_unknown(self._starts[span.start], self._ends[span.end - 1])
                action = "only --nested learns both; otherwise its other tokens train as unknown"
                self._report(annotation, "overlapping span", "overlaps another", action)
            else:
                kept.add(span)
                taken[span.start : span.end] = b"\1" * (span.end - span.start)
        return kept

    def _give_up(self, annotation: Annotation, kind: str, cause: str) -> None:
        for start, end in annotation.fragments:
            self._mark_unknown(start, end)
        self._report(annotation, kind, cause, "its tokens train as unknown")

    def _give_up_on_place(self, annotation: Annotation, kind: str, cause: str) -> None:
        """The offsets are wrong, so the entity could be anywhere in the text."""
        self._mark_unknown(0, len(self._text))
        self._report(annotation, kind, cause, "all tokens in no entity train as unknown")

    def _report(self, annotation: Annotation, kind: str, cause: str, action: str) -> None:
        start, end = annotation.fragments[0][0], annotation.fragments[-1][1]
        text = quote(self._text[max(0, start) : max(0, min(end, start + 100))])
        cause = f"{text} ({annotation.label}, {start}-{end}) {cause}"
        (annotation.reading or self._reading).report(annotation.line, kind, cause, action)

    def _tokens(self, start: int, end: int) -> tuple[int, int]:
        """The range of tokens that these characters touch."""
        return bisect_right(self._ends, start), bisect_left(self._starts, end)

    def _mark_unknown(self, start: int, end: int) -> None:
        first, last = self._tokens(start, end)
        self._unknown[first:last] = b"\1" * (last - first)
