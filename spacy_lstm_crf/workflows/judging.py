"""Ours alone, the teacher and the student, side by side on labels that none of them has seen."""

import time
from collections.abc import Sequence
from dataclasses import replace

from spacy.language import Language
from spacy.util import minibatch

from ..corpus.language import too_many_symbols
from ..evaluation.comparison import Comparison, predict_and_compare
from ..evaluation.scores import Entity
from ..teaching.labels import LabelMap
from ..teaching.teachers import Teacher
from .data import Labelled
from .scoring import Outcome, calibrate_on, compare_on, f1_of, keep_labels
from .trainer import Trainer

_SECONDS_FOR_SPEED = 1.0
_PASSAGES_AT_ONCE = 16


def judge(
    student: Language,
    alone: Language | None,
    teacher: Teacher,
    labels: LabelMap,
    data: Labelled,
    passages: Sequence[str],
    trainer: Trainer,
) -> Outcome:
    """Calibrate and choose on `data.dev`, and score on `data.test`, or on dev if there is none.

    `passages` are for timing. The student is kept unless `alone` has the higher F1.
    """
    ours = {"student": student} | ({"ours alone": alone} if alone else {})
    kept = "student"
    notices = []
    if data.dev:
        on_dev = {}
        for name, nlp in ours.items():
            calibrate_on(nlp, [(nlp, data.dev)], trainer.recipe)
            on_dev[name] = f1_of(compare_on([(nlp, data.dev)], data.labels))
        if (kept := max(on_dev, key=on_dev.__getitem__)) != "student":
            notices.append(
                f"The student was worse than ours alone on the held-out labels, with F1 "
                f"{100 * on_dev['student']:.1f} against {100 * on_dev[kept]:.1f}, so ours alone "
                "was kept."
            )
    else:
        notices.append("The probabilities are not calibrated, which takes labelled data or --dev.")
    docs = data.test or data.dev
    scored = {name: compare_on([(nlp, docs)], data.labels) for name, nlp in ours.items()}
    if teacher.nlp is not None:
        ours["teacher"] = teacher.nlp
        renamed = [_renamed(one, labels) for one in predict_and_compare(teacher.nlp, docs)]
        scored["teacher"] = keep_labels(renamed, data.labels)
    teacher.set_threads(1)
    speeds = {id(nlp): _words_per_second(nlp, passages) for nlp in set(ours.values())}
    rows = [
        {
            "name": name,
            "f1": f1_of(scored[name]),
            "words_per_second": speeds[id(ours[name])],
            "kept": name == kept,
        }
        for name in ("ours alone", "teacher", "student")
        if name in ours
    ]
    method = "on labels that were kept from the teacher and the student, but used to calibrate"
    method = "on your test data" if data.test else method
    return Outcome(
        ours[kept], scored[kept], method, data.train or None, models=rows, notices=notices
    )


def _renamed(comparison: Comparison, labels: LabelMap) -> Comparison:
    predicted = [
        Entity(entity.start, entity.end, name, entity.prob)
        for entity in comparison.predicted
        if (name := labels.rename(entity.label))
    ]
    return replace(comparison, predicted=predicted)


def _words_per_second(nlp: Language, passages: Sequence[str]) -> int:
    """On raw text, with the tokenizer, as the pipeline will be used."""
    n_words, start = 0, time.perf_counter()
    for batch in minibatch(passages, _PASSAGES_AT_ONCE):
        usable = [text for text in batch if not too_many_symbols(text, nlp)]
        n_words += sum(map(len, nlp.pipe(usable)))
        if time.perf_counter() - start > _SECONDS_FOR_SPEED:
            break
    return round(n_words / (time.perf_counter() - start))
