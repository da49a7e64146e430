"""Bytes to lines, a block at a time, whatever the compression, encoding and line ending."""

import codecs
import gzip
import io
import re
import select
import time
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

from ..corpus.encoding import check_encoding, detect_encoding, encoding_name
from ..errors import InputError
from .chunks import Broken
from .limits import CHUNK_BYTES, KEPT_OF_LONG_ROW, MAX_ROW_CHARS

# A byte that cannot be decoded becomes U+DC00 plus its value, and makes its row a bad one.
UNDECODED = re.compile("[\udc00-\udcff]")
# Lines from a slow pipe wait this long for their block to fill.
WAIT_SECONDS = 0.2


def _mark_bytes(error: Any) -> tuple[str, int]:
    """Like "surrogateescape", which cannot mark the bytes below 128 that UTF-16 has."""
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


_MARK = "spacy_lstm_crf.mark_bytes"
codecs.register_error(_MARK, _mark_bytes)


def show_undecoded(text: str) -> str:
    return UNDECODED.sub(lambda match: f"\\x{ord(match[0]) - 0xDC00:02x}", text)


class LineReader:
    """Iterate over lists of lines, each with its ending. A line that is too long is `Broken`."""

    def __init__(self, stream: io.BufferedReader, name: str, encoding: str | None) -> None:
        self._stream = stream
        self._name = name
        self._is_guess = encoding is None
        self._codec = encoding and check_encoding(encoding)
        self._n_bytes = self._n_taken = 0

    @property
    def encoding(self) -> str:
        return encoding_name(self._codec or "utf-8")

    def take_n_bytes(self) -> int:
        """Count the stored bytes that have been read since the last call."""
        n_bytes, self._n_taken = self._n_bytes - self._n_taken, self._n_bytes
        return n_bytes

    def __iter__(self) -> Iterator[list[str | Broken]]:
        start: list[str] = []  # of a line that has not ended yet
        n_chars = 0
        for text in self._whole_endings():
            lines: list[Any] = io.StringIO(text, newline="").readlines()
            rest = lines.pop() if lines and not text.endswith(("\n", "\r")) else ""
            if lines:
                lines[0] = _joined([*start, lines[0]], n_chars + len(lines[0]))
                start, n_chars = [], 0
                yield self._mended(lines)
            if n_chars <= MAX_ROW_CHARS:
                start.append(rest)
            n_chars += len(rest)
        if n_chars:
            yield self._mended([_joined(start, n_chars)])

    def _mended(self, lines: list[Any]) -> list[Any]:
        """Windows-1252 was guessed from one block, so a later line may prove to be UTF-8."""
        if self._is_guess and self._codec == "cp1252":
            return [line if isinstance(line, Broken) else _as_utf8(line) for line in lines]
        return lines

    def _whole_endings(self) -> Iterator[str]:
        """Yield text, never cutting between a carriage return and its line feed."""
        held = ""
        for number, text in enumerate(self._texts()):
            if number == 0:
                text = text.lstrip("\ufeff")
                if (
                    text.startswith(("PK\x03\x04", "%PDF-"))
                    or text.count("\0") > 8 + len(text) / 500
                ):
                    raise InputError(
                        f"{self._name} is not text. Save it as text lines, JSONL or CSV."
                    )
            text = held + text
            held = "\r" if text.endswith("\r") else ""
            yield text.removesuffix(held)
        yield held

    def _texts(self) -> Iterator[str]:
        blocks = self._blocks()
        if self._codec is None:
            # ASCII says nothing of the encoding, so the guess waits for a block that does.
            for number, block in enumerate(blocks):
                if not block.isascii() or number == 0 and b"\0" in block:
                    if not block.endswith(b"\n"):
                        block += next(blocks, b"")
                    self._codec = self._guess(block, is_first=number == 0)
                    blocks = chain([block], blocks)
                    break
                yield block.decode("ascii")
        try:
            yield from codecs.iterdecode(blocks, self._codec or "utf-8", _MARK)
        except UnicodeError as error:
            raise InputError(f"{self._name} is not {self.encoding}: {error}.") from None

    def _guess(self, block: bytes, *, is_first: bool) -> str:
        try:
            complete = len(block) < CHUNK_BYTES and self._stream.seekable()
            codec = detect_encoding(block, complete=complete)
        except InputError as error:
            lines = block.splitlines()
            if is_first and 2 * sum(not line.isascii() for line in lines) > len(lines):
                raise InputError(f"{self._name}: {error}") from None
            return "utf-8"  # with a few damaged rows
        return codec if is_first or not codec.startswith("utf") else "utf-8"

    def _blocks(self) -> Iterator[bytes]:
        stream = self._stream
        if stream.peek(2)[:2] != b"\x1f\x8b":
            while block := _read_block(stream):
                self._n_bytes += len(block)
                yield block
            return
        try:
            with gzip.GzipFile(fileobj=stream) as inflated:
                while block := inflated.read(CHUNK_BYTES):
                    self._n_bytes = (
                        stream.tell() if stream.seekable() else self._n_bytes + len(block)
                    )
                    yield block
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(
                f"{self._name} is a damaged or incomplete gzip file: {error}"
            ) from None


def _read_block(stream: io.BufferedReader) -> bytes:
    if stream.seekable():
        return stream.read(CHUNK_BYTES)
    block = bytearray(stream.read1(CHUNK_BYTES))
    deadline = time.monotonic() + WAIT_SECONDS
    while 0 < len(block) < CHUNK_BYTES and (b"\n" not in block or _has_more(stream, deadline)):
        more = stream.read1(CHUNK_BYTES - len(block))
        if not more:
            break
        block += more
    return bytes(block)


def _has_more(stream: io.BufferedReader, deadline: float) -> bool:
    left = deadline - time.monotonic()
    try:
        return left > 0 and bool(select.select([stream], [], [], left)[0])
    except OSError:  # Windows cannot wait on a pipe
        return True


def _joined(pieces: list[str], n_chars: int) -> str | Broken:
    line = "".join(pieces)
    if n_chars <= MAX_ROW_CHARS:
        return line
    return Broken(
        line[:KEPT_OF_LONG_ROW],
        f"the line has {n_chars:,} characters and the limit is {MAX_ROW_CHARS:,}: split it",
    )


def _as_utf8(line: str) -> str:
    try:
        return line if line.isascii() else line.encode("cp1252", "surrogateescape").decode()
    except UnicodeError:
        return line
