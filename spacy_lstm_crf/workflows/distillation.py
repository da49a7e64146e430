"""Stages 2 to 4 of `train` when there is raw text: build teachers, annotate, fit the student."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp

from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import leave_open
from ..corpus import ReadOptions
from ..corpus.repeats import Repeats
from ..errors import InputError
from ..evaluation.outcome import Outcome
from ..evaluation.validation import with_dev_set
from ..progress import Console
from ..teaching.annotating import Annotator
from ..teaching.combiner import Combiner, Source
from ..teaching.labels import LabelPlan
from ..teaching.passages import Sample, cut_passages, each_text, take_words
from ..teaching.pipeline_teacher import doc_of
from ..teaching.protocol import LabelGuide, Learner, Teacher, TeacherContext, TokenizedText
from ..teaching.pseudo_labels import Shards, ShortSentences
from ..teaching.recorded import RecordedTeacher
from ..teaching.registry import build_teacher
from ..teaching.store import Store
from ..teaching.term_teacher import TermTeacher
from ..terms.gathering import show_matches
from ..training.gold import Gold, is_path, read_data
from ..training.trainer import Task, Trainer
from .comparing import evaluate_distillation, rank_disagreements
from .inputs import Inputs, TeacherOptions
from .outputs import STORE, Distilled, teacher_folder

_MOST_WORDS_FOR_AGREEMENT = 10_000
_MOST_WORDS_FOR_TERM_STATISTICS = 300_000


def distil(
    inputs: Inputs, options: TeacherOptions, trainer: Trainer, output: Path
) -> tuple[Outcome, Distilled]:
    """Train a student on what the teachers find in the raw text.

    inputs, options: What stage 1 read, and the user's choices for distillation.
    output: The folder for the store of answers, and for teachers that are worth keeping.

    Returns the pipeline with the evidence for its score, and the files to save beside it.
    """
    nlp, console = inputs.nlp, trainer.console
    split = with_dev_set(inputs.gold)
    context = _context(inputs, split, options, trainer, output)
    recorded = dict(_read_recorded(options, nlp, console))
    with (
        closing(_sample(options, recorded, inputs.gold, console)) as sample,
        closing(Store(output / STORE)) as store,
    ):
        context = replace(context, n_words=sample.n_words)
        teachers = recorded | _build_teachers(inputs, options, sample, context)
        # With no gold data to score on, every tenth passage shows how well the student agrees.
        tenth = () if split.dev or split.test else islice(sample, 0, None, 10)
        unseen = list(take_words(tenth, _MOST_WORDS_FOR_AGREEMENT))
        plan = LabelPlan(frozenset([*inputs.gold.labels, *inputs.label_specs]), options.labels)
        annotator = Annotator(split, sample, unseen, plan, context, trainer, store, nlp)
        sources = annotator.run(teachers)
        plan.check({label for source in sources for label in source.labels})

        combiner = Combiner(sources, split.train, sample, nlp)
        notices = list(_label_notices(sources, combiner, inputs))
        for notice in notices:
            console.say(notice)
        passages = _Passages(sample, set(unseen))
        students, shards = _fit_students(inputs, split, combiner, annotator, passages)
        outcome = evaluate_distillation(
            students, inputs.gold, split, combiner, unseen, sample, trainer
        )
        outcome.notices += notices
        return outcome, Distilled(shards.folder, rank_disagreements(outcome.nlp, sources, sample))


def _context(
    inputs: Inputs, split: Gold, options: TeacherOptions, trainer: Trainer, output: Path
) -> TeacherContext:
    guides = {label: LabelGuide() for label in inputs.gold.labels} | {
        label: LabelGuide(spec.description, spec.examples)
        for label, spec in inputs.label_specs.items()
        if spec.description or spec.examples or not spec.rules
    }
    return TeacherContext(
        lang=trainer.recipe.language,
        folder=output / teacher_folder(0),
        labels=guides,
        gold=split.train,
        dev=inputs.gold.dev,
        seed=trainer.recipe.seed,
        threads=trainer.cores,
        gpu_id=trainer.gpu_id,
        llm_url=options.llm_url,
        llm_texts=options.llm_texts,
        console=trainer.console,
        trainer=trainer,
    )


def _read_recorded(
    options: TeacherOptions, nlp: Language, console: Console
) -> Iterator[tuple[str, RecordedTeacher]]:
    for number, data in enumerate(options.taught, start=1):
        corpus = read_data(data, nlp, ReadOptions())
        if corpus.detected:
            console.say(corpus.detected)
        yield str(data) if is_path(data) else f"taught data {number}", RecordedTeacher(corpus.docs)


def _sample(
    options: TeacherOptions, recorded: Mapping[str, RecordedTeacher], gold: Gold, console: Console
) -> Sample:
    """Passages that repeat gold data are left out: held-out texts must not reach the student, and
    the user's own labels should win over a teacher's."""
    known = (TokenizedText.of(doc) for teacher in recorded.values() for doc in teacher.docs)
    raw = cut_passages(each_text(options.text or (), text_field=options.text_field))
    repeats = Repeats(doc.text for doc in [*gold.train, *gold.dev, *gold.test])
    sample = Sample(chain(known, raw), options.max_words, repeats)
    console.say(
        f"Text: {sample.n_words:,} of {sample.n_words_read:,} words. Duplicates are left out, and "
        f"so are passages that repeat gold data ({sample.n_left_out:,})."
    )
    if len(list(islice(sample, 2))) < (1 if gold.train or gold.dev or gold.test else 2):
        sample.close()
        raise InputError("Too little text is left to distil from. Give more, unlike the gold data.")
    return sample


def _build_teachers(
    inputs: Inputs, options: TeacherOptions, sample: Sample, context: TeacherContext
) -> dict[str, Teacher | Learner]:
    teachers: dict[str, Teacher | Learner] = {}
    if inputs.terms is not None:
        texts = take_words(sample, _MOST_WORDS_FOR_TERM_STATISTICS)
        docs = [doc for text in texts if (doc := doc_of(text, inputs.nlp))]
        if not inputs.gold.train:
            show_matches(inputs.terms, docs, context.console)
        teachers["terms"] = TermTeacher(inputs.patterns, inputs.terms, docs, inputs.nlp)
    for spec, name in zip(options.teachers, options.folders, strict=True):
        teachers[spec] = build_teacher(
            spec, replace(context, folder=context.folder.with_name(name))
        )
    if not (inputs.gold.train or options.taught) and all(
        isinstance(teacher, Learner) for teacher in teachers.values()
    ):
        raise InputError(
            f"The teacher {options.teachers[0]!r} must first learn from labelled data. Give DATA "
            "or --terms, or a --teacher that finds entities already, such as a pipeline or an LLM."
        )
    return teachers


def _label_notices(sources: Sequence[Source], combiner: Combiner, inputs: Inputs) -> Iterator[str]:
    """Say which of the sources' labels the student will not learn, and which no source gives."""
    gold, specs = inputs.gold, inputs.label_specs
    for source in (source for source in sources if not source.is_auxiliary):
        if dropped := sorted(source.labels - set(source.renamed) - set(gold.labels)):
            use = "serve only as evidence" if source in combiner.stackable else "are dropped"
            yield (
                f"These labels of {source.name} {use}, since you did not ask for them: "
                f"{', '.join(dropped)}. To learn them, name them in --teacher-labels or --labels."
            )
        if gold.train and source not in combiner.stackable and not source.is_trained_here:
            yield (
                f"{source.name} has too few answers for your gold texts to learn how far to trust "
                "it, so it is taken as it is. Have it label the gold texts too, unless it was "
                "trained on them."
            )
    ruled = {label for label, spec in specs.items() if spec.rules}
    if lacking := sorted(set(specs) - ruled - combiner.labels - set(gold.labels)):
        yield f"No source gives {', '.join(lacking)}, so the pipeline will not find any."


