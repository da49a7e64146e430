"""Training a student on what a teacher finds in raw text."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import leave_open
from ..corpus import ReadOptions
from ..corpus.repeats import Repeats
from ..corpus.split import deal_folds
from ..errors import InputError
from ..models.term_list import Pattern
from ..teaching.labels import LabelMap, map_labels
from ..teaching.passages import count_words, cut_passages, sample_passages
from ..teaching.shards import label_passages, read_shards, teach
from ..teaching.teachers import SELF, Recorded, Teacher, needs_labels
from .alone import split_notices
from .data import Labelled, read_data
from .judging import judge
from .lesson import Lesson
from .scoring import Outcome, calibrate_on, compare_on
from .teachers import find_teacher, list_teacher
from .terms import matching_notice
from .trainer import Task, Trainer, count_tokens

# One part in six of the labels is kept from the teacher, but about this many words at most.
_PARTS, _MOST_HELD_OUT_WORDS = 6, 20_000
_MOST_WORDS_FOR_AGREEMENT = 10_000
# The tokens of an entity less likely than this are left unknown, for the student to work out.
_SURE = 0.8
# The labelled data is repeated until it is this share of the teacher's text, or this many times.
_SHARE_OF_GOLD, _MOST_GOLD_COPIES = 0.1, 10


def train_taught(
    data: Labelled,
    lesson: Lesson,
    terms: Sequence[Pattern],
    trainer: Trainer,
    nlp: Language,
    output: Path,
) -> Outcome:
    """Teach a student, and score it. `nlp` tokenizes. The teacher and its shards go in `output`."""
    console = trainer.console
    split = _hold_out(data)
    recorded = None
    if lesson.taught is not None:
        recorded = Recorded(read_data(lesson.taught, nlp, ReadOptions()).docs)
    # What repeats the training data is left out too, so that the user's own labels win.
    repeats = Repeats(doc.text for doc in [*data.train, *data.dev, *data.test])
    texts = recorded.passages if recorded else cut_passages(lesson.texts())
    sample = sample_passages(texts, lesson.max_words, repeats)
    console.say(
        f"Text: {sample.n_words:,} of {sample.n_words_read:,} words. Duplicates are left out, and "
        f"so are passages that repeat labelled data ({sample.n_left_out:,})."
    )
    unseen = [] if split.dev or split.test else _first_tenth(sample.passages)
    passages = sample.passages[len(unseen) :]
    if not passages:
        raise InputError("Too little text is left to teach with. Give more, unlike the labelled.")

    is_self = bool(data.train) and not recorded and lesson.teacher_name == SELF
    is_from_list = not (data.train or recorded) and needs_labels(lesson.teacher_name)
    teacher: Teacher
    if is_from_list:
        teacher = list_teacher(lesson, terms, sample, trainer, nlp, output / "teacher")
    else:
        teacher = recorded or find_teacher(
            lesson, split, trainer, output / "teacher", sample.n_words
        )
    labels = _choose_labels(lesson, teacher.find_labels(passages), data.labels, trainer)
    folder = trainer.scratch / "taught" if recorded else output / "taught"
    shards = label_passages(
        teacher, passages, folder, nlp=nlp, labels=labels, sure=_SURE, console=console
    )
    tasks = [_student_task(split.train, data, shards, nlp)]
    if split.train and not is_self:
        tasks.append(Task(split.train, data.labels, data.dev))
    student, *others = trainer.train("Training the student", tasks)

    if unseen:
        answers = teach(teacher, unseen, nlp=nlp, labels=labels, sure=0.0)
        comparisons = compare_on([(student, answers)], tasks[0].labels)
        source = "what the list and its teacher find" if is_from_list else "the teacher"
        method = f"against {source}, on text that the student did not see"
        return Outcome(student, comparisons, method, is_agreement=True)
    alone = teacher.nlp if is_self else next(iter(others), None)
    outcome = judge(student, alone, teacher, labels, split, passages, trainer)
    if outcome.nlp is alone and split is not data:
        outcome = _trained_on_all(outcome, data, split.dev, trainer)
    if is_from_list:
        outcome.notices.append(matching_notice(terms, split.test or split.dev))
    if data.train and not data.dev and not data.test:
        outcome.notices += split_notices(data.train, split.dev)
    return outcome


def _trained_on_all(
    outcome: Outcome, data: Labelled, held_out: Sequence[Doc], trainer: Trainer
) -> Outcome:
    """Ours alone with the held-out labels too, so that trying a teacher never costs accuracy."""
    (nlp,) = trainer.train("Training on all the labels", [Task(data.train, data.labels)])
    calibrate_on(nlp, [(outcome.nlp, held_out)], trainer.recipe)
    notices = [*outcome.notices, "It was then trained again, with the held-out labels too."]
    outcome = replace(outcome, nlp=nlp, notices=notices)
    if not data.test:
        return outcome
    comparisons = compare_on([(nlp, data.test)], data.labels)
    return replace(outcome, comparisons=comparisons, trained_on=data.train)


def _hold_out(data: Labelled) -> Labelled:
    """The data with a dev set, which is all that a teacher costs: it is not cross-validated."""
    if data.dev or not data.train:
        return data
    n_parts = max(_PARTS, count_tokens(data.train) // _MOST_HELD_OUT_WORDS)
    dev, *rest = deal_folds(data.train, n_parts)
    return replace(data, train=[doc for part in rest for doc in part], dev=dev)


def _first_tenth(passages: Sequence[str]) -> list[str]:
    tenth, n_words = [], 0
    for passage in passages[: max(1, len(passages) // 10)]:
        tenth.append(passage)
        if (n_words := n_words + count_words(passage)) >= _MOST_WORDS_FOR_AGREEMENT:
            break
    return tenth


def _choose_labels(
    lesson: Lesson, of_teacher: Collection[str], of_user: Collection[str], trainer: Trainer
) -> LabelMap:
    labels = map_labels(lesson.teacher_labels, of_teacher, of_user)
    if dropped := sorted(label for label in of_teacher if not labels.rename(label)):
        trainer.console.say(
            f"Dropped from the teacher: {', '.join(dropped)}. See --teacher-labels."
        )
    if labels.lacking:
        trainer.console.say(
            f"The teacher lacks {', '.join(labels.lacking)}, which only your labels will teach."
        )
    return labels


def _student_task(gold: list[Doc], data: Labelled, shards: list[Path], nlp: Language) -> Task:
    found: set[str] = set()
    n_words = 0
    for doc in read_shards(shards, nlp):
        found |= {ent.label_ for ent in doc.ents}
        n_words += len(doc)
    if not found:
        raise InputError("The teacher found no entities in the text, so it has nothing to teach.")
    if found - set(data.labels):
        gold = [leave_open(doc.copy(), data.labels) for doc in gold]
    copies = round(_SHARE_OF_GOLD * n_words / max(1, count_tokens(gold)))
    gold = gold * min(max(copies, 1), _MOST_GOLD_COPIES)
    return Task(gold, sorted({*data.labels, *found}), data.dev, shards, n_words)
