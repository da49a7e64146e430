"""`train` with raw text: build the teachers, have them annotate it, and fit the student."""

from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp

from spacy.language import Language
from spacy.tokens import Doc

from ...annotation import leave_open
from ...corpus.repeats import Repeats
from ...corpus.split import group_texts
from ...errors import InputError
from ...teaching.annotating import Annotator
from ...teaching.combiner import Combiner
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
from ...training.gold import Gold, is_path, read_and_describe
from ...training.trainer import Task
from .comparing import choose_model, rank_disagreements
from .outputs import STORE, teacher_folders
from .plan import Run
from .reading import Inputs, check_language
from .splits import Splits, Trained

_MOST_WORDS_FOR_AGREEMENT, _MOST_WORDS_TO_GROUP = 10_000, 1_000_000
_MOST_WORDS_FOR_TERM_STATISTICS = 300_000
_WORDS_FOR_SCRIPT = 10_000


def distil(inputs: Inputs, splits: Splits) -> Trained:
    """Train a student on what the teachers find in the raw text."""
    options, nlp, trainer, plan = inputs.options, inputs.nlp, inputs.trainer, splits.plan
    # Teachers learn what the scored student learns, so that no held-out label can reach it.
    gold = inputs.gold
    if plan.calibration:
        ((run, held_out),) = plan.calibration
        gold = replace(gold, train=splits.docs(*run.train), dev=splits.docs(held_out))
    taught = {}
    for number, data in enumerate(options.taught_sets, start=1):
        name = str(data) if is_path(data) else f"taught data {number}"
        corpus = read_and_describe(name, data, nlp, options.reading, trainer.console)
        taught[name] = RecordedTeacher(corpus.docs)
    with closing(_sample(inputs, taught)) as sample, closing(Store(inputs.folder / STORE)) as store:
        context = _context(inputs, gold, sample.n_words)
        teachers = _build_teachers(inputs, taught, sample, context)
        unseen = [] if plan.scored else _hold_out_passages(sample)
        wanted = frozenset([*inputs.gold.labels, *options.label_specs])
        labels = LabelPlan(wanted, options.label_choice)
        annotator = Annotator(gold, sample, unseen, labels, context, trainer, store, nlp)
        sources = annotator.run(teachers)
        labels.check({label for source in sources for label in source.labels})

        combiner = Combiner(sources, gold.train, sample, nlp)
        students, baseline, shards = _fit_students(splits, annotator, combiner)
        if plan.scored:
            trained = choose_model(splits, students, baseline, combiner, sample, trainer)
        else:
            student, answers = students[plan.final], list(combiner.documents(unseen, mask=False))
            trained = Trained(student, [], [(student, answers)])
        named = [source for source in sources if not source.is_auxiliary]
        dropped = {label for each in named for label in each.labels if label not in each.renamed}
        if names := ", ".join(sorted(dropped - wanted)):
            trained.notices.append(f"To learn the teacher's {names} too, give --teacher-labels.")
        trained.shards = None if options.text is None else shards.folder
        trained.disagreements = rank_disagreements(trained.nlp, named, sample)
        return trained


def _sample(inputs: Inputs, taught: dict[str, RecordedTeacher]) -> Sample:
    """Sample the raw text, but for the passages that repeat gold data.

    Held-out texts must not reach the student, and the user's labels should win over a teacher's.
    """
    options, gold = inputs.options, [doc.text for doc in inputs.gold.docs]
    known = (TokenizedText.of(doc) for teacher in taught.values() for doc in teacher.docs)
    encoding = options.reading.encoding
    raw = each_text(options.text or (), text_field=options.text_field, encoding=encoding)
    sample = Sample(chain(known, cut_passages(raw)), options.max_words, Repeats(gold))
    inputs.trainer.console.say(
        f"Text: {sample.n_words:,} of {sample.n_words_read:,} words. Duplicates are left out, and "
        f"so are passages that repeat gold data ({sample.n_left_out:,})."
    )
    if len(list(islice(sample, 2))) < (1 if gold else 2):
        raise InputError("Too little text is left to distil from. Give more, unlike the gold data.")
    check_language(options, inputs.nlp, take_words(sample, _WORDS_FOR_SCRIPT))
    return sample


def _hold_out_passages(sample: Sample) -> list[str]:
    """With no gold data to score on, a tenth of the passages show how well the student agrees."""
    passages = list(take_words(sample, _MOST_WORDS_TO_GROUP))
    tenth = (passages[place] for group in group_texts(passages, 10)[::10] for place in group)
    return list(take_words(tenth, _MOST_WORDS_FOR_AGREEMENT))


def _context(inputs: Inputs, gold: Gold, n_words: int) -> TeacherContext:
    options, trainer = inputs.options, inputs.trainer
    guides = {label: LabelGuide() for label in inputs.gold.labels}
    for label, spec in options.label_specs.items():
        if spec.description or spec.examples or not spec.rules:
            guides[label] = LabelGuide(spec.description, spec.examples)
        else:
            guides.pop(label, None)  # A teacher is not asked for what the rules alone find.
    return TeacherContext(
        lang=trainer.recipe.language,
        folder=inputs.folder,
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
    inputs: Inputs, taught: dict[str, RecordedTeacher], sample: Sample, context: TeacherContext
) -> Teachers:
    """Each teacher gets a folder of its own, inside the context's."""
    options, teachers = inputs.options, Teachers(taught=dict(taught))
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


def _fit_students(
    splits: Splits, annotator: Annotator, combiner: Combiner
) -> tuple[dict[Run, Language], Language | None, Shards]:
    """Train a student for each run of the plan, and the baseline that the scored one must beat.

    If a fold was held out, the final student learns from it too, both directly and through a
    combiner of its own. Also returns that student's teacher-labelled text.
    """
    plan, gold, trainer = splits.plan, annotator.gold, annotator.trainer
    unseen = set(annotator.unseen)

    def label_text(combiner: Combiner, held_out: list[Doc]) -> Shards:
        texts = (text for text in annotator.passages if text not in unseen)
        docs = combiner.documents(texts, ShortSentences(held_out))
        shards = Shards(docs, Path(mkdtemp(dir=trainer.scratch), "shards"))
        if not shards.labels:
            known = sorted({label for source in combiner.sources for label in source.labels})
            raise InputError(
                "The teacher found no entities of your labels in the text, or none that is sure "
                f"enough to learn from. Its labels are {known}, which --teacher-labels can rename."
            )
        return shards

    shards = label_text(combiner, [*gold.dev, *gold.test])
    scored_run = plan.calibrated
    tasks = {scored_run: _with_shards(splits.task(scored_run), shards)}
    if plan.final != scored_run:
        if combiner.stackable:
            docs = [*gold.train, *gold.dev]
            final = Combiner(combiner.sources, docs, annotator.passages, annotator.nlp)
            shards = label_text(final, gold.test)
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
