"""What a format's reader finds in a file, before it becomes `Doc`s."""

from dataclasses import dataclass, field
from pathlib import Path

from .options import ReadOptions
from .problems import FileError, Problem


@dataclass
class Reading:
    """One file being read, and what has been found out about it."""

    path: Path
    options: ReadOptions
    guesses: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def error(self, line: int | None, cause: str) -> FileError:
        return FileError(self.path, line, cause)

    def report(self, line: int | None, kind: str, cause: str, action: str) -> None:
        self.problems.append(Problem(self.path, line, kind, cause, action))


@dataclass(slots=True)
class Sentence:
    """Tokens with their tags as written, and the line that each is on."""

    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    spaces: list[bool] = field(default_factory=list)  # after each word, as far as the file says
    starts_doc: bool = False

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


@dataclass(slots=True)
class AnnotatedText:
    """Raw text with offsets. Unless it is `complete`, what has no annotation is unknown."""

    text: str
    annotations: list[Annotation]
    line: int | None
    complete: bool = True
