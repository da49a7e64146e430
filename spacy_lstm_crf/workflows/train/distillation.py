"""`train` with raw text: build the teachers, have them annotate it, and fit the student."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp

from spacy.language import Language

from ...annotation import leave_open
from ...corpus.repeats import Repeats
from ...corpus.split import group_texts
from ...errors import InputError
from ...progress import Console
from ...teaching.annotating import Annotator
from ...teaching.combiner import Combiner, Source
from ...teaching.labels import LabelPlan
from ...teaching.passages import Sample, cut_passages, each_text, take_words
from ...teaching.pipeline_teacher import doc_of
from ...teaching.protocol import LabelGuide, TeacherContext, TokenizedText
from ...teaching.pseudo_labels import Shards, ShortSentences
from ...teaching.recorded import RecordedTeacher
from ...teaching.registry import Teachers
from ...teaching.store import Store
from ...teaching.term_teacher import TermTeacher
from ...terms.gathering import show_matches
from ...training.gold import Gold, is_path, read_data, say_problems
from ...training.trainer import Task, Trainer
from .comparing import choose_model, rank_disagreements
from .options import TrainOptions
from .outputs import STORE, teacher_folders
from .plan import Run
from .reading import Inputs, check_language
from .splits import Splits, Trained

_MOST_WORDS_FOR_AGREEMENT, _MOST_WORDS_TO_GROUP = 10_000, 1_000_000
_MOST_WORDS_FOR_TERM_STATISTICS = 300_000
_WORDS_FOR_SCRIPT = 10_000


def distil(
    options: TrainOptions, inputs: Inputs, splits: Splits, trainer: Trainer, folder: Path
) -> Trained:
    """Train a student on what the teachers find in the raw text.

    folder: The output folder, for the store of answers and for teachers that are worth keeping.
    """
    nlp, console, plan = inputs.nlp, trainer.console, splits.plan
    # Teachers learn what the scored student learns, so that no held-out label can reach it.
    gold, scored_run = inputs.gold, plan.calibrated
    if plan.calibration:
        held_out = splits.docs(plan.calibration[0].part)
        gold = replace(gold, train=splits.docs(*scored_run.train), dev=held_out)
    taught = dict(_read_taught(options, nlp, console))
    with (
        closing(_sample(options, inputs, taught, console)) as sample,
        closing(Store(folder / STORE)) as store,
    ):
        context = _context(options, inputs, gold, trainer, folder, sample.n_words)
        teachers = _build_teachers(options, inputs, taught, sample, context)
        unseen = [] if plan.scored else _hold_out_passages(sample)
        wanted = frozenset([*inputs.gold.labels, *options.label_specs])
        labels = LabelPlan(wanted, options.label_choice)
        annotator = Annotator(gold, sample, unseen, labels, context, trainer, store, nlp)
        sources = annotator.run(teachers)
        labels.check({label for source in sources for label in source.labels})

        combiner = Combiner(sources, gold.train, sample, nlp)
        notices = list(_label_notices(options, inputs.gold, combiner))
        for notice in notices:
            console.say(notice)
        passages = _Passages(sample, set(unseen))
        students, baseline, shards = _fit_students(splits, annotator, combiner, passages)
        if plan.scored:
            trained = choose_model(splits, students, baseline, combiner, sample, trainer)
        else:
            student, answers = students[plan.final], list(combiner.documents(unseen, mask=False))
            trained = Trained(student, [], [(student, answers)], is_agreement=True)
        trained.notices += notices
        trained.shards = None if options.text is None else shards.folder
        trained.disagreements = rank_disagreements(trained.nlp, sources, sample)
        return trained


def _read_taught(
    options: TrainOptions, nlp: Language, console: Console
) -> Iterator[tuple[str, RecordedTeacher]]:
    for number, data in enumerate(options.taught_sets, start=1):
        name = str(data) if is_path(data) else f"taught data {number}"
        corpus = read_data(data, nlp, options.reading)
        say_problems(name, corpus, console)
        yield name, RecordedTeacher(corpus.docs)


def _sample(
    options: TrainOptions, inputs: Inputs, taught: Mapping[str, RecordedTeacher], console: Console
) -> Sample:
    """Sample the raw text, but for the passages that repeat gold data.

    Held-out texts must not reach the student, and the user's labels should win over a teacher's.
    """
    known = (TokenizedText.of(doc) for teacher in taught.values() for doc in teacher.docs)
    encoding = options.reading.encoding
    raw = each_text(options.text or (), text_field=options.text_field, encoding=encoding)
    gold = [doc.text for doc in [*inputs.gold.train, *inputs.gold.dev, *inputs.gold.test]]
    sample = Sample(chain(known, cut_passages(raw)), options.max_words, Repeats(gold))
    console.say(
        f"Text: {sample.n_words:,} of {sample.n_words_read:,} words. Duplicates are left out, and "
        f"so are passages that repeat gold data ({sample.n_left_out:,})."
    )
    if len(list(islice(sample, 2))) < (1 if gold else 2):
        raise InputError("Too little text is left to distil from. Give more, unlike the gold data.")
    check_language(options, inputs.recipe, take_words(sample, _WORDS_FOR_SCRIPT))
    return sample


def _hold_out_passages(sample: Sample) -> list[str]:
    """With no gold data to score on, a tenth of the passages show how well the student agrees."""
    passages = list(take_words(sample, _MOST_WORDS_TO_GROUP))
    tenth = (passages[place] for group in group_texts(passages, 10)[::10] for place in group)
    return list(take_words(tenth, _MOST_WORDS_FOR_AGREEMENT))


def _context(
    options: TrainOptions, inputs: Inputs, gold: Gold, trainer: Trainer, folder: Path, n_words: int
) -> TeacherContext:
    guides = {label: LabelGuide() for label in inputs.gold.labels}
    for label, spec in options.label_specs.items():
        if spec.description or spec.examples or not spec.rules:
            guides[label] = LabelGuide(spec.description, spec.examples)
        else:
            guides.pop(label, None)  # A teacher is not asked for what the rules alone find.
    return TeacherContext(
        lang=trainer.recipe.language,
        folder=folder,
        labels=guides,
        rule_labels=frozenset(inputs.gold.labels) - set(guides),
        gold=gold.train,
        dev=inputs.gold.dev,
        seed=options.seed or 0,
        threads=trainer.cores,
        gpu_id=trainer.gpu_id,
        n_words=n_words,
        llm_url=options.llm_url,
        llm_texts=options.llm_texts,
        console=trainer.console,
        trainer=trainer,
    )


def _build_teachers(
    options: TrainOptions,
    inputs: Inputs,
    taught: Mapping[str, RecordedTeacher],
    sample: Sample,
    context: TeacherContext,
) -> Teachers:
    """Each teacher gets a folder of its own, inside the context's."""
    teachers = Teachers(taught=dict(taught))
    if inputs.terms is not None:
        texts = take_words(sample, _MOST_WORDS_FOR_TERM_STATISTICS)
        docs = [doc for text in texts if (doc := doc_of(text, inputs.nlp))]
        if not inputs.gold.train:
            show_matches(inputs.terms, docs, context.console)
        teachers.terms = TermTeacher(inputs.patterns, inputs.terms, docs, inputs.nlp)
    for spec, name in zip(options.teachers, teacher_folders(options), strict=True):
        teachers.add(spec, replace(context, folder=context.folder / name))
    if not inputs.gold.train and not teachers.can_start:
        raise InputError(
            f"The teacher {options.teachers[0]!r} must first learn from labelled data. Give DATA "
            "or --terms, or a --teacher that finds entities already, such as a pipeline or an LLM."
        )
    return teachers


