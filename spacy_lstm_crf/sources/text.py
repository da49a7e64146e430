"""Bytes to text: a whole file at once, or a stream in blocks of lines."""

import codecs
import io
import re
import select
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .encoding import choose_codec, encoding_name
from .limits import CHUNK_BYTES, HEAD_BYTES, KEPT_OF_LONG_ROW, MAX_ROW_CHARS
from .messages import FileError
from .paths import Content
from .quoting import Broken

# A byte that cannot be decoded becomes U+DC00 plus its value.
UNDECODED = re.compile("[\udc00-\udcff]")
HEAD_LINES = 50
_NOT_TEXT = (
    "it is not text, or it needs --encoding. Unpack a tar archive or a zip inside a zip; "
    "save an .xls as .xlsx, or save the sheet as CSV."
)
# Two carriage returns come from writing Windows line ends through a file in text mode.
_LINE_END = re.compile(r"\r\r?\n|\r")
_FENCE = re.compile(r"```\w*(?=\n)")
_MARK = "spacy_lstm_crf.mark_bytes"


def _mark_bytes(error: Any) -> tuple[str, int]:
    """Like "surrogateescape", which cannot mark the bytes below 128 that UTF-16 has."""
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_MARK, _mark_bytes)


def show_undecoded(text: str) -> str:
    return UNDECODED.sub(lambda match: f"\\x{ord(match[0]) - 0xDC00:02x}", text)


def decode(data: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """A file's text without any byte-order mark, and the name of its encoding."""
    codec = choose_codec(data, encoding)
    text = _decode_start(data, name, codec)
    shown = encoding_name(codec)
    damaged = (
        f"the bytes here are not valid {shown}. The file is damaged or mixes encodings; "
        "if all of it is in another one, name that with --encoding."
    )
    for fault, cause in ((re.compile("\0"), f"a zero byte: {_NOT_TEXT}"), (UNDECODED, damaged)):
        if found := fault.search(text):
            raise FileError(name, _LINE_END.sub("\n", text[: found.start()]).count("\n") + 1, cause)
    return text, shown + " with a mark" * data.startswith(codecs.BOM_UTF8)


def unify_lines(text: str) -> str:
    """End each line with `\\n`, and drop what joining files, DOS and Markdown leave behind."""
    text = _LINE_END.sub("\n", text).replace("\n\ufeff", "\n").removesuffix("\x1a")
    fence = _FENCE.match(text)
    return text[fence.end() :].rstrip().removesuffix("```") if fence else text


class LineReader:
    """Iterate over lists of lines, each with its ending. A line that is too long is `Broken`.

    `head` has the first lines beforehand: of a pipe, those that have arrived.
    """

    def __init__(self, content: Content, name: str, encoding: str | None) -> None:
        self._content = content
        self._is_pipe = not content.stored.seekable()
        stream = content.unpacked
        if self._is_pipe:
            start = stream.peek(CHUNK_BYTES)
        else:
            origin, start = stream.tell(), stream.read(HEAD_BYTES)
            stream.seek(origin)
        if len(start) >= (io.DEFAULT_BUFFER_SIZE // 2 if self._is_pipe else HEAD_BYTES):
            end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0)
            start = start[: end + end % 2 or None]  # whole characters, in UTF-16 too
        self.codec = choose_codec(start, encoding)
        self.encoding = encoding_name(self.codec)
        text = _decode_start(start[:CHUNK_BYTES], name, self.codec)
        if text.count("\0") > 8 + len(text) / 500:
            raise FileError(name, None, _NOT_TEXT)
        self.head = list(islice(io.StringIO(text, newline=""), HEAD_LINES))

    def __iter__(self) -> Iterator[list[str | Broken]]:
        text = io.TextIOWrapper(self._content.unpacked, self.codec, _MARK, newline="")
        block: list[str | Broken] = []
        size = 0
        try:
            while line := text.readline(MAX_ROW_CHARS + 1):
                block.append(line if len(line) <= MAX_ROW_CHARS else _skip_rest(line, text))
                size += len(line)
                if size >= CHUNK_BYTES or (self._is_pipe and not self._has_more()):
                    yield block
                    block, size = [], 0
            yield block
        finally:
            if not text.closed:
                text.detach()  # or it would close standard input

    def _has_more(self) -> bool:
        try:
            return bool(select.select([self._content.stored], [], [], 0)[0])
        except OSError:  # Windows cannot ask a pipe
            return True


def _decode_start(data: bytes, name: str, codec: str) -> str:
    if data.startswith((b"PK\x03\x04", b"%PDF-")):
        raise FileError(name, None, _NOT_TEXT)
    try:
        return data.decode(codec, _MARK).lstrip("\ufeff")
    except UnicodeError as error:  # from the few codecs that take no handler
        raise FileError(name, None, f"this is not {encoding_name(codec)}: {error}.") from None


def _skip_rest(start: str, text: io.TextIOWrapper) -> Broken:
    n_chars, piece = len(start), start
    while not piece.endswith(("\n", "\r")) and (piece := text.readline(CHUNK_BYTES)):
        n_chars += len(piece)
    cause = f"the line has {n_chars:,} characters and the limit is {MAX_ROW_CHARS:,}: split it"
    return Broken(start[:KEPT_OF_LONG_ROW], cause)
