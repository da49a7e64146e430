"""The files that a path stands for, in folders, zip archives and workbooks, and their bytes."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BufferedReader, BytesIO
from lzma import LZMAError
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from smart_open.compression import compression_wrapper, get_supported_extensions

from .containers import sheet_as_csv, sheet_names
from .limits import CHUNK_BYTES, check_size
from .messages import FileError

STANDARD_STREAM = Path("-")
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


class Content(NamedTuple):
    """An open file. `stored` is as it lies on disk, and `unpacked` is what it holds."""

    stored: Any
    unpacked: Any


@dataclass(frozen=True)
class File:
    """A file, a member of a zip, a sheet of a workbook, or a stream that can be read only once."""

    path: Path  # Where it lies on disk.
    name: str  # For messages. That of a member or a sheet goes on from its container's.
    n_bytes: int = 0
    is_stream: bool = False
    member: str | None = None
    sheet: str | None = None
    archive: _Archive | None = field(default=None, compare=False)

    @property
    def compression(self) -> str:
        """The end of the name, such as ".gz", if it is that of a compressed file."""
        suffix = Path(self.name).suffix.lower()
        return suffix if suffix in get_supported_extensions() and not self.sheet else ""

    @property
    def plain_name(self) -> Path:
        """The name without what compression adds. A sheet is read as CSV."""
        if self.sheet:
            return Path(f"{self.name}.csv")
        return Path(self.name).with_suffix("") if self.compression else Path(self.name)

    @property
    def suffix(self) -> str:
        return self.plain_name.suffix.lower()

    @property
    def separators(self) -> str:
        """What may separate its cells if it is a table, with the likeliest first."""
        if self.sheet:
            return ","
        return "\t,;|" if self.suffix == ".tsv" else ",;\t|"

    def read_bytes(self) -> bytes:
        """All that it holds, unpacked."""
        with self.open() as content:
            return read_whole(content, self.name)

    @contextmanager
    def open(self) -> Iterator[Content]:
        """Open it in place. Any fault in reading within the block becomes a `FileError`."""
        try:
            with ExitStack() as stack:
                stored = self._open_stored(stack)
                if self.sheet:
                    stored = BufferedReader(BytesIO(sheet_as_csv(stored, self.sheet, self.name)))
                # smart_open is given an open file and never a name, which could be a URL.
                unpacked = compression_wrapper(stored, "rb", self.compression or "disable")
                yield Content(stored, unpacked)
        except ImportError as error:
            raise FileError(self.name, None, f"{error}. Unpack the file first.") from None
        except (OSError, EOFError, zlib.error, LZMAError, BadZipFile) as error:
            cause = f"a damaged or incomplete {self.compression or '.zip'} file ({error})"
            raise FileError(self.name, None, f"{getattr(error, 'strerror', 0) or cause}.") from None

    def _open_stored(self, stack: ExitStack) -> Any:
        if self.archive and self.member:
            try:
                return stack.enter_context(self.archive.opened.open(self.member))
            except RuntimeError:
                cause = "it has a password, or a rare kind of compression. Unpack the archive."
                raise FileError(self.name, None, cause) from None
        if self.path != STANDARD_STREAM:
            return stack.enter_context(self.path.open("rb", buffering=CHUNK_BYTES))
        stdin: Any = sys.stdin.buffer
        return stdin if hasattr(stdin, "peek") else BufferedReader(BytesIO(stdin.read()))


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
            sizes = {info.filename: info.file_size for info in zipped.infolist()}
        # No member gives more than its stated size, so this bounds all that is read.
        check_size(sum(sizes.values()), file.name)
        if "xl/workbook.xml" in sizes:
            names = sheet_names(content.stored, file.name)
            return [replace(file, name=f"{file.name}/{name}", sheet=name) for name in names]
    if file.member or "[Content_Types].xml" in sizes or "META-INF/manifest.xml" in sizes:
        cause = "this office file is not read. Save it as .xlsx, CSV or text."
        raise FileError(file.name, None, cause)
    archive = _Archive(file.path)
    files = []
    for member in sorted(sizes, key=lambda member: member.split("/")):
        parts = [part for part in member.split("/") if part != "."]
        if not member.endswith("/") and not any(part.startswith(_HIDDEN) for part in parts):
            name = "/".join([file.name, *parts])
            files += unpack(File(file.path, name, sizes[member], member=member, archive=archive))
    return files


def read_whole(content: Content, name: str) -> bytes:
    """Read the rest of an open file, and stop as soon as it is over the limit."""
    whole = BytesIO()
    while whole.write(content.unpacked.read(CHUNK_BYTES)):
        check_size(whole.tell(), name)
    return whole.getvalue()


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # A link has led back here.
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_HIDDEN):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.is_file():
            yield path
