"""Telling a text's encoding from its bytes."""

import codecs
import re

from ..errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NAMES = {"utf-8-sig": "UTF-8 with a mark", "cp932": "Shift-JIS", "cp1252": "Windows-1252"}
_SAMPLE_BYTES = 1 << 18
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def detect_encoding(data: bytes, *, complete: bool = True) -> str:
    """The codec for `data`, one that drops a byte-order mark if there is one.

    Pass `complete=False` for a stream's first bytes, which may end inside a character.
    UTF-8 with a few damaged bytes is still UTF-8, so decoding can fail: the caller knows the
    line. Raises `InputError` if the bytes are not text, or fit no encoding that is detected.
    """
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return codec
    if utf16 := _unmarked_utf16(data[:4096]):
        return utf16
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=complete)
        return "utf-8"
    except UnicodeDecodeError as error:
        line_start = data.rfind(b"\n", max(0, error.start - 4096), error.start)
        start = line_start + 1 if line_start >= 0 else max(0, error.start - 4096)
    sample = data[start : start + _SAMPLE_BYTES]
    as_utf8 = data.decode("utf-8", "replace")
    damaged = as_utf8.count("\ufffd")
    sound = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - damaged
    if sound >= damaged:
        return "utf-8"
    if _is_japanese(sample):
        return "cp932"
    if not _is_western(sample):
        raise InputError(
            "this is not text in UTF-8, UTF-16, Windows-1252 or Shift-JIS. "
            "Name its encoding with --encoding, such as cp1251 or gb18030."
        )
    # Even a minority of sound UTF-8 is no accident: files of two encodings were joined.
    return "utf-8" if sound * 4 >= damaged else "cp1252"


def encoding_name(codec: str) -> str:
    """The name by which users know a codec."""
    return _NAMES.get(codec, codec.upper())


def check_encoding(name: str) -> str:
    """Python's own name for an encoding that a user has named."""
    try:
        "".encode(name).decode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {name!r} is not a text encoding. Try utf-8, cp1252 or shift-jis."
        ) from None


def _unmarked_utf16(head: bytes) -> str | None:
    """In UTF-16, each ASCII character has a zero byte, always on the same side."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(2, len(head) / 50) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _is_japanese(sample: bytes) -> bool:
    """Western text often decodes as Shift-JIS too, but into rare kanji in the midst of words."""
    text = " " + sample.decode("cp932", "replace") + " "
    total = japanese = 0
    for match in _NOT_ASCII.finditer(text):
        total += 1
        pair = match.group().encode("cp932", "ignore")
        if len(pair) != 2 or pair[0] > 0x98:  # not kana, punctuation or a common kanji
            continue
        neighbours = text[match.start() - 1] + text[match.end()]
        in_word = any(char.isascii() and char.isalpha() for char in neighbours)
        quote_and_letter = 0x91 <= pair[0] <= 0x97 and pair[1] < 0x80  # ’s in Windows-1252
        japanese += pair[0] <= 0x83 or not (in_word or quote_and_letter)
    return japanese * 3 > total and text.count("\ufffd") * 20 <= total


def _is_western(sample: bytes) -> bool:
    """Accented letters come one or two at a time; other scripts fill whole words."""
    if re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample):  # not in Windows-1252
        return False
    runs = [len(run) for run in re.findall(rb"[\xa1-\xff]+", sample)]
    return sum(length for length in runs if length > 3) * 2 <= sum(runs)
