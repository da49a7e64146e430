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
    """Our own network as a `FoldLearner`. Trained on gold data alone, it is the baseline."""

    n_folds = 3
    max_words = 300_000
    is_slow = False

    def __init__(self, context: TeacherContext) -> None:
        self._dev, self._trainer = context.dev, cast(Trainer, context.trainer)

    def fit_each(
        self, gold_sets: Sequence[Sequence[Doc]], pseudo_labelled: Sequence[Doc] = ()
    ) -> list[PipelineTeacher]:
        """Train a model on each of `gold_sets` and on `pseudo_labelled`, all in parallel."""
        trainer, title, shards = self._trainer, "Training the baseline", []
        if pseudo_labelled:
            title = "Learning from the other sources"
            shards = [Path(mkdtemp(dir=trainer.scratch), "0.spacy")]
            write_docs(pseudo_labelled, shards[0])
            # Given the term list as features, the model would only copy its matches.
            trainer = replace(trainer, recipe=replace(trainer.recipe, terms=None))
        docs = [*gold_sets[0], *pseudo_labelled]
        labels = sorted({span.label_ for doc in docs for span in all_spans(doc)})
        n_words = count_tokens(pseudo_labelled)
        tasks = [Task(gold, labels, self._dev, shards, n_words) for gold in gold_sets]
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
    ner = components.get("ner", {})
    needed = {"ner", "tok2vec"} if "Listener" in str(ner) else {"ner"}
    if ner.get("factory") != "ner" or not needed <= set(components):
        return None
    tagger = spacy.load(folder, vocab=nlp.vocab, exclude=["vocab", *set(components) - needed])
    return PipelineTeacher(tagger, digest(*(folder / name for name in sorted(needed))))
