"""Training several models at once, each in a process and on a thread of its own."""

import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import spacy
import srsly
from joblib.externals.loky import ProcessPoolExecutor
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.vocab import Vocab

from ..corpus import write_docs
from ..loading import explain_failure, import_code, lacks_code
from ..progress import Console
from .fitting import Fitting
from .recipe import Recipe

# Each process holds PyTorch and the vectors, which is about 1.5 GB with a large spaCy pipeline's.
_MOST_PROCESSES = 6
# With fewer steps in all, starting the processes takes longer than they save. That does not hold
# with this many word vectors, since each task takes seconds to load them.
_FEWEST_STEPS_FOR_PROCESSES, _MANY_VECTORS = 600, 100_000
# A worker whose command was killed has nothing left to do, and ends after this many seconds.
_IDLE_SECONDS = 10
# spaCy's default. Our own lines take its place, so only a logger that the user chose is run.
_DEFAULT_LOGGER = {"@loggers": "spacy.ConsoleLogger.v1", "progress_bar": False}

# A job's place, the step that it has reached, and a line to print if it was evaluated there.
_Progress = tuple[int, int, str | None]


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
    """Trains by one recipe. The pipelines that it gives all share `vocab`, with the vectors.

    code: A Python file that worker processes must run first.
    """

    recipe: Recipe
    vocab: Vocab
    scratch: Path
    cores: int
    gpu_id: int
    console: Console
    code: str | PathLike | None = None

    def train(self, title: str, tasks: Sequence[Task], *, log: bool = False) -> list[Language]:
        """Train a pipeline for each task, and return them in the same order.

        The step, loss and dev F1 are shown for one task: the first that has data to score on.

        title: Heads the progress bar.
        log: Whether that task also reports to the config's `training.logger`.
        """
        folder = Path(mkdtemp(dir=self.scratch))
        shown = next((place for place, task in enumerate(tasks) if task.dev or task.held_out), 0)
        jobs = [
            self._prepare(task, place, folder / str(place), log and place == shown)
            for place, task in enumerate(tasks)
        ]
        done, n_steps = [0] * len(jobs), sum(job.n_steps for job in jobs)
        longest_first = sorted(jobs, key=lambda job: job.n_steps, reverse=True)
        with self.console.progress(title) as update:
            for place, step, line in self._run(longest_first):
                done[place] = step
                update(sum(done) / n_steps)
                if line and place == shown:
                    self.console.say(line)
        return [self._load(job.folder / "model") for job in jobs]

    def _run(self, jobs: Sequence["_TrainingJob"]) -> Iterator[_Progress]:
        n_processes = min(self.cores, len(jobs), _MOST_PROCESSES)
        is_brief = sum(job.n_steps for job in jobs) < _FEWEST_STEPS_FOR_PROCESSES
        if self.gpu_id >= 0 or is_brief and self.vocab.vectors.n_keys < _MANY_VECTORS:
            n_processes = 1
        # The BiLSTM's small matrices are slower on several threads, but a transformer's are not.
        threads = self.cores // n_processes if self.recipe.has_transformer else 1
        if n_processes > 1:
            try:
                yield from _run_in_processes(jobs, n_processes, threads, self.code)
                return
            except ValueError as error:
                if not lacks_code(error):
                    raise
            self.console.say(
                "Note: training goes on in one process, as others lack the functions that this "
                "program registered. To use all cores, put them in a file and give it as `code`."
            )
        for job in jobs:
            yield from job.run(threads, self.gpu_id)

    def _prepare(self, task: Task, place: int, folder: Path, log: bool) -> "_TrainingJob":
        write_docs(task.docs, folder / "train" / "gold.spacy")
        for number, shard in enumerate(task.shards):
            shutil.copyfile(shard, folder / "train" / f"shard-{number:05}.spacy")
        write_docs(task.dev or task.held_out, folder / "dev.spacy")
        srsly.write_json(folder / "labels.json", list(task.labels))
        config = self.recipe.config(count_tokens(task.docs), task.n_shard_words)
        config["paths"].update(train=str(folder / "train"), dev=str(folder / "dev.spacy"))
        if not self.recipe.is_fine_tuning:
            labels = {"@readers": "spacy.read_labels.v1", "path": str(folder / "labels.json")}
            settings = config["initialize"]["components"].setdefault(self.recipe.recognizer, {})
            settings["labels"] = labels
        config.to_disk(folder / "config.cfg", interpolate=False)
        training = config.interpolate()["training"]
        steps_in_epoch = math.sqrt(task.n_words)  # This is rough, and only for the progress bar.
        steps = training["max_steps"] or math.ceil(training["max_epochs"] * steps_in_epoch)
        gold_steps = self.recipe.gold_steps(count_tokens(task.docs), steps) if task.shards else 0
        return _TrainingJob(
            place=place,
            folder=folder,
            n_steps=steps + gold_steps,
            gold_steps=gold_steps,
            has_dev=bool(task.dev or task.held_out),
            choose_on_dev=bool(task.dev),
            is_logged=log and training["logger"] != _DEFAULT_LOGGER,
        )

    def _load(self, folder: Path) -> Language:
        nlp = spacy.load(folder, vocab=self.vocab, exclude=["vocab"])
        _forget_paths(nlp.config, str(self.scratch))
        return nlp


