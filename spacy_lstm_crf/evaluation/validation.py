"""How gold data is split, so that a model is scored on labels that it has not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from spacy.tokens import Doc

from ..corpus.split import deal_folds
from ..training.gold import Gold
from ..training.trainer import Task, Trainer, count_tokens
from .comparison import Comparison
from .figures import Json
from .held_out import HeldOut
from .outcome import Outcome, compare_on, f1_of

# Below this many words, a tenth of them is too little to score on. docs/results.md shows that.
CROSS_VALIDATE_BELOW = 50_000
N_FOLDS = 5
ON_TEST_DATA = "on your test data"
_CURVE_SHARES = 1 / 9, 1 / 3
# For each point of the curve, two sets of folds to train on. Every fold is outside one of them.
_CURVE_FOLDS = (({0}, {1}), ({0, 1}, {2, 3}))
# With a teacher, one part in six is held out, but no more than about this many words.
_PARTS_WITH_TEACHER, _MOST_HELD_OUT_WORDS = 6, 20_000
_SHORTEST_REPEAT = 4  # tokens


def train_supervised(data: Gold, trainer: Trainer, *, curve: bool) -> Outcome:
    """Train on the gold data alone, with cross-validation if it is little and else a split.

    curve: Whether to train on smaller parts of the data too, for a learning curve. A warm start on
        little data has none.
    """
    is_cheap = trainer.recipe.is_cheap
    is_little = is_cheap and count_tokens(data.train) < CROSS_VALIDATE_BELOW
    if is_little and trainer.recipe.init:
        return _hold_out_one_fold(data, trainer)
    if is_little and not data.test:
        return _cross_validate(data, trainer, curve=curve)
    return _hold_out(data, trainer, curve=curve and is_cheap)


def _hold_out_one_fold(data: Gold, trainer: Trainer) -> Outcome:
    """Train at most two models, since a warm start is rerun after each batch of labels."""
    tasks, folds = [Task(data.train, data.labels, data.dev)], []
    if not (data.dev and data.test):
        folds = deal_folds(data.train, N_FOLDS)
        tasks.append(fold_tasks(folds, data)[0])
    nlp, *others = trainer.train("Training", tasks)
    scored = list(zip(others, folds, strict=False))
    held_out = [*scored, (nlp, data.dev)]
    if data.test:
        return Outcome(nlp, held_out, [(nlp, data.test)], ON_TEST_DATA, data.train)
    method = "on a held-out part of the data; the pipeline was then trained on all the data"
    notices = split_notices(data.train, folds[0])
    return Outcome(nlp, held_out, scored, method, _join(folds[1:]), notices=notices)


def _cross_validate(data: Gold, trainer: Trainer, *, curve: bool) -> Outcome:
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
    nlp, *others = trainer.train(f"Training, with {len(folds)} folds for the score", tasks)
    scored = list(zip(others, folds, strict=False))
    method = f"by {len(folds)}-fold cross-validation; the pipeline was then trained on all the data"
    notices = split_notices(data.train, folds[0])
    outcome = Outcome(nlp, [*scored, (nlp, data.dev)], scored, method, notices=notices)
    for number, (seen, _) in enumerate(points):
        first = len(folds) + 2 * number
        pair = [(others[first + (place in seen)], fold) for place, fold in enumerate(folds)]
        outcome.curve.append(_point(tasks[first + 1 : first + 3], compare_on(pair, data.labels)))
    if points:
        outcome.curve.append(_point(tasks[1 : 1 + len(folds)], compare_on(scored, data.labels)))
    return outcome


def _hold_out(data: Gold, trainer: Trainer, *, curve: bool) -> Outcome:
    train, dev, test = data.train, data.dev, data.test
    folds: list[list[Doc]] = []
    notices = []
    if not dev and trainer.recipe.is_cheap and count_tokens(train) < CROSS_VALIDATE_BELOW:
        folds = deal_folds(train, N_FOLDS)  # Calibrating on folds leaves all the data to train on.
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
    method = ON_TEST_DATA if data.test else "on a tenth of the data, kept out of training"
    outcome = Outcome(nlp, held_out, [(nlp, test)], method, train, notices=notices)
    if parts:
        models = zip(
            [*tasks[1 : 1 + len(parts)], tasks[0]], [*others[: len(parts)], nlp], strict=True
        )
        outcome.curve = [_point([task], compare_on([(m, test)], data.labels)) for task, m in models]
    return outcome


def with_dev_set(data: Gold) -> Gold:
    """Split off a dev set if none was given.

    Cross-validation would mean fine-tuning a teacher five times.
    """
    if data.dev or not data.train:
        return data
    n_parts = max(_PARTS_WITH_TEACHER, count_tokens(data.train) // _MOST_HELD_OUT_WORDS)
    dev, *rest = deal_folds(data.train, n_parts)
    return replace(data, train=_join(rest), dev=dev)


def split_notices(docs: Sequence[Doc], fold: Sequence[Doc]) -> list[str]:
    """A warning if `fold`, which was dealt from `docs`, is of sentences and not of documents."""
    if any(doc is fold[0] for doc in docs):
        return []
    return [
        "There are too few documents to hold any out, so sentences were held out. Sentences of "
        "one document share names, which flatters the score."
    ]


def share_repeated(docs: Sequence[Doc], known: Sequence[Doc]) -> float:
    """The share of the words of `docs` that are in a sentence or doc which `known` has too."""

    def texts(doc: Doc) -> list[tuple[str, int]]:
        parts = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
        return [("".join(part.text.split()), len(part)) for part in parts]

    seen = {text for doc in known for text, size in texts(doc) if size >= _SHORTEST_REPEAT}
    seen |= {"".join(doc.text.split()) for doc in known}
    n_repeated = sum(
        len(doc)
        if "".join(doc.text.split()) in seen
        else sum(size for text, size in texts(doc) if text in seen)
        for doc in docs
    )
    return n_repeated / max(1, count_tokens(docs))


def fold_tasks(folds: Sequence[Sequence[Doc]], data: Gold) -> list[Task]:
    """For each fold, the task of training on all the others."""
    return [
        Task(
            _join(rest for rest in folds if rest is not fold), data.labels, data.dev, held_out=fold
        )
        for fold in folds
    ]


def _join(folds: Iterable[Sequence[Doc]]) -> list[Doc]:
    return [doc for fold in folds for doc in fold]


def _smaller_parts(docs: list[Doc]) -> list[list[Doc]]:
    if len({doc.text.strip() for doc in docs}) < 3:
        return []
    ninths = deal_folds(docs, 9)
    sizes = sorted({max(1, round(share * len(ninths))) for share in _CURVE_SHARES})
    return [_join(ninths[:size]) for size in sizes]


def _point(tasks: Sequence[Task], comparisons: Sequence[Comparison]) -> Json:
    return {"words": round(fmean(task.n_words for task in tasks)), "f1": f1_of(comparisons)}
