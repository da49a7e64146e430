"""What a format's reader finds in a file, before it becomes `Doc`s."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc

from ..sources.messages import FileError
from .options import ReadOptions
from .problems import Problem


@dataclass(eq=False)
class Reading:
    """One file being read. `guesses` are the parts of the line that says what was detected."""

    path: Path
    options: ReadOptions
    guesses: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by design, so no problem
    problems: list[Problem] = field(default_factory=list)
    docs: list[Doc] = field(default_factory=list)

    def error(self, line: int | None, cause: str) -> FileError:
        return FileError(self.path, line, cause)

    def report(self, line: int | None, kind: str, cause: str, action: str) -> None:
        self.problems.append(Problem(self.path, line, kind, cause, action))


class LabelledRange(NamedTuple):
    """A start and an exclusive end, in tokens or in characters, with a label."""

    start: int
    end: int
    label: str


@dataclass(slots=True)
class Sentence:
    """Tokens with their tags as written, and the line that each is on."""

    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    spaces: list[bool] = field(default_factory=list)  # after each word, as far as the file says
    starts_doc: bool = False
    inner: list[tuple[str, ...]] = field(default_factory=list)  # each word's tags of nested levels
    spans: list[LabelledRange] = field(default_factory=list)  # what `tags` mean, once they are read

    def add(self, word: str, tag: str, line: int) -> None:
        self.words.append(word)
        self.tags.append(tag)
        self.lines.append(line)


@dataclass(slots=True)
class Annotation:
    """A labelled stretch of text, or with no label, one that is unknown.

    `quoted` is that text, where the file repeats it.
    """

    fragments: list[tuple[int, int]]
    label: str
    line: int
    quoted: str | None = None
    rejected: bool = False
    reading: Reading | None = None  # its own file, once merged into the text of another

    def trimmed(self, text: str) -> tuple[int, int]:
        """Its start and end in `text`, without any whitespace at its edges."""
        start, end = self.fragments[0][0], self.fragments[-1][1]
        words = text[start:end]
        return start + len(words) - len(words.lstrip()), start + len(words.rstrip())


@dataclass(slots=True)
class Tokens:
    """A file's own tokens for a text, with whether a space follows each."""

    words: list[str]
    spaces: list[bool]
    sentence_starts: list[int]


@dataclass(slots=True)
class AnnotatedText:
    """Raw text with offsets.

    complete: Whether the text outside the annotations is `O`. If not, it is unknown.
    opened: Whether the file says that somebody looked at the text.
    covers_some_labels: Whether it may be annotated for only some labels, as in a Prodigy pass.
    task: The annotation tool's id for the text, if it has one.
    tokens: The file's own tokens. They are used if the offsets count them.
    has_layers: Whether the spans come from several columns of tags, and so are meant to overlap.
    has_exact_offsets: Whether the offsets are known to count code points, with exclusive ends.
    """

    text: str
    annotations: list[Annotation]
    line: int | None
    complete: bool = True
    opened: bool = False
    covers_some_labels: bool = False
    task: Hashable = None
    tokens: Tokens | None = None
    has_layers: bool = False
    has_exact_offsets: bool = False


Found = Sequence[Sentence | AnnotatedText]
