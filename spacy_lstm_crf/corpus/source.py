"""A file's bytes, text and lines."""

import gzip
import re
import zlib
from pathlib import Path

from ..errors import InputError
from .encoding import check_encoding, detect_encoding, encoding_name
from .problems import FileError

MAX_LINE_BYTES = 256 << 20  # a whole JSON export is often one line
MAX_ROW_LENGTH = 1_000_000  # characters in a line of any other format

_OTHER_FILES = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file. Save the sheet as CSV",
    b"PAR1\x15": "a Parquet file. Export it as JSONL",
    b"%PDF-": "a PDF, not an annotation file",
    b"\xfd7zXZ\x00": "an xz archive. Unpack it first",
    b"BZh91AY": "a bzip2 archive. Unpack it first",
}
# Two carriage returns come from writing Windows line ends through a file in text mode.
_LINE_END = re.compile(r"\r\r?\n|\r")
_FENCE = re.compile(r"```\w*(?=\n)")


def read_bytes(path: Path) -> tuple[bytes, bool]:
    """The content of a file, unpacked if need be, and whether it was gzipped."""
    chunks = []
    line_bytes = 0
    try:
        with path.open("rb") as file:
            zipped = file.peek(2)[:2] == b"\x1f\x8b"
            stream = gzip.GzipFile(fileobj=file) if zipped else file
            while chunk := stream.read(1 << 20):
                chunks.append(chunk)
                last_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                line_bytes = len(chunk) - last_end - 1 + (line_bytes if last_end < 0 else 0)
                if line_bytes > MAX_LINE_BYTES:
                    line = sum(chunk.count(b"\n") for chunk in chunks) + 1
                    cause = f"the line is over the limit of {MAX_LINE_BYTES >> 20} MB. Split it."
                    raise FileError(path, line, cause)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, None, f"the gzip file is damaged or cut short ({error}).") from None
    except OSError as error:
        raise FileError(path, None, f"{error.strerror or error}.") from None
    return b"".join(chunks), zipped


def decode(path: Path, data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text of a file without any byte-order mark, and the name of its encoding."""
    for magic, what in _OTHER_FILES.items():
        if data.startswith(magic):
            raise FileError(path, None, f"this is {what}.")
    if data[257:263] in (b"ustar\x00", b"ustar "):
        raise FileError(path, None, "this is a tar archive. Unpack it first.")
    if encoding:
        codec = check_encoding(encoding)
    else:
        try:
            codec = detect_encoding(data)
        except InputError as error:
            raise FileError(path, _first_line_not_utf8(data), str(error)) from None
    try:
        text = data.decode(codec)
    except UnicodeError as error:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        raise FileError(
            path,
            _line_after(before.decode(codec, "ignore")),
            f"the bytes here are not valid {encoding_name(codec)}. The file is damaged or mixes "
            "encodings; if all of it is in another one, name that with --encoding.",
        ) from None
    if (zero := text.find("\0")) >= 0:
        cause = "a zero byte: this is not text, or it needs --encoding."
        raise FileError(path, _line_after(text[:zero]), cause)
    return text.removeprefix("\ufeff"), encoding_name(codec)


def unify_lines(text: str) -> str:
    """End each line with `\\n`, and drop what joining files, DOS and Markdown leave behind."""
    text = _LINE_END.sub("\n", text).replace("\n\ufeff", "\n").removesuffix("\x1a")
    fence = _FENCE.match(text)
    return text[fence.end() :].rstrip().removesuffix("```") if fence else text


def read_lines(path: Path, text: str) -> list[str]:
    """The lines of a unified text in a format that has one token, sentence or span on each."""
    lines = text.split("\n")  # `splitlines` also breaks at characters that occur inside tokens
    if max(map(len, lines)) > MAX_ROW_LENGTH:
        number = next(n for n, line in enumerate(lines, 1) if len(line) > MAX_ROW_LENGTH)
        raise FileError(
            path, number, f"the line is over the limit of {MAX_ROW_LENGTH:,} characters. Split it."
        )
    return lines


def _line_after(text: str) -> int:
    return _LINE_END.sub("\n", text).count("\n") + 1


def _first_line_not_utf8(data: bytes) -> int | None:
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    return None
