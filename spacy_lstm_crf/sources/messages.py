"""Messages about a user's files, with control characters escaped for the terminal."""

from pathlib import Path

from ..errors import InputError


def printable(text: str) -> str:
    """Spell out control characters."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quote(value: object, limit: int = 60) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, str):
        return repr(value if len(value) <= limit else value[:limit] + "...")
    shown = repr(value)
    return shown if len(shown) <= limit else shown[:limit] + "..."


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith(("ty", "py")) else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


class RecordNumber(int):
    """Stands in the place of a line's number where there are no lines, as in a JSON array."""


def place(path: Path, line: int | None) -> str:
    unit = "record" if isinstance(line, RecordNumber) else "line"
    return f"{path}, {unit} {line}" if line else str(path)


class FileError(InputError):
    """A file cannot be read. `cause` says why and what to do."""

    def __init__(self, path: Path | str, line: int | None, cause: str):
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = Path(path), line, cause

    def __str__(self) -> str:
        return printable(f"{place(self.path, self.line)}: {self.cause}")
