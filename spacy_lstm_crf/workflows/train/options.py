"""The options of `train`, and which of them go together."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...corpus import ReadOptions
from ...errors import InputError
from ...evaluation.recall import read_recall_targets
from ...loading import Pipeline
from ...pipeline import Rule
from ...pipeline.by_label import ByLabel
from ...teaching.labels import LabelChoice, parse_choice
from ...teaching.passages import Texts
from ...teaching.registry import SELF, split_spec
from ...terms.gathering import Terms
from ...training.gold import Data, is_path
from ..label_file import LabelSpec, read_label_file

PathOrName = str | os.PathLike
# A student still gains from more text, but a transformer labels this much in some minutes.
MAX_WORDS = 300_000


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The arguments of `train`. Making one raises `InputError` if they do not go together.

    A pipeline may be given by its name, by its folder or as a `Language`, which is not changed.

    data, dev, test: Gold data to train on, to choose and calibrate on, and to score on.
    output: The folder for the results, or None to keep nothing.
    labels: The path of a `labels.yml`.
    lang, preset, base, vary_case, nested: The model, as for `init-config`.
    config: A training config of your own, in the place of a preset.
    code: A Python file that registers functions which a config or a pipeline needs.
    init: A pipeline whose encoder to start from, or "none" to start from random weights.
    vectors: A pipeline or a text file of word vectors, or a list of those to join.
    seed: The seed for training, if not the config's. It does not affect the folds.
    overrides: Settings of the config, such as `{"training.max_steps": 500}`.
    text, text_field: Raw text to distil from, as a path, strings or `Doc`s, and a file's field.
    max_words: How many words of the text to use.
    teacher: "self", a pipeline, a Hugging Face encoder or tagger, "llm:MODEL" or "gliner:MODEL",
        or a list of those.
    teacher_labels: The teachers' labels to keep, with their new names: `{"PER": "PERSON"}`.
    llm_url, llm_texts: The LLM's server, and the most texts to send to it.
    taught: Text that a teacher has labelled elsewhere, in any form of `data`, or a list of paths.
    terms: Term lists, as `"[LABEL=]FILE"`, a list of such, or `{label: file or strings}`.
    term_columns: The columns of a term list to take, as in `"Name,Synonyms,label=Type"`.
    recall: The recall to reach for each label, such as `{"PERSON": 0.98}`.
    curve: Whether to train on smaller parts of the data too, for a learning curve.
    cores, gpu_id: How many cores to use, all by default, or which GPU.
    force: Whether to replace a pipeline that is in `output`.
    quiet: Whether to print nothing.
    reading: How to read the labelled files. Its `encoding` is also that of `text` and `terms`.
    """

    data: Data | None = None
    dev: Data | None = None
    test: Data | None = None
    output: PathOrName | None = None
    labels: PathOrName | None = None
    lang: str | None = None
    preset: str | None = None
    base: Pipeline | None = None
    vary_case: bool | None = None
    nested: bool = False
    config: PathOrName | None = None
    code: PathOrName | None = None
    init: Pipeline | None = None
    vectors: Pipeline | Sequence[Pipeline] | None = None
    seed: int | None = None
    overrides: Mapping[str, Any] | None = None
    text: Texts | None = None
    text_field: str | None = None
    max_words: int = MAX_WORDS
    teacher: Pipeline | Sequence[Pipeline] | None = None
    teacher_labels: LabelChoice | None = None
    llm_url: str | None = None
    llm_texts: int | None = None
    taught: Data | Sequence[PathOrName] | None = None
    terms: Terms | None = None
    term_columns: str | None = None
    recall: ByLabel | Sequence[str] | None = None
    curve: bool = True
    cores: int | None = None
    gpu_id: int = -1
    force: bool = False
    quiet: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def from_keywords(cls, *, labels: Any = None, **keywords: Any) -> "TrainOptions":
        """Sort `train`'s keywords into its own and the reader's.

        labels: Either the path of a `labels.yml`, or the reader's list of names for integer tags.
        """
        names = {each.name for each in fields(ReadOptions)} & set(keywords)
        reading = {name: keywords.pop(name) for name in names}
        if is_path(labels):
            keywords["labels"] = labels
        elif labels and len(labels) == 1 and labels[0].lower().endswith((".yml", ".yaml")):
            keywords["labels"] = labels[0]  # The command line passes it so.
        else:
            reading["labels"] = labels
        return cls(**keywords, reading=ReadOptions(**reading))

    def __post_init__(self) -> None:
        for name in ("max_words", "llm_texts", "cores"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"--{name.replace('_', '-')} must be at least 1, not {value}.")
        if (self.label_choice or self.teachers or self.text_field) and not self.has_text:
            raise InputError("A teacher needs raw text to label. Give it with --text.")
        if "llm" not in self.teacher_kinds and (self.llm_url or self.llm_texts):
            raise InputError("--llm-url and --llm-texts are for an LLM. Give --teacher llm:MODEL.")
        if self.data is None and not self.has_text and not self.is_rules_only:
            raise InputError(
                "There is nothing to learn from. Give DATA, or --text with a --teacher or --terms."
            )
        if self.recall_targets and (self.is_rules_only or self.data is None and self.dev is None):
            raise InputError("--recall is chosen for a model on gold data. Give DATA or --dev.")

    @property
    def folder(self) -> Path | None:
        return None if self.output is None else Path(self.output).expanduser()

    @cached_property
    def label_specs(self) -> Mapping[str, LabelSpec]:
        """The entries of `labels.yml`."""
        return read_label_file(Path(self.labels).expanduser()) if self.labels else {}

    @property
    def rules(self) -> list[Rule]:
        return [rule for spec in self.label_specs.values() for rule in spec.rules]

    @cached_property
    def recall_targets(self) -> dict[str, float]:
        return read_recall_targets(self.recall)

    @cached_property
    def label_choice(self) -> dict[str, str] | None:
        """The student's name for each of the teachers' labels that the user chose."""
        return None if self.teacher_labels is None else parse_choice(self.teacher_labels)

    @cached_property
    def teachers(self) -> list[str | Language]:
        """Raw text with no teacher is labelled by `self`."""
        return as_list(self.teacher) or ([] if self.text is None else [SELF])

    @cached_property
    def teacher_kinds(self) -> list[str]:
        return [split_spec(spec)[0] for spec in self.teachers]

    @cached_property
    def taught_sets(self) -> list[Data]:
        """`taught` may be one set of data in any form, or a list of paths."""
        if self.taught is None:
            return []
        items: list[Any] = [self.taught] if is_path(self.taught) else list(self.taught)  # type: ignore[arg-type]
        return items if items and all(map(is_path, items)) else [items]

    @property
    def has_text(self) -> bool:
        """Whether there is any text to distil from."""
        return self.text is not None or bool(self.taught_sets)

    @property
    def is_rules_only(self) -> bool:
        """Whether rules give every label, and there is nothing to train a model on."""
        if self.data is not None or self.teacher or self.taught_sets or self.terms or self.base:
            return False
        specs = self.label_specs.values()
        return bool(specs) and all(spec.rules and not spec.terms for spec in specs)

    @property
    def data_sets(self) -> list[object]:
        """The labelled data and the raw text. A folder among them is read whole."""
        return [self.data, self.dev, self.test, self.text, *self.taught_sets]

    @property
    def all_inputs(self) -> list[object]:
        """Every value that may name a file or a folder to read."""
        lists = self.terms.values() if isinstance(self.terms, Mapping) else as_list(self.terms)
        paths = [str(path) for path in lists if is_path(path)]
        paths += [path.partition("=")[2] for path in paths if "=" in path]
        paths += [str(path) for spec in self.label_specs.values() for path in spec.terms]
        pipelines = [self.base, self.init, *as_list(self.vectors), *self.teachers]
        return [*self.data_sets, self.labels, self.config, self.code, *pipelines, *paths]


def as_list(values: Pipeline | Sequence[Pipeline] | None) -> list[str | Language]:
    """One value or several as a list with no repeats, in which paths are strings without `~`."""
    values = [values] if isinstance(values, Pipeline) else values or []
    given = (os.path.expanduser(value) if is_path(value) else value for value in values if value)
    return list(dict.fromkeys(given))  # type: ignore[arg-type]
