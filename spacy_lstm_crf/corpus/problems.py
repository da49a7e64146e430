"""What is wrong with a file: problems that the reader works around, and errors that stop it."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError


def printable(text: str) -> str:
    """Spell out control characters, so that a file's text cannot drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quote(value: object, limit: int = 60) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, str):
        return repr(value if len(value) <= limit else value[:limit] + "...")
    shown = repr(value)
    return shown if len(shown) <= limit else shown[:limit] + "..."


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("ty") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def _place(path: Path, line: int | None) -> str:
    return f"{path}, line {line}" if line else str(path)


@dataclass(frozen=True)
class Problem:
    """Something that was not kept as the file has it. `kind` is a short name to count by."""

    path: Path
    line: int | None
    kind: str
    cause: str
    action: str

    def __str__(self) -> str:
        return printable(f"{_place(self.path, self.line)}: {self.cause}; {self.action}")


class FileError(InputError):
    """A file cannot be read. `cause` says why and what to do."""

    def __init__(self, path: Path, line: int | None, cause: str):
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        return printable(f"{_place(self.path, self.line)}: {self.cause}")
