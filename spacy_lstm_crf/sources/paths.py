"""The files that a path stands for, in folders, zip archives and workbooks, and their bytes."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from .limits import CHUNK_BYTES, MAX_UNPACKED_BYTES
from .messages import FileError
from .workbook import is_workbook, sheet_as_csv, sheet_names

STANDARD_STREAM = Path("-")
# By how a file starts, because standard input has no name.
_COMPRESSIONS: dict[str, tuple[bytes, Any]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d(1AY|\x17rE)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
# Hidden files, Office's lock files, and what macOS adds to an archive.
_HIDDEN = (".", "~$", "__MACOSX")


@dataclass
class _Archive:
    """A zip that all its members share, so that its index is read once in each process."""

    path: Path

    @cached_property
    def opened(self) -> ZipFile:
        return ZipFile(self.path)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return _Archive, (self.path.absolute(),)


@dataclass(frozen=True)
class Content:
    """An open file. `stored` is as it lies on disk, and `unpacked` is what it holds."""

    stored: Any
    unpacked: Any
    compression: str | None


@dataclass(frozen=True)
class File:
    """A file, a member of a zip, a sheet of a workbook, or a stream that can be read only once."""

    path: Path  # on disk
    name: str  # for messages: that of a member or a sheet goes on from its container's
    n_bytes: int = 0
    is_stream: bool = False
    member: str | None = None
    sheet: str | None = None
    archive: _Archive | None = field(default=None, compare=False)

    @property
    def plain_name(self) -> Path:
        """The name without what compression adds. A sheet is read as CSV."""
        return Path(re.sub(r"(?i)\.(gz|bz2|xz)$", "", self.name) + ".csv" * bool(self.sheet))

    @property
    def suffix(self) -> str:
        return self.plain_name.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[Content]:
        """Open it in place. Any fault in reading within the block becomes a `FileError`."""
        what = "zip" if self.member else None
        try:
            with ExitStack() as stack:
                stored = unpacked = self._open_stored(stack)
                if self.sheet:
                    stored = unpacked = _buffered(sheet_as_csv(stored, self.sheet, self.name))
                start, compression = stored.peek(8), None
                for name, (magic, opener) in _COMPRESSIONS.items():
                    if re.match(magic, start):
                        what = compression = name
                        unpacked = BufferedReader(stack.enter_context(opener(stored)), CHUNK_BYTES)
                yield Content(stored, unpacked, compression)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile) as error:
            cause = f"a damaged or incomplete {what or 'zip'} file, perhaps cut short ({error})"
            raise FileError(self.name, None, f"{getattr(error, 'strerror', 0) or cause}.") from None

    def _open_stored(self, stack: ExitStack) -> Any:
        if self.archive and self.member:
            try:
                member: Any = stack.enter_context(self.archive.opened.open(self.member))
            except RuntimeError:
                cause = "it has a password, or a rare kind of compression. Unpack the archive."
                raise FileError(self.name, None, cause) from None
            return BufferedReader(member, CHUNK_BYTES)
        if self.path != STANDARD_STREAM:
            return stack.enter_context(self.path.open("rb", buffering=CHUNK_BYTES))
        stdin = sys.stdin.buffer
        return stdin if hasattr(stdin, "peek") else _buffered(stdin.read())


def list_files(path: Path) -> list[File]:
    """The file at `path`, or those in the folder at any depth, in order of names."""
    if path.is_dir():
        return [File(each, str(each), each.stat().st_size) for each in _walk(path, set())]
    if path.is_file():
        return [File(path, str(path), path.stat().st_size)]
    return [File(path, str(path), is_stream=True)]


def unpack(file: File) -> list[File]:
    """The members of a zip, or the sheets of a workbook, or else the file itself."""
    if file.is_stream or (file.member and file.suffix != ".xlsx"):
        return [file]
    with file.open() as content:
        if not content.stored.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return [file]
        with ZipFile(content.stored) as zipped:
            members = sorted(zipped.infolist(), key=lambda info: info.filename.split("/"))
        # No member gives more than its stated size, so this bounds all that is read.
        check_size(sum(info.file_size for info in members), file.name)
        if is_workbook([info.filename for info in members], file.name):
            names = sheet_names(content.stored, file.name)
            return [replace(file, name=f"{file.name}/{name}", sheet=name) for name in names]
    if file.member:
        return [file]
    archive = _Archive(file.path)
    files = []
    for info in members:
        parts = [part for part in info.filename.split("/") if part != "."]
        if not info.is_dir() and not any(part.startswith(_HIDDEN) for part in parts):
            name = "/".join([file.name, *parts])
            files += unpack(
                File(file.path, name, info.file_size, False, info.filename, None, archive)
            )
    return files


def read_whole(content: Content, name: str) -> bytes:
    blocks: list[bytes] = []
    size = 0
    while block := content.unpacked.read(8 * CHUNK_BYTES):
        blocks.append(block)
        size += len(block)
        check_size(size, name)
    return b"".join(blocks)


def check_size(n_bytes: int, name: str) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES >> 20:,} MB"
        raise FileError(name, None, f"it holds more than the limit of {limit}. Split it.")


def _buffered(data: bytes) -> Any:
    return BufferedReader(BytesIO(data), CHUNK_BYTES)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # by way of a link
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(_HIDDEN):
            yield from _walk(path, seen) if path.is_dir() else [path] * path.is_file()
