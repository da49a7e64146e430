"""From a `--teacher` string to a teacher, through spaCy's registry `lstm_crf_teachers`.

`KIND:NAME` calls the function registered as `KIND` with `NAME` and a `TeacherContext`. It returns
a `Teacher`, or a `Learner` that must be trained first. A string with no kind is `self`, a spaCy
pipeline or a Hugging Face model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import cast
from uuid import uuid4

import catalogue
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from ..files import digest
from ..loading import load_pipeline, locate_pipeline
from ..training.trainer import Trainer
from .gliner import GLiNERTeacher
from .huggingface import teacher as huggingface
from .llm.teacher import LLMTeacher
from .pipeline_teacher import PipelineTeacher
from .protocol import FoldLearner, LazyTeacher, Learner, Teacher, TeacherContext
from .self_training import StudentLearner
from .term_teacher import TermTeacher

SELF = "self"
TeacherSpec = str | Language

# Other packages can add to it through the entry point group `spacy_lstm_crf_teachers`.
teachers = catalogue.create("spacy", "lstm_crf_teachers", entry_points=True)
spacy.util.registry.lstm_crf_teachers = teachers  # type: ignore[attr-defined]
teachers.register(SELF, func=lambda name, context: StudentLearner(context))
teachers.register("huggingface", func=huggingface.build_teacher)
teachers.register("llm", func=LLMTeacher)
teachers.register("gliner", func=GLiNERTeacher)


@teachers.register("spacy")
def build_pipeline_teacher(name: str, context: TeacherContext) -> Teacher:
    """The installed or saved spaCy pipeline `name`."""
    nlp = load_pipeline(name)
    huggingface.speed_up(nlp, context.threads)
    return PipelineTeacher(nlp, digest(Path(nlp.path)))


def split_spec(spec: TeacherSpec) -> tuple[str, str]:
    """The registered kind of a teacher, and the name to pass to its function."""
    if isinstance(spec, Language):
        return "spacy", f"{spec.lang}_{spec.meta['name']}"
    if spec == SELF:
        return SELF, ""
    is_saved = Path(locate_pipeline(spec), "config.cfg").is_file()
    if is_saved or spec in spacy.util.get_installed_models():
        return "spacy", spec
    kind, colon, name = spec.partition(":")
    if not colon or Path(spec).exists():
        return "huggingface", spec
    if kind not in (kinds := teachers.get_all()):
        raise InputError(f"There is no kind of teacher {kind!r}. The kinds: {', '.join(kinds)}.")
    return kind, name


def build_teacher(spec: str, context: TeacherContext) -> Teacher | Learner | FoldLearner:
    """Resolve a `--teacher` string. Raises `InputError` if it names nothing that can teach."""
    kind, name = split_spec(spec)
    return teachers.get(kind)(name, context)


@dataclass
class Teachers:
    """All the teachers of one run, by name.

    taught, terms: Those of `--taught` and of the term lists.
    ready, learners: Those of `--teacher` that can answer at once, and those to be trained first.
    """

    taught: dict[str, Teacher] = field(default_factory=dict)
    terms: TermTeacher | None = None
    ready: dict[str, Teacher] = field(default_factory=dict)
    learners: dict[str, FoldLearner] = field(default_factory=dict)

    @property
    def can_start(self) -> bool:
        """Whether any of them can label text with no gold data."""
        return bool(self.taught or self.terms or self.ready)

    def add(self, spec: TeacherSpec, context: TeacherContext) -> None:
        """Build the teacher that a `--teacher` string names, or make one of a loaded pipeline."""
        if isinstance(spec, Language):
            # No files stand for it, and its components may hold anything. So its key is never
            # used again, and it answers afresh in each run.
            name = split_spec(spec)[1]
            if name in self.ready:
                name += f" {len(self.ready) + 1}"
            self.ready[name] = PipelineTeacher(spec, uuid4().hex)
            return
        built = build_teacher(spec, context)
        if isinstance(built, FoldLearner):
            self.learners[spec] = built
        elif isinstance(built, Learner):
            self.learners[spec] = _CopiedLearner(built, spec, context)
        else:
            self.ready[spec] = built


@dataclass
class _CopiedLearner:
    """A `Learner` as a `FoldLearner`. Each further fold gets a new one, built from `spec`."""

    learner: Learner
    spec: str
    context: TeacherContext

    n_folds = 2
    max_words = 20_000
    is_slow = True

    def fit_each(
        self, gold_sets: Sequence[Sequence[Doc]], pseudo_labelled: Sequence[Doc] = ()
    ) -> list[Teacher]:
        fitted = [self.learner.fit([*gold_sets[0], *pseudo_labelled])]
        for number, gold in enumerate(gold_sets[1:]):
            key = digest(fitted[0].key, "fold", number, sorted(doc.text for doc in gold))
            fit = partial(self._fit_copy, [*gold, *pseudo_labelled])
            fitted.append(LazyTeacher(key, fitted[0].labels, fit))
        return fitted

    def _fit_copy(self, docs: Sequence[Doc]) -> Teacher:
        folder = Path(mkdtemp(dir=cast(Trainer, self.context.trainer).scratch), "teacher")
        context = replace(self.context, folder=folder, gold=docs, n_words=0)
        return cast(Learner, build_teacher(self.spec, context)).fit(docs)