def _forget_paths(section: dict[str, Any], scratch: str) -> None:
    """Take the temporary files in `scratch` out of a config, with any readers of them."""
    for key, value in list(section.items()):
        if isinstance(value, str) and value.startswith(scratch):
            section[key] = None
        elif isinstance(value, dict) and str(value.get("path")).startswith(scratch):
            del section[key]
        elif isinstance(value, dict):
            _forget_paths(value, scratch)


@dataclass(frozen=True, kw_only=True)
class _TrainingJob:
    """A task as files in `folder`, which another process can take up."""

    place: int
    folder: Path
    n_steps: int
    gold_steps: int
    has_dev: bool
    choose_on_dev: bool
    is_logged: bool

    def run(self, threads: int, gpu_id: int) -> Iterator[_Progress]:
        """Train the model and save it in the folder, yielding after each step."""
        from ..nn.threads import using_threads

        with using_threads(threads), ExitStack() as stack:
            try:
                nlp = init_nlp(spacy.util.load_config(self.folder / "config.cfg"), use_gpu=gpu_id)
            except (ValueError, TypeError) as error:
                raise explain_failure("The pipeline cannot be set up to train", error) from error
            training = nlp.config.interpolate()["training"]
            if self.is_logged:
                logger = spacy.registry.resolve({"logger": training["logger"]})["logger"]
                with nlp.select_pipes(disable=training["frozen_components"]):
                    log_step, finalize = logger(nlp, sys.stdout, sys.stderr)
                stack.callback(finalize)
            fitting = Fitting(nlp, self.folder / "model", self.has_dev, self.choose_on_dev)
            shards = sorted(self.folder.glob("train/shard-*.spacy"))
            infos = fitting.run(self.folder / "train" / "gold.spacy", shards, self.gold_steps)
            last_evaluated = 0
            for step, info in enumerate(infos, start=1):
                line = None
                if info:
                    info["step"] = step  # The last stretch, on gold data, counts from 0 again.
                    line, last_evaluated = self._describe(info, step - last_evaluated), step
                if self.is_logged:
                    log_step(info)
                yield self.place, step, line

    def _describe(self, info: dict[str, Any], n_new_steps: int) -> str:
        loss, scores = sum(info["losses"].values()) / n_new_steps, info["other_scores"]
        f1 = scores.get("ents_f", scores.get("spans_sc_f"))
        line = f"  step {info['step']:>6,} of {self.n_steps:,}   loss {loss:8.2f}"
        return line if f1 is None else f"{line}   dev F1 {100 * f1:5.1f}"


def _run_in_processes(
    jobs: Sequence[_TrainingJob], n_processes: int, threads: int, code: str | PathLike | None
) -> Iterator[_Progress]:
    """Yield the jobs' progress as it arrives. The first error ends them all."""
    receiver, sender = Pipe(duplex=False)
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
    pool = ProcessPoolExecutor(
        n_processes, timeout=_IDLE_SECONDS, initializer=import_code, initargs=(code,), env=limits
    )
    try:
        pending = {pool.submit(_work, job, threads, sender) for job in jobs}
        while pending or receiver.poll():
            if receiver.poll(0.1):
                yield receiver.recv()
            done, pending = wait(pending, timeout=0)
            for future in done:
                future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _work(job: _TrainingJob, threads: int, sender: Connection) -> None:
    """Sending fails if the command was killed, so no worker trains on for nobody."""
    for progress in job.run(threads, gpu_id=-1):
        sender.send(progress)
