"""Carrying out a plan: the docs of its parts, and the models that are trained on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from spacy.language import Language
from spacy.tokens import Doc

from ...corpus.split import count_texts, deal_folds
from ...evaluation.comparison import compare_on, f1_of
from ...evaluation.figures import Json
from ...training.calibration import HeldOut
from ...training.gold import Gold
from ...training.trainer import Task, Trainer, count_tokens
from .plan import DEV, TEST, TRAIN, Part, Plan, Run, Sizes, Trial


@dataclass
class Trained:
    """A trained pipeline, and all that is needed to score and save it.

    calibration, scored: It, or pipelines like it, each with the docs of a trial of the plan.
    trained_on: The gold data of the scored pipeline, if there is only one.
    is_agreement: Whether the scored docs have a teacher's labels, and not gold ones.
    curve, models, sources, notices: The report's entries of the same names, under "training".
    shards: The folder of teacher-labelled text to keep.
    disagreements: The passages on which the sources differ, for `suggest`.
    """

    nlp: Language
    calibration: HeldOut
    scored: HeldOut
    trained_on: Sequence[Doc] | None = None
    is_agreement: bool = False
    curve: list[Json] = field(default_factory=list)
    models: list[Json] = field(default_factory=list)
    sources: list[Json] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    shards: Path | None = None
    disagreements: list[Json] = field(default_factory=list)


def measure(gold: Gold) -> Sizes:
    """What a plan needs to know of the gold data."""
    return Sizes(count_tokens(gold.train), count_texts(gold.train), bool(gold.dev), bool(gold.test))


class Splits:
    """The gold data, dealt into the parts that `plan` names."""

    def __init__(self, gold: Gold, plan: Plan) -> None:
        self.gold, self.plan = gold, plan
        self._folds = deal_folds(gold.train, plan.n_folds) if plan.n_folds else []
        self._parts: dict[Part | None, list[Doc]] = dict(enumerate(self._folds))
        self._parts |= {TRAIN: gold.train, DEV: gold.dev, TEST: gold.test, None: []}

    def docs(self, *parts: Part | None) -> list[Doc]:
        """The docs of these parts, joined."""
        return [doc for part in parts for doc in self._parts[part]]

    def task(self, run: Run) -> Task:
        """What the trainer needs to train this model on gold data."""
        held_out = self.docs(*(part for own, part in self.plan.calibration if own == run))
        return Task(self.docs(*run.train), self.gold.labels, self.docs(run.dev), held_out=held_out)

    def pair(self, models: Mapping[Run, Language], trials: Sequence[Trial]) -> HeldOut:
        """Each trial's pipeline, with its docs."""
        return [(models[run], self.docs(part)) for run, part in trials]

    def gather(self, models: Mapping[Run, Language]) -> Trained:
        """The final one of the plan's `models`, with the evidence for its score."""
        plan = self.plan
        trained = Trained(
            models[plan.final], self.pair(models, plan.calibration), self.pair(models, plan.scored)
        )
        if len(plan.scored) == 1:
            trained.trained_on = self.docs(*plan.scored[0].run.train) or None
        was_cut = sum(map(len, self._folds)) > len(self.gold.train)
        if was_cut and not self.gold.test:
            trained.notices.append(
                "Sentences were held out, as there are too few documents. Sentences of one "
                "document share names, so the score is too high: label more documents."
            )
        return trained


def train_supervised(splits: Splits, trainer: Trainer) -> Trained:
    """Train every model of the plan on gold data alone, and measure the learning curve."""
    plan = splits.plan
    tasks = {run: splits.task(run) for run in plan.runs}
    n_scored = len(plan.scored)
    title = f"Training, with {n_scored} folds for the score" if n_scored > 1 else "Training"
    models = dict(zip(tasks, trainer.train(title, list(tasks.values()), log=True), strict=True))
    trained = splits.gather(models)
    for trials in plan.curve:
        n_words = fmean(tasks[run].n_words for run in {trial.run for trial in trials})
        f1 = f1_of(compare_on(splits.pair(models, trials), splits.gold.labels))
        trained.curve.append({"words": round(n_words), "f1": f1})
    return trained
