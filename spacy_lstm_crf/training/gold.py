"""The user's gold data as `Doc`s, and what `check` finds in it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from ..annotation import all_spans
from ..corpus import Corpus, ReadOptions, read_corpus
from ..corpus.audit import count_labels, training_notes
from ..corpus.from_offsets import doc_from_text
from ..corpus.merging import merge_copies
from ..corpus.problems import describe_problems
from ..corpus.records import AnnotatedText, Annotation, Reading
from ..errors import InputError
from ..progress import Console
from ..sources.messages import count

Data = str | PathLike | Iterable[Doc] | Iterable[Example] | Iterable[tuple[str, Any]]


@dataclass(frozen=True)
class Gold:
    """The gold data in its three parts. A part that was not given is empty.

    n_problems: How many problems the readers reported.
    nested: Whether overlapping spans count, and not only `doc.ents`.
    """

    train: list[Doc] = field(default_factory=list)
    dev: list[Doc] = field(default_factory=list)
    test: list[Doc] = field(default_factory=list)
    n_problems: int = 0
    nested: bool = False

    @property
    def docs(self) -> list[Doc]:
        """The docs of all three parts."""
        return [*self.train, *self.dev, *self.test]

    @property
    def labels(self) -> list[str]:
        """The labels of the training data, sorted."""
        spans = (all_spans(doc) if self.nested else doc.ents for doc in self.train)
        return sorted({span.label_ for own in spans for span in own})


def is_path(data: object) -> TypeGuard[str | PathLike]:
    """Whether `data` names a file or folder, as opposed to being the data itself."""
    return isinstance(data, str | PathLike)


def read_gold(
    parts: Mapping[str, Data | None],
    nlp: Language,
    options: ReadOptions,
    console: Console,
    *,
    nested: bool,
    check: Callable[[Iterable[str]], None] | None = None,
) -> Gold:
    """Read `parts`, which are named train, dev and test, and say what will hurt the result.

    check: Called with the texts of each part, before the part is refused for having no entities.
    """
    docs, n_problems = {}, 0
    for name, data in parts.items():
        if data is None:
            continue
        corpus = read_and_describe(name, data, nlp, options, console)
        docs[name] = [doc for doc in corpus.docs if len(doc)]
        if check:
            check(doc.text for doc in docs[name])
        if not any(doc.ents for doc in docs[name]):
            raise InputError(
                f"The {name} data has no entities. `spacy lstm-crf check` shows how a file is read."
            )
        n_problems += len(corpus.problems)
    if "train" in docs:
        labels = count_labels(docs["train"]).most_common()
        console.say("Labels: " + ", ".join(f"{label} ({number:,})" for label, number in labels))
        for line in training_notes(docs, nlp, nested=nested):
            console.say(line)
    return Gold(**docs, n_problems=n_problems, nested=nested)


def read_and_describe(
    name: str, data: Data, nlp: Language, options: ReadOptions, console: Console
) -> Corpus:
    """Read the data called `name`, and say how it was read and what could not be kept."""
    corpus = read_data(data, nlp, options)
    console.say(corpus.detected or f"{name}: {count(len(corpus.docs), 'doc')}")
    for line in describe_problems(corpus.problems, limit=1):
        console.say(line)
    return corpus


def read_data(data: Data, nlp: Language, options: ReadOptions) -> Corpus:
    """Read a path, `Doc`s, `Example`s or `(text, spans)` pairs, and change none of them."""
    if isinstance(data, str | PathLike):
        return read_corpus(Path(data).expanduser(), nlp, options)
    items: list[Any] = [item.reference if isinstance(item, Example) else item for item in data]
    if not items:
        raise InputError("The data is empty.")
    reading = Reading(Path("the given data"), options)
    if all(isinstance(item, Doc) for item in items):
        docs = list(DocBin(docs=items).get_docs(nlp.vocab))
    else:
        texts = merge_copies([(reading, _annotated_text(*pair)) for pair in enumerate(items)])
        docs = [doc for _, text in texts if (doc := doc_from_text(text, nlp, reading))]
    if options.strict and reading.problems:
        raise InputError(f"`strict` does not allow this problem: {reading.problems[0]}")
    return Corpus(docs, "", reading.problems, [])


def _annotated_text(place: int, pair: Any) -> AnnotatedText:
    try:
        text, spans = pair
        spans = spans["entities"] if isinstance(spans, Mapping) else spans
        spans = [
            (span["start"], span["end"], span["label"]) if isinstance(span, Mapping) else span
            for span in spans
        ]
        annotations = [
            Annotation([(int(start), int(end))], label + "", place + 1)
            for start, end, label in spans
        ]
        # Adding "" raises TypeError for anything but a string.
        return AnnotatedText(text + "", annotations, place + 1, opened=True)
    except (TypeError, ValueError, KeyError):
        raise InputError(
            f"Item {place} of the data is {pair!r:.100}. Give a path, Docs, Examples, or pairs "
            'such as ("Ann left", [(0, 3, "PERSON")]).'
        ) from None
