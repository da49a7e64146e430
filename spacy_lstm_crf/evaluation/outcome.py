"""A trained pipeline with the evidence for its score, and the steps that gather that evidence."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import UNKNOWN, without_annotation
from ..pipeline import spans_key_of
from ..training.calibration import MAX_WORDS, calibrate_on_folds
from ..training.reader import gold_example, split_long_doc
from ..training.recipe import Recipe
from .comparison import Comparison, compare, predict_and_compare
from .figures import Json
from .held_out import HeldOut
from .scores import Entity, total


@dataclass
class Outcome:
    """A trained pipeline, and all that is needed to score it honestly.

    nlp: The pipeline to save.
    held_out: It, or pipelines like it, with the gold docs on which to calibrate each.
    scored: The same, with the docs that give the score.
    method: Completes the sentence "The score is measured ...".
    trained_on: The gold data of the scored pipeline, if there is only one.
    is_agreement: Whether the scored docs have a teacher's labels, and not gold ones.
    curve, models, sources, notices: The report's entries of the same names, under "training".
    """

    nlp: Language
    held_out: HeldOut
    scored: HeldOut
    method: str
    trained_on: Sequence[Doc] | None = None
    is_agreement: bool = False
    curve: list[Json] = field(default_factory=list)
    models: list[Json] = field(default_factory=list)
    sources: list[Json] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def compare_spans(gold: Doc, spans: Iterable[tuple[int, int, str]]) -> Comparison:
    """Compare `gold` with a teacher's (start, end, label) spans, whose offsets are characters."""
    unknown = {i for t in gold if t.ent_iob == UNKNOWN for i in range(t.idx, t.idx + len(t))}
    known = (span for span in spans if unknown.isdisjoint(range(*span[:2])))
    nothing = compare(gold, without_annotation(gold))
    return replace(nothing, predicted=sorted(Entity(*span) for span in known))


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


def calibrate_on(nlp: Language, held_out: HeldOut, recipe: Recipe) -> None:
    """Fit one temperature on `held_out`, and set it in those pipelines and in `nlp`."""
    folds = []
    for fold, docs in held_out:
        examples, n_words = [], 0
        for piece in (piece for doc in docs for piece in split_long_doc(doc)):
            examples.append(gold_example(piece, spans_key_of(fold), fold.vocab))
            if (n_words := n_words + len(piece)) > MAX_WORDS:
                break
        folds.append((fold, examples))
    calibrate_on_folds(nlp, folds, exclude=recipe.uncalibrated)
