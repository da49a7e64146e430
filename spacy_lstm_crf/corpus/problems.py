"""What is wrong with a file: problems that the reader works around, and errors that stop it."""

from dataclasses import dataclass
from pathlib import Path

from ..sources.messages import FileError, count, place, printable, quote

__all__ = ["OWN_FORMAT", "FileError", "NoAnnotation", "Problem", "count", "printable", "quote"]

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
