"""From a `--teacher` string to a teacher, through spaCy's registry `lstm_crf_teachers`.

`KIND:NAME` calls the function registered as `KIND` with `NAME` and a `TeacherContext`. It returns
a `Teacher`, or a `Learner` that must be trained first. A string with no kind is `self`, a spaCy
pipeline or a Hugging Face model.
"""

from pathlib import Path

import catalogue
import spacy

from ..errors import InputError
from ..files import digest
from . import gliner, huggingface, llm
from .pipeline_teacher import PipelineTeacher
from .protocol import Learner, Teacher, TeacherContext
from .self_training import StudentLearner

SELF = "self"

# Other packages can add to it through the entry point group `spacy_lstm_crf_teachers`.
teachers = catalogue.create("spacy", "lstm_crf_teachers", entry_points=True)
spacy.util.registry.lstm_crf_teachers = teachers  # type: ignore[attr-defined]
teachers.register("huggingface", func=huggingface.build_teacher)
teachers.register("llm", func=llm.build_teacher)
teachers.register("gliner", func=gliner.build_teacher)


def split_spec(spec: str) -> tuple[str, str]:
    """The registered kind of a `--teacher` string, and the name to pass to its function."""
    kind, colon, name = spec.partition(":")
    if spec == SELF:
        return SELF, ""
    if (Path(spec) / "config.cfg").is_file() or spec in spacy.util.get_installed_models():
        return "spacy", spec
    if not colon or Path(spec).exists():
        return "huggingface", spec
    if kind not in (kinds := teachers.get_all()):
        raise InputError(f"There is no kind of teacher {kind!r}. The kinds: {', '.join(kinds)}.")
    return kind, name


def build_teacher(spec: str, context: TeacherContext) -> Teacher | Learner:
    """Resolve a `--teacher` string. Raises `InputError` if it names nothing that can teach."""
    kind, name = split_spec(spec)
    return teachers.get(kind)(name, context)


@teachers.register(SELF)
def build_self_teacher(name: str, context: TeacherContext) -> Learner:
    """Our own network, which is trained first and then teaches its successor."""
    return StudentLearner(context)


@teachers.register("spacy")
def build_pipeline_teacher(name: str, context: TeacherContext) -> Teacher:
    """The installed or saved spaCy pipeline `name`."""
    try:
        nlp = spacy.load(name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"The teacher {name!r} does not load. {error}") from error
    huggingface.speed_up(nlp)
    for _, pipe in nlp.pipeline:
        if hasattr(pipe, "threads"):  # a Hugging Face teacher that `train` saved
            pipe.threads = context.threads
    return PipelineTeacher(nlp, digest(Path(nlp.path)))
