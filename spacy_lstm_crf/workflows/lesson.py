"""The user's choices for teaching: the text, the teacher and its labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from spacy.tokens import Doc

from ..errors import InputError
from ..sources import read_texts
from ..teaching.teachers import SELF, needs_labels
from .data import Data

Texts = str | PathLike | Iterable[str] | Iterable[Doc]

# docs/results.md has the curve that this was read from.
MAX_WORDS = 300_000


@dataclass(frozen=True)
class Lesson:
    """The fields are `train`'s arguments of the same names."""

    text: Texts | None = None
    teacher: str | None = None
    taught: Data | None = None
    teacher_labels: dict[str, str] | None = None
    max_words: int = MAX_WORDS
    text_field: str | None = None

    @property
    def is_wanted(self) -> bool:
        choices = self.text, self.teacher, self.taught, self.teacher_labels, self.text_field
        return any(choice is not None for choice in choices)

    @property
    def teacher_name(self) -> str:
        return self.teacher or SELF

    def check(self, *, has_labels: bool, nested: bool) -> None:
        """Refuse choices that do not go together, before any work is done."""
        if self.max_words < 1:
            raise InputError(f"--max-words must be at least 1, not {self.max_words}.")
        if self.taught is not None:
            if self.text is not None or self.teacher is not None:
                raise InputError("--taught is text that is labelled: drop --text and --teacher.")
        elif self.text is None:
            raise InputError("A teacher needs raw text to label. Give it with --text.")
        elif nested and self.teacher_name == SELF:
            raise InputError("A nested model cannot teach itself. Name a --teacher.")
        elif needs_labels(self.teacher_name) and not has_labels:
            raise InputError(
                f"The teacher {self.teacher_name!r} must first learn from labelled data. Give "
                "DATA or --terms, or a --teacher that finds entities already, as a pipeline does."
            )

    def texts(self) -> Iterator[str]:
        """The raw texts, read as they are needed."""
        return each_text(self.text or (), text_field=self.text_field)


def each_text(
    texts: Texts, *, text_field: str | None, encoding: str | None = None
) -> Iterator[str]:
    """The texts of a path, or of strings or `Doc`s, as they are needed."""
    if isinstance(texts, str | PathLike):
        yield from read_texts(Path(texts).expanduser(), text_field=text_field, encoding=encoding)
        return
    for place, text in enumerate(texts):
        if not isinstance(text, str | Doc):
            raise InputError(f"Item {place} of the text is {text!r:.60}, and no string or Doc.")
        yield text if isinstance(text, str) else text.text
