"""Getting a teacher ready, from labelled data or from a term list."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spacy.language import Language

from ..corpus import write_docs
from ..corpus.audit import count_labels
from ..errors import InputError
from ..files import digest
from ..models.term_list import Pattern, TermList
from ..teaching.from_terms import ListTeacher, matched_docs, names_like
from ..teaching.passages import Sample
from ..teaching.swapping import swap_names
from ..teaching.teachers import SELF, Teacher, load_teacher, needs_labels, tune_teacher
from .data import Labelled
from .lesson import Lesson
from .scoring import calibrate_on
from .terms import show_matches
from .trainer import Task, Trainer, count_tokens

_SHARE_OF_SWAPPED_TERMS = 0.3
_MOST_WORDS_FROM_LIST = 20_000  # for fine-tuning an encoder


def find_teacher(
    lesson: Lesson, data: Labelled, trainer: Trainer, folder: Path, n_words: int
) -> Teacher:
    """The lesson's teacher, loaded, or taught from `data` and kept in `folder`."""
    name, recipe = lesson.teacher_name, trainer.recipe
    if name == SELF:
        (alone,) = trainer.train("Training on the labels alone", [Task(data.train, data.labels)])
        calibrate_on(alone, [(alone, data.dev)], recipe)
        return _as_teacher(alone)
    if not needs_labels(name):
        return load_teacher(name, folder, lang=recipe.language, threads=trainer.cores)
    return tune_teacher(
        name,
        data.train,
        folder,
        lang=recipe.language,
        seed=recipe.seed,
        threads=trainer.cores,
        n_words_to_label=n_words,
        console=trainer.console,
    )


def list_teacher(
    lesson: Lesson,
    terms: Sequence[Pattern],
    sample: Sample,
    trainer: Trainer,
    nlp: Language,
    folder: Path,
) -> Teacher:
    """The list teaches our network or a Hugging Face encoder, which then adds what it lacks."""
    matched = matched_docs(sample.passages, terms, nlp)
    show_matches(TermList().extended(terms, nlp.vocab), matched, trainer.console)
    if not any(doc.ents for doc in matched):
        raise InputError("No term of the list occurs in the text, so it has nothing to teach.")
    names, generator = names_like(matched, terms, nlp), random.Random(0)
    docs = [swap_names(doc, names, _SHARE_OF_SWAPPED_TERMS, generator) for doc in matched]
    if lesson.teacher_name == SELF:
        write_docs(docs, shard := trainer.scratch / "matched.spacy")
        task = Task([], sorted(count_labels(docs)), (), [shard], count_tokens(docs))
        # Given the list as features, it would only copy them.
        unaided = replace(trainer, recipe=replace(trainer.recipe, terms=None))
        learner = _as_teacher(*unaided.train("Learning from the list's matches", [task]))
    else:
        docs = [doc for doc in docs if doc.ents]
        n_docs = math.ceil(len(docs) * _MOST_WORDS_FROM_LIST / count_tokens(docs))
        learner = find_teacher(lesson, Labelled(docs[:n_docs]), trainer, folder, sample.n_words)
    return ListTeacher(learner, matched, threads=trainer.cores)


def _as_teacher(nlp: Language) -> Teacher:
    return Teacher(nlp, digest(nlp.to_bytes(exclude=["vocab", "meta.json"])))