@dataclass(frozen=True)
class _Passages:
    """The student's text: `sample` but for `unseen`. It can be read more than once."""

    sample: Sample
    unseen: set[str]

    def __iter__(self) -> Iterator[str]:
        return (text for text in self.sample if text not in self.unseen)


def _fit_students(
    inputs: Inputs, split: Gold, combiner: Combiner, annotator: Annotator, passages: _Passages
) -> tuple[dict[str, Language], Shards]:
    """Train the student that is scored, and the baseline that it must beat.

    If a dev set was split off, a final student also learns from it, both directly and through the
    combiner. Returns the pipelines by those names, and the last student's teacher-labelled text.
    """
    data, trainer = inputs.gold, annotator.trainer

    def label_text(combiner: Combiner, held_out: Sequence[Doc]) -> Shards:
        docs = combiner.documents(passages, ShortSentences(held_out))
        shards = Shards(docs, Path(mkdtemp(dir=trainer.scratch), "shards"))
        if not shards.labels:
            raise InputError(_why_no_entities(annotator.sources, passages))
        return shards

    def student_task(gold: Sequence[Doc], shards: Shards, held_out: Sequence[Doc]) -> Task:
        if shards.labels - set(data.labels):
            gold = [leave_open(doc.copy(), data.labels) for doc in gold]
        labels = sorted({*data.labels, *shards.labels})
        return Task(gold, labels, data.dev, shards.paths, shards.n_words, held_out)

    shards = label_text(combiner, [*split.dev, *split.test])
    tasks = {"student": student_task(split.train, shards, split.dev)}
    if split is not data:
        if combiner.stackable:
            final = Combiner(annotator.sources, [*split.train, *split.dev], passages, inputs.nlp)
            shards = label_text(final, data.test)
        tasks["final"] = student_task(data.train, shards, ())
    if split.train and annotator.baseline is None:
        tasks["baseline"] = Task(split.train, data.labels, data.dev)
    models = dict(
        zip(tasks, trainer.train("Training the student", list(tasks.values())), strict=True)
    )
    return models | ({"baseline": annotator.baseline} if annotator.baseline else {}), shards


def _why_no_entities(sources: Sequence[Source], passages: _Passages) -> str:
    named = [source for source in sources if not source.is_auxiliary]
    answers = (source.answer(text) or () for text in passages for source in named)
    found = {span.label for spans in answers for span in spans if not span.is_candidate} - {""}
    if not found:
        return "The teacher found no entities in the text, so there is nothing to learn from it."
    if not any(found & source.kept_labels for source in named):
        return (
            f"The teacher's labels in the text ({', '.join(sorted(found))}) include none of yours. "
            "Say which to keep, and their names, as in --teacher-labels PER=PERSON,ORG."
        )
    return (
        "The teacher found entities in the text, but is too unsure of all of them, or the sources "
        "disagree on all. Give more labelled data, or a stronger teacher."
    )
