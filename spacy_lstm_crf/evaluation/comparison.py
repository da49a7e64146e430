"""Running a pipeline on annotated docs, and setting its entities beside the gold ones."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..annotation import UNKNOWN, all_spans, without_annotation
from ..corpus.language import tokenize
from ..errors import InputError
from ..pipeline import spans_key_of
from ..training.calibration import HeldOut
from .confidence import Prediction
from .scores import Counts, Entity, count, total

# A gold entity that the model finds less likely than this is given a probability of 0.
LEAST_GOLD_PROB = 0.001


@dataclass(frozen=True)
class Comparison:
    """One text's gold and predicted entities, in order, with offsets in characters."""

    text: str
    gold: list[Entity]
    predicted: list[Entity]
    unscored: list[Entity]  # predictions that touch a token whose gold tag is unknown
    sentence_starts: list[int]
    n_tokens: int
    n_unknown_tokens: int
    # For a gold entity, the probability that the model gives to any entity on its words.
    nearby_probs: dict[Entity, float] = field(default_factory=dict)

    @property
    def counts(self) -> Counts:
        return count(self.gold, self.predicted)

    @property
    def outcomes(self) -> list[Prediction]:
        gold = set(self.gold)
        return [(entity.prob, entity in gold) for entity in self.predicted]

    def uncovered_chars(self) -> dict[Entity, list[int]]:
        """For each gold entity, the offsets of its characters that no prediction covers.

        These are what redaction would leave of it. Labels and whitespace do not count.
        """
        is_covered = bytearray(len(self.text))
        for entity in (*self.predicted, *self.unscored):
            is_covered[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
        return {
            entity: [
                offset
                for offset in range(entity.start, entity.end)
                if not is_covered[offset] and not self.text[offset].isspace()
            ]
            for entity in self.gold
        }


def compare(gold: Doc, predicted: Doc, spans_key: str | None = None) -> Comparison:
    """Set side by side two docs that have one text, though perhaps not the same tokens.

    With `spans_key`, that span group is compared in place of `doc.ents`.
    """
    if predicted.text != gold.text:
        raise InputError(
            f"The pipeline changed the text that starts {gold.text[:40]!r}, so its entities cannot "
            "be compared with the annotation. Use a tokenizer and components that keep the text."
        )
    return compare_entities(gold, predictions_of(predicted, spans_key), nested=bool(spans_key))


def compare_entities(gold: Doc, entities: Iterable[Entity], *, nested: bool = False) -> Comparison:
    """Set `entities` beside those of `gold` or, if `nested`, beside all its spans.

    As in spaCy's scorer, a prediction that touches a token whose gold tag is unknown is neither
    right nor wrong.
    """
    unknown = [token for token in gold if token.ent_iob == UNKNOWN]
    is_unknown = bytearray(len(gold.text))
    for token in unknown:
        is_unknown[token.idx : token.idx + len(token)] = b"\1" * len(token)
    scored: list[Entity] = []
    unscored: list[Entity] = []
    for entity in entities:
        (unscored if any(is_unknown[entity.start : entity.end]) else scored).append(entity)
    return Comparison(
        text=gold.text,
        gold=[_entity(span) for span in (all_spans(gold) if nested else gold.ents)],
        predicted=scored,
        unscored=unscored,
        sentence_starts=[token.idx for token in gold if token.i == 0 or token.is_sent_start],
        n_tokens=len(gold),
        n_unknown_tokens=len(unknown),
    )


def predict_and_compare(
    nlp: Language, docs: Sequence[Doc], *, raw: bool = False
) -> Iterator[Comparison]:
    """Run `nlp` on each doc's own tokens and sentence starts or, if `raw`, on its text alone."""
    inputs = (
        tokenize(gold.text, nlp) if raw else without_annotation(gold, vocab=nlp.vocab)
        for gold in docs
    )
    spans_key = spans_key_of(nlp)
    tagged = spans_key is not None
    for gold, predicted in zip(docs, nlp.pipe(inputs), strict=True):
        tagged = tagged or (len(predicted) > 0 and predicted.has_annotation("ENT_IOB"))
        yield _with_gold_probs(compare(gold, predicted, spans_key), predicted, nlp)
    if not tagged and any(len(gold) for gold in docs):
        raise InputError(f"None of the pipeline's components {nlp.pipe_names} set `doc.ents`.")


def compare_on(held_out: HeldOut, labels: Collection[str]) -> list[Comparison]:
    """Compare each pipeline's predictions with its docs, in the labels that `keep_labels` keeps."""
    every = [one for nlp, docs in held_out for one in predict_and_compare(nlp, docs)]
    return keep_labels(every, labels)


def keep_labels(every: Sequence[Comparison], labels: Collection[str]) -> list[Comparison]:
    """Drop the predictions whose label is neither in `labels` nor on any gold entity.

    A base pipeline or a teacher may find more kinds of entity than anyone has annotated.
    """
    scored = {*labels, *(entity.label for one in every for entity in one.gold)}
    return [
        replace(one, predicted=[entity for entity in one.predicted if entity.label in scored])
        for one in every
    ]


def f1_of(comparisons: Sequence[Comparison]) -> float:
    """The micro-averaged F1 of the comparisons, from 0 to 1."""
    return total(one.counts for one in comparisons).f1


def predictions_of(doc: Doc, spans_key: str | None) -> list[Entity]:
    """The doc's entities or, with `spans_key`, that group's spans, with their probabilities."""
    if spans_key:
        group = doc.spans[spans_key]
        return list(map(_entity, group, map(float, group.attrs["scores"])))
    has_probs = Span.has_extension("ner_prob")
    return [_entity(span, span._.ner_prob if has_probs else None) for span in doc.ents]


def _entity(span: Span, prob: float | None = None) -> Entity:
    return Entity(span.start_char, span.end_char, span.label_, prob)


def _with_gold_probs(comparison: Comparison, predicted: Doc, nlp: Language) -> Comparison:
    """Add the model's probability of each gold entity, if it got any of them wrong."""
    pipes = [pipe for _, pipe in nlp.pipeline if hasattr(pipe, "span_probs")]
    if not pipes or comparison.counts.correct == len(comparison.gold):
        return comparison
    probs: dict[Entity, float] = {}
    for pipe in pipes:
        for span, prob in pipe.span_probs(predicted, min_prob=LEAST_GOLD_PROB):
            probs[_entity(span)] = max(prob, probs.get(_entity(span), 0.0))
    gold = [replace(entity, prob=probs.get(entity, 0.0)) for entity in comparison.gold]
    covered = numpy.zeros(len(comparison.text))
    for entity, prob in probs.items():
        covered[entity.start : entity.end] += prob
    nearby = {entity: covered[entity.start : entity.end].max(initial=0.0).item() for entity in gold}
    return replace(comparison, gold=gold, nearby_probs=nearby)
