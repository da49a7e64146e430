"""Which models a run trains, and on which gold data each is trained, calibrated and scored.

A plan depends on the sizes of the data alone. It names parts of the data: the user's "train",
"dev" and "test" sets, and by number the folds into which "train" is dealt.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from ...corpus.split import FEWEST_TEXTS

TRAIN, DEV, TEST = "train", "dev", "test"
Part = str | int

# Below this many words, a tenth of them is too little to score on.
CROSS_VALIDATE_BELOW = 50_000
N_FOLDS = 5
# For each point of a learning curve, two sets of folds to train on. Every fold is outside one.
_CURVE_FOLDS = (((0,), (1,)), ((0, 1), (2, 3)))
_CURVE_TENTHS = (1, 3)
# With a teacher, one fold in six is held out, but no more than about this many words.
_FOLDS_WITH_TEACHER, _MOST_HELD_OUT_WORDS = 6, 20_000
_ON_TEST_DATA = "on your test data"
_THEN_ON_ALL = "the pipeline was then trained on all the data"


class Sizes(NamedTuple):
    """The words of the gold training data, its different texts, and whether there is more."""

    n_words: int
    n_texts: int
    has_dev: bool = False
    has_test: bool = False


class Run(NamedTuple):
    """One model: the parts that it trains on, and any on which its best checkpoint is chosen."""

    train: tuple[Part, ...]
    dev: Part | None = None


class Trial(NamedTuple):
    """A model, and a part that it was not trained on."""

    run: Run
    part: Part


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to train, and where its score comes from.

    n_folds: How many folds the training data is dealt into, if any run or trial names one.
    final: The model to save.
    calibration, scored: The trials that give its temperature, and its score.
    method: Completes the sentence "The score is measured ...".
    curve: The trials for each point of the learning curve.
    """

    n_folds: int
    final: Run
    calibration: list[Trial]
    scored: list[Trial]
    method: str
    curve: list[list[Trial]] = field(default_factory=list)

    @property
    def calibrated(self) -> Run:
        """The first model that has data held out from it for calibration, or else the final one."""
        return self.calibration[0].run if self.calibration else self.final

    @property
    def runs(self) -> list[Run]:
        """Every model to train, the final one first."""
        trials = chain(self.calibration, self.scored, *self.curve)
        return list(dict.fromkeys([self.final, *(trial.run for trial in trials)]))


def make_plan(
    sizes: Sizes, *, has_text: bool = False, is_cheap: bool = True, curve: bool = True
) -> Plan:
    """Return the plan for gold data of these sizes.

    has_text: Whether a student is distilled from teacher-labelled text.
    is_cheap: Whether the model can be trained many times, for folds and a learning curve.
    curve: Whether the user wants a learning curve.
    """
    if has_text or not sizes.n_words:
        return _hold_out_dev(sizes)
    if is_cheap and sizes.n_words < CROSS_VALIDATE_BELOW:
        return _cross_validate(sizes, curve=curve)
    return _hold_out_tenths(sizes, curve=curve and is_cheap)


def _cross_validate(sizes: Sizes, *, curve: bool) -> Plan:
    """Folds do the work of a missing dev or test set, so that all the data can be trained on."""
    n_folds = _limit(N_FOLDS, sizes)
    final = Run((TRAIN,), DEV if sizes.has_dev else None)
    folds = [Trial(Run(_others(n_folds, [k]), final.dev), k) for k in range(n_folds)]
    on_dev = [Trial(final, DEV)] if sizes.has_dev else []
    if sizes.has_test:
        calibration, scored, method = on_dev or folds, [Trial(final, TEST)], _ON_TEST_DATA
        points = [[Trial(Run(first), TEST)] for first, _ in _CURVE_FOLDS]
    else:
        calibration, scored = folds + on_dev, folds
        method = f"by {n_folds}-fold cross-validation; {_THEN_ON_ALL}"
        points = [
            [Trial(Run(second if k in first else first), k) for k in range(n_folds)]
            for first, second in _CURVE_FOLDS
        ]
    return Plan(
        n_folds=n_folds,
        final=final,
        calibration=calibration,
        scored=scored,
        method=method,
        curve=[*points, scored] if curve and n_folds == N_FOLDS else [],
    )


def _hold_out_tenths(sizes: Sizes, *, curve: bool) -> Plan:
    """A tenth that is never trained on takes the place of a missing dev or test set."""
    n_folds = _limit(10, sizes)
    unused = iter(range(n_folds))
    test = TEST if sizes.has_test else next(unused)
    dev = DEV if sizes.has_dev else next(unused)
    rest = _others(n_folds, [test, dev])
    final = Run((TRAIN,) if len(rest) == n_folds else rest, dev)
    points = [*(Run(rest[:size]) for size in _CURVE_TENTHS), final]
    return Plan(
        n_folds=n_folds,
        final=final,
        calibration=[Trial(final, dev)],
        scored=[Trial(final, test)],
        method=_ON_TEST_DATA if sizes.has_test else "on a tenth of the data, kept out of training",
        curve=[[Trial(run, test)] for run in points] if curve and n_folds == 10 else [],
    )


def _hold_out_dev(sizes: Sizes) -> Plan:
    """One held-out part serves every purpose, as folds would each need a teacher of their own."""
    final = Run((TRAIN,), DEV if sizes.has_dev else None)
    n_folds, method = 0, "on your dev data, which also serves to calibrate"
    calibration = [Trial(final, DEV)] if sizes.has_dev else []
    if sizes.n_words and not sizes.has_dev:
        n_folds = _limit(max(_FOLDS_WITH_TEACHER, sizes.n_words // _MOST_HELD_OUT_WORDS), sizes)
        calibration = [Trial(Run(_others(n_folds, [0])), 0)]
        method = f"on held-out labels, which were also used to calibrate; {_THEN_ON_ALL}"
    return Plan(
        n_folds=n_folds,
        final=final,
        calibration=calibration,
        scored=[Trial(final, TEST)] if sizes.has_test else calibration,
        method=_ON_TEST_DATA if sizes.has_test else method,
    )


def _limit(n_folds: int, sizes: Sizes) -> int:
    """Each fold needs a text. Data with too few for any split is refused when it is dealt."""
    return max(FEWEST_TEXTS, min(n_folds, sizes.n_texts))


def _others(n_folds: int, left_out: Container[Part]) -> tuple[int, ...]:
    return tuple(k for k in range(n_folds) if k not in left_out)
