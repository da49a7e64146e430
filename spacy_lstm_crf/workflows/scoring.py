"""A trained pipeline with the evidence for its score, and the steps that gather that evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from spacy.language import Language
from spacy.tokens import Doc

from ..evaluation.comparison import Comparison, predict_and_compare
from ..evaluation.figures import Json
from ..evaluation.scores import total
from ..pipeline import spans_key_of
from ..training.calibration import MAX_WORDS, calibrate_on_folds
from ..training.reader import gold_example, split_long_doc
from .recipe import Recipe

HeldOut = Sequence[tuple[Language, Sequence[Doc]]]  # pipelines, each with docs that it has not seen


@dataclass
class Outcome:
    """`method` completes the sentence "The score is measured ..."."""

    nlp: Language
    comparisons: list[Comparison]
    method: str
    trained_on: Sequence[Doc] | None = None  # if one model made all the comparisons
    n_folds: int = 1
    is_agreement: bool = False  # the comparisons are with a teacher, and not with gold
    curve: list[Json] = field(default_factory=list)
    models: list[Json] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def compare_on(held_out: HeldOut, labels: Collection[str]) -> list[Comparison]:
    """Compare each pipeline with its docs, as far as `keep_labels` allows."""
    every = [one for nlp, docs in held_out for one in predict_and_compare(nlp, docs)]
    return keep_labels(every, labels)


def keep_labels(every: Sequence[Comparison], labels: Collection[str]) -> list[Comparison]:
    """Without the predictions whose label is neither in `labels` nor on any gold entity.

    A base pipeline or a teacher may find more kinds of entity than anyone has annotated.
    """
    scored = {*labels, *(entity.label for one in every for entity in one.gold)}
    return [
        replace(one, predicted=[entity for entity in one.predicted if entity.label in scored])
        for one in every
    ]


def f1_of(comparisons: Sequence[Comparison]) -> float:
    return total(one.counts for one in comparisons).f1


def calibrate_on(nlp: Language, held_out: HeldOut, recipe: Recipe) -> None:
    """Fit one temperature, for `nlp` and the pipelines in `held_out`."""
    folds = []
    for fold, docs in held_out:
        examples, n_words = [], 0
        for piece in (piece for doc in docs for piece in split_long_doc(doc)):
            examples.append(gold_example(piece, spans_key_of(fold), fold.vocab))
            if (n_words := n_words + len(piece)) > MAX_WORDS:
                break
        folds.append((fold, examples))
    calibrate_on_folds(nlp, folds, exclude=recipe.uncalibrated)
