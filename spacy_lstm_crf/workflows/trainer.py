"""Training several models at once, each in a process and on a thread of its own."""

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
from ..training.fitting import fit
from .recipe import Recipe

# Each holds PyTorch and the vectors, which is about 1.5 GB with a large spaCy pipeline's.
_MOST_PROCESSES = 6
# With fewer steps in all, starting the processes takes longer than they save.
_FEWEST_STEPS_FOR_PROCESSES = 600


@dataclass(frozen=True)
class Task:
    """One model to train: on `docs` and a teacher's `shards`, and best on `dev` if there is any.

    It gets all of `labels`, even if a small part of the data lacks some.
    """

    docs: Sequence[Doc]
    labels: Sequence[str]
    dev: Sequence[Doc] = ()
    shards: Sequence[Path] = ()
    n_shard_words: int = 0

    @property
    def n_words(self) -> int:
        return count_tokens(self.docs) + self.n_shard_words


def count_tokens(docs: Sequence[Doc]) -> int:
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
        """A pipeline for each task. `title` heads the progress bar."""
        folder = Path(mkdtemp(dir=self.scratch))
        jobs = [self._prepare(task, folder / str(place)) for place, task in enumerate(tasks)]
        steps = numpy.array([job.n_steps for job in jobs])
        costs = steps * numpy.sqrt([task.n_words for task in tasks])
        n_processes = min(self.cores, len(jobs), _MOST_PROCESSES)
        if self.gpu_id >= 0 or steps.sum() < _FEWEST_STEPS_FOR_PROCESSES:
            n_processes = 1
        # The BiLSTM's small products are slower on several threads, but a transformer's are not.
        threads = 1 if self.recipe.is_cheap else self.cores // n_processes
        finished = Event()

        with self.console.progress(title) as update, ThreadPoolExecutor(1) as watcher:

            def watch() -> None:
                while not finished.wait(0.5):
                    done = numpy.array([job.steps_done for job in jobs]).clip(max=steps)
                    update(costs @ (done / steps) / costs.sum())

            watcher.submit(watch)
            try:
                with joblib.parallel_config("loky", inner_max_num_threads=threads):
                    joblib.Parallel(n_processes, batch_size=1)(
                        joblib.delayed(jobs[place].run)(threads, self.gpu_id, os.getpid())
                        for place in numpy.argsort(-costs, kind="stable")
                    )
            finally:
                finished.set()
        return [self._load(job.folder / "model") for job in jobs]

    def _prepare(self, task: Task, folder: Path) -> "_Job":
        write_docs(task.docs, folder / "train" / "labelled.spacy")
        for place, shard in enumerate(task.shards):
            shutil.copyfile(shard, folder / "train" / f"{place:05}.spacy")
        write_docs(task.dev, folder / "dev.spacy")
        srsly.write_json(folder / "labels.json", list(task.labels))
        config = self.recipe.config(count_tokens(task.docs), task.n_shard_words)
        config["paths"].update(train=str(folder / "train"), dev=str(folder / "dev.spacy"))
        labels = {"@readers": "spacy.read_labels.v1", "path": str(folder / "labels.json")}
        if not self.recipe.base:
            name = config["nlp"]["pipeline"][-1]
            config["initialize"]["components"].setdefault(name, {})["labels"] = labels
        config.to_disk(folder / "config.cfg", interpolate=False)
        training = config["training"]
        in_epoch = math.sqrt(task.n_words)  # Roughly, and only for the progress bar.
        n_steps = training["max_steps"] or math.ceil(training["max_epochs"] * in_epoch)
        return _Job(folder, n_steps, choose_on_dev=bool(task.dev))

    def _load(self, folder: Path) -> Language:
        nlp = spacy.load(folder, vocab=self.vocab, exclude=["vocab"])
        nlp.config["paths"].update(train=None, dev=None)
        if not self.recipe.base:
            nlp.config["initialize"]["components"].pop(nlp.pipe_names[-1])
        return nlp


@dataclass(frozen=True)
class _Job:
    """A task as files, which another process can take up."""

    folder: Path
    n_steps: int
    choose_on_dev: bool

    @property
    def steps_done(self) -> int:
        tally = self.folder / "steps"
        return tally.stat().st_size if tally.exists() else 0

    def run(self, threads: int, gpu_id: int, parent: int) -> None:
        from ..nn.threads import using_threads

        with using_threads(threads), (self.folder / "steps").open("wb", buffering=0) as tally:
            nlp = init_nlp(spacy.util.load_config(self.folder / "config.cfg"), use_gpu=gpu_id)
            for _ in fit(nlp, self.folder / "model", choose_on_dev=self.choose_on_dev):
                tally.write(b".")
                if os.name == "posix" and parent not in (os.getpid(), os.getppid()):
                    os._exit(1)  # The command was killed, and nobody is left to want the result.
