"""Training several models at once, each in a process and on a thread of its own."""

import json
import math
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from threading import Event

import joblib
import numpy
import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.vocab import Vocab

from ..corpus import write_docs
from ..progress import Console
from .fitting import Fitting
from .recipe import Recipe

# Each process holds PyTorch and the vectors, which is about 1.5 GB with a large spaCy pipeline's.
_MOST_PROCESSES = 6
# With fewer steps in all, starting the processes takes longer than they save. That does not hold
# with this many word vectors, since each task takes seconds to load them.
_FEWEST_STEPS_FOR_PROCESSES, _MANY_VECTORS = 600, 100_000


@dataclass(frozen=True)
class Task:
    """One model to train.

    docs: The gold data.
    labels: All the labels that the model gets, even if its part of the data lacks some.
    dev: Gold data on which the best checkpoint is chosen. Without it, the last one is kept.
    shards, n_shard_words: `.spacy` files of teacher-labelled text, and the words in them.
    held_out: Gold data whose score is shown while training, if there is no `dev`. It has no
        effect on the model.
    """

    docs: Sequence[Doc]
    labels: Sequence[str]
    dev: Sequence[Doc] = ()
    shards: Sequence[Path] = ()
    n_shard_words: int = 0
    held_out: Sequence[Doc] = ()

    @property
    def n_words(self) -> int:
        return count_tokens(self.docs) + self.n_shard_words


def count_tokens(docs: Sequence[Doc]) -> int:
    """The number of tokens in all the docs."""
    return sum(map(len, docs))


@dataclass(frozen=True)
class Trainer:
    """Trains by one recipe. The pipelines that it gives all share `vocab`, with the vectors."""

    recipe: Recipe
    vocab: Vocab
    scratch: Path
    cores: int
    gpu_id: int
    console: Console

    def train(self, title: str, tasks: Sequence[Task]) -> list[Language]:
        """Train a pipeline for each task, and return them in the same order.

        `title` heads the progress bar. The step, loss and dev F1 are shown for one task: the
        first that has data to score on.
        """
        folder = Path(mkdtemp(dir=self.scratch))
        jobs = [self._prepare(task, folder / str(place)) for place, task in enumerate(tasks)]
        steps = numpy.array([job.n_steps for job in jobs])
        costs = steps * numpy.sqrt([task.n_words for task in tasks])
        n_processes = min(self.cores, len(jobs), _MOST_PROCESSES)
        is_brief = steps.sum() < _FEWEST_STEPS_FOR_PROCESSES
        if self.gpu_id >= 0 or is_brief and self.vocab.vectors.n_keys < _MANY_VECTORS:
            n_processes = 1
        # The BiLSTM's small matrices are slower on several threads, but a transformer's are not.
        threads = 1 if self.recipe.is_cheap else self.cores // n_processes
        shown = next((job for job in jobs if job.has_dev), jobs[0])
        finished = Event()

        with self.console.progress(title) as update, ThreadPoolExecutor(1) as watcher:

            def watch() -> None:
                n_shown, is_last = 0, False
                while not is_last:
                    is_last = finished.wait(0.5)
                    done = numpy.array([job.steps_done for job in jobs]).clip(max=steps)
                    update(costs @ (done / steps) / costs.sum())
                    for line in shown.describe_progress()[n_shown:]:
                        self.console.say(line)
                        n_shown += 1

            watcher.submit(watch)
            try:
                with joblib.parallel_config("loky", inner_max_num_threads=threads):
                    joblib.Parallel(n_processes, batch_size=1)(
                        joblib.delayed(jobs[place].run)(
                            threads, self.gpu_id, os.getpid(), Path.cwd()
                        )
                        for place in numpy.argsort(-costs, kind="stable")
                    )
            finally:
                finished.set()
        return [self._load(job.folder / "model") for job in jobs]

    def _prepare(self, task: Task, folder: Path) -> "_Job":
        write_docs(task.docs, folder / "train" / "gold.spacy")
        for place, shard in enumerate(task.shards):
            shutil.copyfile(shard, folder / "train" / f"shard-{place:05}.spacy")
        write_docs(task.dev or task.held_out, folder / "dev.spacy")
        srsly.write_json(folder / "labels.json", list(task.labels))
        config = self.recipe.config(count_tokens(task.docs), task.n_shard_words)
        config["paths"].update(train=str(folder / "train"), dev=str(folder / "dev.spacy"))
        labels = {"@readers": "spacy.read_labels.v1", "path": str(folder / "labels.json")}
        if not self.recipe.base:
            name = config["nlp"]["pipeline"][-1]
            config["initialize"]["components"].setdefault(name, {})["labels"] = labels
        config.to_disk(folder / "config.cfg", interpolate=False)
        training = config["training"]
        steps_in_epoch = math.sqrt(task.n_words)  # This is rough, and only for the progress bar.
        steps = training["max_steps"] or math.ceil(training["max_epochs"] * steps_in_epoch)
        gold_steps = self.recipe.gold_steps(count_tokens(task.docs), steps) if task.shards else 0
        has_dev = bool(task.dev or task.held_out)
        return _Job(folder, steps + gold_steps, gold_steps, has_dev, choose_on_dev=bool(task.dev))

    def _load(self, folder: Path) -> Language:
        nlp = spacy.load(folder, vocab=self.vocab, exclude=["vocab"])
        nlp.config["paths"].update(train=None, dev=None)
        if not self.recipe.base:
            nlp.config["initialize"]["components"].pop(nlp.pipe_names[-1])
        return nlp


@dataclass(frozen=True)
class _Job:
    """A task as files, which another process can take up. It reports back through files too."""

    folder: Path
    n_steps: int
    gold_steps: int
    has_dev: bool
    choose_on_dev: bool

    @property
    def steps_done(self) -> int:
        tally = self.folder / "steps"
        return tally.stat().st_size if tally.exists() else 0

    def describe_progress(self) -> list[str]:
        """A line for each evaluation so far."""
        log = self.folder / "evaluations.jsonl"
        rows = log.read_text("ascii").split("\n")[:-1] if log.exists() else []
        return [
            f"  step {step:>6,} of {self.n_steps:,}   loss {loss:8.2f}"
            + ("" if f1 is None else f"   dev F1 {100 * f1:5.1f}")
            for step, loss, f1 in map(json.loads, rows)
        ]

    def run(self, threads: int, gpu_id: int, parent: int, directory: Path) -> None:
        from ..nn.threads import using_threads

        # The config may have relative paths, and a reused worker is still where an earlier run was.
        os.chdir(directory)
        folder = self.folder
        with (
            using_threads(threads),
            (folder / "steps").open("wb", buffering=0) as tally,
            (folder / "evaluations.jsonl").open("w", buffering=1) as log,
        ):
            nlp = init_nlp(spacy.util.load_config(folder / "config.cfg"), use_gpu=gpu_id)
            fitting = Fitting(nlp, folder / "model", self.has_dev, self.choose_on_dev)
            shards = sorted(folder.glob("train/shard-*.spacy"))
            evaluations = fitting.run(folder / "train" / "gold.spacy", shards, self.gold_steps)
            for step, evaluation in enumerate(evaluations, start=1):
                tally.write(b".")
                if evaluation:
                    log.write(json.dumps([step, *evaluation]) + "\n")
                if os.name == "posix" and parent not in (os.getpid(), os.getppid()):
                    os._exit(1)  # The command was killed, so nobody is waiting for the result.