def _label_notices(options: TrainOptions, gold: Gold, combiner: Combiner) -> Iterator[str]:
    """Say which of the sources' labels the student will not learn, and which no source gives."""
    for source in (source for source in combiner.sources if not source.is_auxiliary):
        if dropped := sorted(source.labels - set(source.renamed) - set(gold.labels)):
            use = "serve only as evidence" if source in combiner.stackable else "are dropped"
            yield (
                f"These labels of {source.name} {use}, since you did not ask for them: "
                f"{', '.join(dropped)}. To learn them, name them in --teacher-labels or --labels."
            )
        if gold.train and source not in combiner.stackable and not source.is_trained_here:
            yield (
                f"{source.name} is taken as it is. To learn how far to trust it, have it label the "
                "gold texts too, unless it was trained on them."
            )
    without_rules = {label for label, spec in options.label_specs.items() if not spec.rules}
    if lacking := sorted(without_rules - combiner.labels - set(gold.labels)):
        yield f"No source gives {', '.join(lacking)}, so the pipeline will not find any."


@dataclass(frozen=True)
class _Passages:
    """The student's text: `sample` but for `unseen`. It can be read more than once."""

    sample: Sample
    unseen: set[str]

    def __iter__(self) -> Iterator[str]:
        return (text for text in self.sample if text not in self.unseen)


def _fit_students(
    splits: Splits, annotator: Annotator, combiner: Combiner, passages: _Passages
) -> tuple[dict[Run, Language], Language | None, Shards]:
    """Train a student for each run of the plan, and the baseline that the scored one must beat.

    If a fold was held out, the final student learns from it too, both directly and through a
    combiner of its own. Also returns that student's teacher-labelled text.
    """
    plan, gold, trainer = splits.plan, annotator.gold, annotator.trainer

    def label_text(combiner: Combiner, without: ShortSentences) -> Shards:
        folder = Path(mkdtemp(dir=trainer.scratch), "shards")
        shards = Shards(combiner.documents(passages, without), folder)
        if not shards.labels:
            raise InputError(_why_no_entities(combiner.sources, passages))
        return shards

    shards = label_text(combiner, ShortSentences([*gold.dev, *gold.test]))
    scored_run = plan.calibrated
    tasks = {scored_run: _with_shards(splits.task(scored_run), shards)}
    if plan.final != scored_run:
        if combiner.stackable:
            final = Combiner(combiner.sources, [*gold.train, *gold.dev], passages, annotator.nlp)
            shards = label_text(final, ShortSentences(gold.test))
        tasks[plan.final] = _with_shards(splits.task(plan.final), shards)
    # The annotator has trained the baseline already if it served as a source.
    extra = [splits.task(scored_run)] if gold.train and not annotator.baseline else []
    models = trainer.train("Training the student", [*tasks.values(), *extra], log=True)
    baseline = models.pop() if extra else annotator.baseline
    return dict(zip(tasks, models, strict=True)), baseline, shards


def _with_shards(task: Task, shards: Shards) -> Task:
    """Add the teacher-labelled text. The gold data says nothing of the labels that only it has."""
    docs = task.docs
    if shards.labels - set(task.labels):
        docs = [leave_open(doc.copy(), task.labels) for doc in docs]
    labels = sorted({*task.labels, *shards.labels})
    return replace(
        task, docs=docs, labels=labels, shards=shards.paths, n_shard_words=shards.n_words
    )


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
        "disagree on all. Give more labelled data, or another teacher."
    )
