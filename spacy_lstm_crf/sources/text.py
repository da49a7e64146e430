"""Bytes to text."""

import codecs
import re

from charset_normalizer import from_bytes

from ..errors import InputError
from .messages import FileError

NOT_TEXT = (
    "it is not text, or it needs --encoding. A compressed file's name must end in .gz, .bz2 or "
    ".xz. Unpack a tar archive or a zip inside a zip, and save an .xls as .xlsx or CSV."
)
# Where the bytes make sense in several, the first wins. The last two have no byte-order mark.
_CODECS = ["utf_32", "utf_16", "utf_8", "cp1252", "cp932", "utf_16_le", "utf_16_be"]
_NAMES = {"cp932": "Shift-JIS", "cp1252": "Windows-1252"}
# An accented letter or a curly quote in UTF-8, which Windows-1252 would show as "Ã©" or "â€™".
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
# Two carriage returns come from writing Windows line ends through a file in text mode.
_LINE_END = re.compile(r"\r\r?\n|\r")


def choose_codec(data: bytes, given: str | None) -> str:
    """Python's name for the encoding that the user gave, or else for that of `data`.

    Bytes that fit no encoding, or mix two, count as UTF-8, so that the lines at fault get named.
    """
    if given:
        try:
            "".encode(given).decode(given)
            return codecs.lookup(given).name
        except (LookupError, ValueError):
            advice = "Try utf-8, cp1252 or shift-jis."
            raise InputError(f"--encoding {given!r} is not a text encoding. {advice}") from None
    # charset-normalizer rejects even valid UTF-8 if the text is full of symbols.
    if b"\0" not in data and data.decode("utf-8", "ignore").encode() == data:
        return "utf-8"
    matches = from_bytes(data, cp_isolation=_CODECS, preemptive_behaviour=False)
    found = min((match.encoding for match in matches), key=_CODECS.index, default="utf_8")
    is_mixed = found == "cp1252" and _UTF8_CHARACTER.search(data)
    return "utf-8" if is_mixed else codecs.lookup(found).name


def encoding_name(codec: str) -> str:
    """The name by which users know a codec."""
    return _NAMES.get(codec, codec.upper())


def decode(data: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """The text of the file `name` without any byte-order mark, and the name of its encoding."""
    codec = choose_codec(data, encoding)
    if data.startswith(b"%PDF-"):
        raise FileError(name, None, NOT_TEXT)
    before, zero, _ = data.decode(codec, "replace").partition("\0")
    if zero:
        raise FileError(name, before.count("\n") + 1, f"a zero byte: {NOT_TEXT}")
    try:
        return data.decode(codec).lstrip("\ufeff"), encoding_name(codec)
    except UnicodeDecodeError as error:
        line = unify_lines(data[: error.start].decode(codec, "replace")).count("\n") + 1
        cause = (
            f"the bytes here are not valid {encoding_name(codec)}. The file is damaged or mixes "
            "encodings. If all of it is in another one, save it as UTF-8 or give --encoding."
        )
        raise FileError(name, line, cause) from None


def unify_lines(text: str) -> str:
    """End each line with `\\n`, and drop the marks that joining files and DOS leave behind."""
    return _LINE_END.sub("\n", text).replace("\n\ufeff", "\n").removesuffix("\x1a")
