"""Training on labelled data alone, and scoring the result without wasting any of that data."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.split import deal_folds
from ..evaluation.comparison import Comparison
from ..evaluation.figures import Json
from .data import Labelled
from .scoring import HeldOut, Outcome, calibrate_on, compare_on, f1_of
from .trainer import Task, Trainer, count_tokens

# Below this many words, a tenth of them is too little to score on. docs/results.md shows that.
CROSS_VALIDATE_BELOW = 50_000
N_FOLDS = 5
_CURVE_SHARES = 1 / 9, 1 / 3
# For each point of the curve, two sets of folds to train on. Every fold is outside one of them.
_CURVE_FOLDS = (({0}, {1}), ({0, 1}, {2, 3}))


def train_alone(data: Labelled, trainer: Trainer, *, curve: bool) -> Outcome:
    """Train on `data`, calibrate, and score. With `curve`, also train on smaller parts of it."""
    is_cheap = trainer.recipe.is_cheap
    if is_cheap and count_tokens(data.train) < CROSS_VALIDATE_BELOW and not data.test:
        return _cross_validate(data, trainer, curve=curve)
    return _hold_out(data, trainer, curve=curve and is_cheap)


def _cross_validate(data: Labelled, trainer: Trainer, *, curve: bool) -> Outcome:
    folds = deal_folds(data.train, N_FOLDS)
    points = _CURVE_FOLDS if curve and len(folds) == N_FOLDS else ()
    tasks = [
        Task(data.train, data.labels, data.dev),
        *fold_tasks(folds, data),
        *(
            Task(_join(folds[place] for place in sorted(part)), data.labels)
            for pair in points
            for part in pair
        ),
    ]
    title = f"Training, with {len(folds)} folds for the score"
    nlp, *others = trainer.train(title, tasks)
    held_out = list(zip(others, folds, strict=False))
    calibrate_on(nlp, [*held_out, (nlp, data.dev)], trainer.recipe)
    comparisons = compare_on(held_out, data.labels)
    outcome = Outcome(
        nlp,
        comparisons,
        f"by {len(folds)}-fold cross-validation; the pipeline was then trained on all the data",
        n_folds=len(folds),
        notices=split_notices(data.train, folds[0]),
    )
    for number, (seen, _) in enumerate(points):
        first = len(folds) + 2 * number
        pair = [(others[first + (place in seen)], fold) for place, fold in enumerate(folds)]
        outcome.curve.append(_point(tasks[first + 1 : first + 3], compare_on(pair, data.labels)))
    if points:
        outcome.curve.append(_point(tasks[1 : 1 + len(folds)], comparisons))
    return outcome


def _hold_out(data: Labelled, trainer: Trainer, *, curve: bool) -> Outcome:
    train, dev, test = data.train, data.dev, data.test
    folds: list[list[Doc]] = []
    notices = []
    if not dev and trainer.recipe.is_cheap and count_tokens(train) < CROSS_VALIDATE_BELOW:
        folds = deal_folds(train, N_FOLDS)  # Calibrating on these spares a dev set.
    elif not dev or not test:
        tenths = deal_folds(train, 10)
        notices = [] if test else split_notices(train, tenths[0])
        test, dev = test or tenths.pop(0), dev or tenths.pop(0)
        train = _join(tenths)
    parts = _smaller_parts(train) if curve else []
    tasks = [
        Task(train, data.labels, dev),
        *(Task(part, data.labels) for part in parts),
        *fold_tasks(folds, data),
    ]
    nlp, *others = trainer.train("Training", tasks)
    held_out: HeldOut = list(zip(others[len(parts) :], folds, strict=True)) or [(nlp, dev)]
    calibrate_on(nlp, held_out, trainer.recipe)

    def score(model: Language) -> list[Comparison]:
        return compare_on([(model, test)], data.labels)

    method = "on your test data" if data.test else "on a tenth of the data, kept out of training"
    outcome = Outcome(nlp, score(nlp), method, train, notices=notices)
    if parts:
        smaller = zip(tasks[1 : 1 + len(parts)], others, strict=False)
        outcome.curve = [_point([task], score(model)) for task, model in smaller]
        outcome.curve.append(_point(tasks[:1], outcome.comparisons))
    return outcome


def split_notices(docs: Sequence[Doc], fold: Sequence[Doc]) -> list[str]:
    """A warning if `fold`, which was dealt from `docs`, is of sentences and not of documents."""
    if any(doc is fold[0] for doc in docs):
        return []
    return [
        "There are too few documents to hold any out, so sentences were held out. Sentences of "
        "one document share names, which flatters the score."
    ]


def _join(folds: Iterable[Sequence[Doc]]) -> list[Doc]:
    return [doc for fold in folds for doc in fold]


def fold_tasks(folds: Sequence[Sequence[Doc]], data: Labelled) -> list[Task]:
    """For each fold, a model of all the others."""
    return [
        Task(_join(other for other in folds if other is not fold), data.labels, data.dev)
        for fold in folds
    ]


def _smaller_parts(docs: list[Doc]) -> list[list[Doc]]:
    if len({doc.text.strip() for doc in docs}) < 3:
        return []
    ninths = deal_folds(docs, 9)
    sizes = sorted({max(1, round(share * len(ninths))) for share in _CURVE_SHARES})
    return [_join(ninths[:size]) for size in sizes]


def _point(tasks: Sequence[Task], comparisons: Sequence[Comparison]) -> Json:
    return {"words": round(fmean(task.n_words for task in tasks)), "f1": f1_of(comparisons)}
