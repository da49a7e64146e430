"""Teachers that need no download: our own network, and the `ner` that came with the vectors."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import cast

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import all_spans
from ..corpus import write_docs
from ..files import digest
from ..training.trainer import Task, Trainer, count_tokens
from ..vectors.folders import pipeline_folder
from .pipeline_teacher import PipelineTeacher
from .protocol import TeacherContext


class StudentLearner:
    """The student's own network as a `Learner`. Trained on gold data alone, it is the baseline."""

    def __init__(self, context: TeacherContext) -> None:
        self._context, self._trainer = context, cast(Trainer, context.trainer)

    def fit(self, docs: Sequence[Doc]) -> PipelineTeacher:
        """Train on `docs`, and return the model as a teacher."""
        return self.fit_each([docs])[0]

    def fit_each(self, datasets: Sequence[Sequence[Doc]]) -> list[PipelineTeacher]:
        """Train a model on each of the datasets, in parallel, and return them as teachers."""
        trainer, gold = self._trainer, set(map(id, self._context.gold))
        labels = sorted({span.label_ for doc in datasets[0] for span in all_spans(doc)})
        tasks = []
        for docs in datasets:
            task = Task([doc for doc in docs if id(doc) in gold], labels, self._context.dev)
            if pseudo_labelled := [doc for doc in docs if id(doc) not in gold]:
                write_docs(pseudo_labelled, shard := Path(mkdtemp(dir=trainer.scratch), "0.spacy"))
                task = replace(task, shards=[shard], n_shard_words=count_tokens(pseudo_labelled))
                # Given the term list as features, the model would only copy its matches.
                trainer = replace(trainer, recipe=replace(trainer.recipe, terms=None))
            tasks.append(task)
        title = "Learning from the other sources" if tasks[0].shards else "Training the baseline"
        return [
            PipelineTeacher(nlp, digest(nlp.to_bytes(exclude=["vocab", "meta.json"])))
            for nlp in trainer.train(title, tasks)
        ]


def bundled_ner(vectors: str | None, nlp: Language) -> PipelineTeacher | None:
    """The `ner` of the pipeline that was given as `--vectors`, if it has one.

    vectors: That pipeline's name or folder.
    nlp: A pipeline that has loaded those vectors, whose vocabulary is shared to save memory.
    """
    if vectors is None:
        return None
    folder = pipeline_folder(vectors)
    components = spacy.util.load_config(folder / "config.cfg")["components"]
    if components.get("ner", {}).get("factory") != "ner":
        return None
    needed = {"ner", "tok2vec"} if "Listener" in str(components["ner"]) else {"ner"}
    if not needed <= set(components):
        return None
    tagger = spacy.load(folder, vocab=nlp.vocab, exclude=["vocab", *set(components) - needed])
    return PipelineTeacher(tagger, digest(*(folder / name for name in sorted(needed))))
