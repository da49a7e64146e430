"""What is wrong with a file: problems that the reader works around, and errors that stop it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..sources.messages import FileError, place, printable

OWN_FORMAT = (
    'For a format that is not read, see "A format of your own" in docs/data.md: a few lines of '
    'Python turn it into lines such as {"text": "Ada left", "entities": [[0, 3, "PER"]]}.'
)


@dataclass(frozen=True)
class Problem:
    """Something that was not kept as the file has it. `kind` is a short name to count by."""

    path: Path
    line: int | None
    kind: str
    cause: str
    action: str

    def __str__(self) -> str:
        return printable(f"{place(self.path, self.line)}: {self.cause}; {self.action}")


class NoAnnotation(FileError):
    """A file holds no annotation at all, as opposed to annotation that is broken."""


def describe_problems(problems: Sequence[Problem], limit: int | None) -> list[str]:
    """The lines to print: a count for each kind of problem, and its first `limit` cases or all."""
    lines = []
    for kind, number in Counter(problem.kind for problem in problems).most_common():
        cases = [problem for problem in problems if problem.kind == kind]
        lines.append(f"Warning: {kind} ({number:,})")
        lines += list_items(cases, limit)
    return lines


def list_items(items: Sequence[object], limit: int | None) -> list[str]:
    """An indented line for each of the first `limit` items, and one that counts the rest."""
    lines = [f"  {printable(str(item))}" for item in items[:limit]]
    if rest := len(items) - len(lines):
        lines.append(f"  and {rest:,} more; `spacy lstm-crf check --all-problems` lists them")
    return lines
