"""Stage 1 of `train`: checking the user's options, and reading the gold data, labels and terms."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..corpus import ReadOptions
from ..errors import InputError
from ..models.term_list import Pattern, TermList
from ..pipeline import Rule
from ..progress import Console
from ..teaching.passages import Texts
from ..teaching.registry import SELF, split_spec
from ..terms.gathering import Terms, gather_terms, show_matches
from ..training.gold import Data, Gold, is_path, read_gold
from .label_file import LabelSpec
from .outputs import teacher_folder

PathOrName = str | os.PathLike
# docs/results.md has the curve that this was read from.
MAX_WORDS = 300_000


@dataclass(frozen=True)
class TeacherOptions:
    """`train`'s arguments for distillation. `labels` is its `teacher_labels`."""

    text: Texts | None
    text_field: str | None
    teachers: list[str]
    taught: list[Data]
    labels: dict[str, str] | None
    max_words: int
    llm_url: str | None
    llm_texts: int | None

    @property
    def has_text(self) -> bool:
        """Whether there is any text to distil from."""
        return self.text is not None or bool(self.taught)

    @property
    def kinds(self) -> list[str]:
        """The registered kind of each teacher."""
        return [split_spec(spec)[0] for spec in self.teachers]

    @property
    def folders(self) -> list[str]:
        """The name of each teacher's folder. Hugging Face teachers, which use one, come first."""
        kinds = self.kinds
        order = sorted(range(len(kinds)), key=lambda place: kinds[place] != "huggingface")
        return [teacher_folder(order.index(place)) for place in range(len(kinds))]

    def check(self) -> None:
        """Raise `InputError` for options that do not go together."""
        for flag, value in ("--max-words", self.max_words), ("--llm-texts", self.llm_texts):
            if value is not None and value < 1:
                raise InputError(f"{flag} must be at least 1, not {value}.")
        if not self.has_text and (self.teachers or self.labels or self.text_field):
            raise InputError("A teacher needs raw text to label. Give it with --text.")
        if (self.llm_url or self.llm_texts) and "llm" not in self.kinds:
            raise InputError("--llm-url and --llm-texts are for an LLM. Give --teacher llm:MODEL.")


def as_names(values: PathOrName | Sequence[PathOrName] | None) -> list[str]:
    """One name or path, or several, as a list of distinct strings with `~` expanded."""
    values = [values] if isinstance(values, PathOrName) else values or []
    return list(dict.fromkeys(os.path.expanduser(os.fspath(value)) for value in values if value))


def teacher_specs(teacher: PathOrName | Sequence[PathOrName] | None, text: object) -> list[str]:
    """The `--teacher` strings. Raw `text` with no teacher is labelled by `self`."""
    return as_names(teacher) or ([] if text is None else [SELF])


def as_datasets(taught: Data | Sequence[PathOrName] | None) -> list[Data]:
    """`train`'s `taught` as a list. It may be one set of data in any form, or a list of paths."""
    if taught is None:
        return []
    items: list[Any] = [taught] if is_path(taught) else list(taught)  # type: ignore[arg-type]
    return items if items and all(map(is_path, items)) else [items]


@dataclass
class Inputs:
    """All that stage 1 reads, but for the raw text, which is streamed.

    nlp: A pipeline with the student's tokenizer and word vectors.
    label_specs: The entries of `labels.yml`.
    patterns, terms: All the term lists, as they were read and ready for matching.
    """

    nlp: Language
    gold: Gold
    label_specs: Mapping[str, LabelSpec]
    patterns: list[Pattern] = field(default_factory=list)
    terms: TermList | None = None

    @property
    def rules(self) -> list[Rule]:
        return [rule for spec in self.label_specs.values() for rule in spec.rules]


def read_inputs(
    parts: Mapping[str, Data | None],
    label_specs: Mapping[str, LabelSpec],
    terms: Terms | None,
    nlp: Language,
    options: ReadOptions,
    console: Console,
    *,
    nested: bool,
    term_columns: str | None,
) -> Inputs:
    """Read the gold `parts` (train, dev and test) and the term lists, and say what was found."""
    inputs = Inputs(nlp, read_gold(parts, nlp, options, console, nested=nested), label_specs)
    labels = {*inputs.gold.all_labels, *label_specs}
    lists = [{label: path} for label, spec in label_specs.items() for path in spec.terms]
    for each in [*lists, *([terms] if terms else [])]:
        inputs.patterns += gather_terms(each, labels, console, columns=term_columns)
    if inputs.patterns:
        inputs.terms = TermList().extended(inputs.patterns, nlp.vocab)
        if inputs.gold.train:
            show_matches(inputs.terms, inputs.gold.train, console)
    # A pattern that backtracks should stop the run now, and not once the model is trained.
    for doc in [*inputs.gold.train, *inputs.gold.dev, *inputs.gold.test]:
        for rule in inputs.rules:
            rule.find(doc.text, lang=nlp.lang)
    return inputs


def term_files(terms: Terms | None, label_specs: Mapping[str, LabelSpec]) -> list[object]:
    """All that may be the path of a term list, with and without a `LABEL=` before it."""
    given = terms.values() if isinstance(terms, Mapping) else as_names(terms)
    paths = [value for value in given if is_path(value)]
    own = [path for spec in label_specs.values() for path in spec.terms]
    return [*paths, *filter(None, (str(path).partition("=")[2] for path in paths)), *own]


def split_labels_option(labels: Any) -> tuple[Path | None, Sequence[str] | None]:
    """`train`'s `labels` as the path of a `labels.yml`, or as a list of names for integer tags."""
    if is_path(labels):
        return Path(labels).expanduser(), None
    if labels and len(labels) == 1 and labels[0].lower().endswith((".yml", ".yaml")):
        return Path(labels[0]).expanduser(), None  # as the command line passes it
    return None, labels
