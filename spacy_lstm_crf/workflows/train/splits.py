"""Carrying out a plan: the docs of its parts, and the models that are trained on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean

from spacy.language import Language
from spacy.tokens import Doc

from ...corpus.split import deal_folds
from ...evaluation.comparison import compare_on, f1_of
from ...evaluation.figures import Json
from ...training.calibration import HeldOut
from ...training.gold import Gold
from ...training.trainer import Task, Trainer
from .plan import Part, Plan, Run, Trial


@dataclass
class Trained:
    """A trained pipeline, and all that is needed to score and save it.

    calibration, scored: It, or pipelines like it, each with the docs of a trial of the plan.
    curve, models, sources, notices: The report's entries of the same names, under "training".
    shards: The folder of teacher-labelled text to keep.
    disagreements: The passages on which the sources differ, for `suggest`.
    """

    nlp: Language
    calibration: HeldOut
    scored: HeldOut
    curve: list[Json] = field(default_factory=list)
    models: list[Json] = field(default_factory=list)
    sources: list[Json] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    shards: Path | None = None
    disagreements: list[Json] = field(default_factory=list)


@dataclass
class Splits:
    """The gold data, dealt into the parts that `plan` names."""

    gold: Gold
    plan: Plan

    @cached_property
    def _folds(self) -> list[list[Doc]]:
        return deal_folds(self.gold.train, self.plan.n_folds)

    def docs(self, *parts: Part) -> list[Doc]:
        """The docs of these parts, joined."""
        sets = (self._folds[p] if isinstance(p, int) else getattr(self.gold, p) for p in parts)
        return [doc for docs in sets for doc in docs]

    def task(self, run: Run) -> Task:
        """What the trainer needs to train this model on gold data."""
        held_out = self.docs(*(part for own, part in self.plan.calibration if own == run))
        dev = [] if run.dev is None else self.docs(run.dev)
        return Task(self.docs(*run.train), self.gold.labels, dev, held_out=held_out)

    def pair(self, models: Mapping[Run, Language], trials: Sequence[Trial]) -> HeldOut:
        """Each trial's pipeline, with its docs."""
        return [(models[run], self.docs(part)) for run, part in trials]

    def gather(self, models: Mapping[Run, Language]) -> Trained:
        """The final one of the plan's `models`, with the evidence for its score."""
        calibration, scored = self.plan.calibration, self.plan.scored
        final = models[self.plan.final]
        return Trained(final, self.pair(models, calibration), self.pair(models, scored))

    @property
    def scores_on_sentences(self) -> bool:
        """Whether documents were cut up to fill the folds that are scored."""
        is_on_folds = any(isinstance(trial.part, int) for trial in self.plan.scored)
        return is_on_folds and sum(map(len, self._folds)) > len(self.gold.train)


def train_supervised(splits: Splits, trainer: Trainer) -> Trained:
    """Train every model of the plan on gold data alone, and measure the learning curve."""
    plan = splits.plan
    tasks = {run: splits.task(run) for run in plan.runs}
    pipelines = trainer.train("Training", list(tasks.values()), log=True)
    models = dict(zip(tasks, pipelines, strict=True))
    trained = splits.gather(models)
    for trials in plan.curve:
        n_words = fmean(tasks[run].n_words for run in {trial.run for trial in trials})
        f1 = f1_of(compare_on(splits.pair(models, trials), splits.gold.labels))
        trained.curve.append({"words": round(n_words), "f1": f1})
    return trained
