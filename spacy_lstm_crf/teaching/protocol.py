"""What a teacher is: anything that finds labelled spans in raw text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from spacy.tokens import Doc

from ..annotation import without_annotation
from ..progress import Console

if TYPE_CHECKING:
    from ..training.trainer import Trainer


class ScoredSpan(NamedTuple):
    """A span of a text, in character offsets with an exclusive end.

    A span with the label `UNKNOWN_LABEL` marks characters on which the teacher has no opinion. A
    candidate is a span that the teacher considered and did not choose, so it may overlap others.
    """

    start: int
    end: int
    label: str
    prob: float = 1.0
    is_candidate: bool = False


UNKNOWN_LABEL = ""
# A teacher's spans for one text. None means that the text has no usable answer, as when an LLM
# refused it. Such a text stays unlabelled, whereas an empty list says that it has no entities.
Answer = list[ScoredSpan] | None


class TokenizedText(str):
    """A text that comes with tokens and sentence starts, as one from an annotated corpus does.

    Teachers may treat it as any string. One that works on tokens does better with those of `doc`.
    """

    doc: Doc

    @classmethod
    def of(cls, doc: Doc) -> "TokenizedText":
        """The text of `doc`, with a copy of its tokens that has no entities."""
        text = cls(doc.text)
        text.doc = without_annotation(doc)
        return text


class Teacher(Protocol):
    """A source of labels.

    key: A string that changes whenever the answers may change. The store files them under it.
    labels: The labels that it can give. It is empty if only the answers can tell.
    is_complete: Whether text outside its spans has no entities, as for a tagger. If not, as for a
        term list, the teacher has no opinion there.
    """

    key: str
    labels: frozenset[str]
    is_complete: bool

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield one answer for each text, in their order."""
        ...


@runtime_checkable
class RemoteTeacher(Teacher, Protocol):
    """A teacher whose answers cost money, as an LLM's do.

    max_texts: Its budget: the most texts, raw and gold together, that it may be asked about.
    former_keys: Optionally, keys under which older stores hold answers that it may reuse.
    """

    max_texts: int

    def annotate_as_completed(self, texts: Sequence[str]) -> Iterator[tuple[int, Answer]]:
        """Yield (index of the text, answer) as each arrives, so that it is stored at once.

        A text that failed for a passing reason, such as a timeout, is not yielded, and so the next
        run asks for it again.
        """
        ...


def budget_of(teacher: Teacher) -> int | None:
    """The budget of a `RemoteTeacher`, or None for a teacher that may be asked about every text."""
    return teacher.max_texts if isinstance(teacher, RemoteTeacher) else None


class LazyTeacher:
    """A tagger that is built only when it is first asked, so that a rerun costs nothing."""

    is_complete = True

    def __init__(self, key: str, labels: Iterable[str], build: Callable[[], Teacher]) -> None:
        self.key, self.labels, self._build = key, frozenset(labels), cache(build)

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield the answers of the teacher that `build` returns."""
        return self._build().annotate(texts)


@runtime_checkable
class Learner(Protocol):
    """A model that becomes a teacher once it has been trained, such as a pretrained encoder."""

    def fit(self, docs: Sequence[Doc]) -> Teacher:
        """Train on `docs`, whose unknown tokens are masked from the loss, and return a teacher."""
        ...


@runtime_checkable
class FoldLearner(Protocol):
    """A learner that can be trained on several folds. The registry makes one of any `Learner`.

    n_folds: How many copies of it are worth training, to answer for gold data they have not seen.
    max_words: The most pseudo-labelled words that it learns from.
    is_slow: Whether those words are so few that they are best spent on passages with entities.
    """

    n_folds: int
    max_words: int
    is_slow: bool

    def fit_each(
        self, gold_sets: Sequence[Sequence[Doc]], pseudo_labelled: Sequence[Doc] = ()
    ) -> Sequence[Teacher]:
        """Return a teacher for each of `gold_sets`, trained on that and on `pseudo_labelled`."""
        ...


@dataclass(frozen=True)
class LabelGuide:
    """What a label means, for a teacher that can read a description."""

    description: str = ""
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class TeacherContext:
    """What `train` knows when it builds a teacher.

    lang: spaCy's code for the language.
    labels: The labels to find: those of `labels.yml` and of the gold data.
    gold: The gold documents that a teacher may learn from. No held-out one is among them.
    dev: The user's `--dev` data, on which a learner may choose its best checkpoint.
    trainer: Trains the student's network, for a teacher that uses it.
    folder: Where this teacher may save a model, to be reused by the next run.
    n_words: About how many words of raw text it will label, for estimates of the time.
    rule_labels: The gold data's labels that are left to rules, and so are not among `labels`.
    llm_url, llm_texts: The flags `--llm-url` and `--llm-texts`, if they were given.
    """

    lang: str
    folder: Path
    labels: Mapping[str, LabelGuide] = field(default_factory=dict)
    gold: Sequence[Doc] = ()
    seed: int = 0
    threads: int = 1
    gpu_id: int = -1
    n_words: int = 0
    llm_url: str | None = None
    llm_texts: int | None = None
    console: Console = Console(quiet=True)
    dev: Sequence[Doc] = ()
    trainer: "Trainer | None" = None
    rule_labels: frozenset[str] = frozenset()
