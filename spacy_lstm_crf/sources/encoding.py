"""The encoding of a file's bytes."""

import codecs

from charset_normalizer import from_bytes

from ..errors import InputError

# Where the bytes make sense in several, the first wins. The last two have no byte-order mark.
_CODECS = ["utf_32", "utf_16", "utf_8", "cp1252", "cp932", "utf_16_le", "utf_16_be"]
_NAMES = {"cp932": "Shift-JIS", "cp1252": "Windows-1252"}


def choose_codec(data: bytes, given: str | None) -> str:
    """Python's name for the encoding that the user gave, or else for that of `data`.

    Bytes that fit none are read as UTF-8, so that the lines at fault get named.
    """
    if given:
        try:
            "".encode(given).decode(given)
            return codecs.lookup(given).name
        except (LookupError, ValueError):
            advice = "Try utf-8, cp1252 or shift-jis."
            raise InputError(f"--encoding {given!r} is not a text encoding. {advice}") from None
    # charset-normalizer would read a whole UTF-8 file as Windows-1252 because of one bad byte.
    n_ascii, n_utf8 = (len(data.decode(codec, "ignore").encode()) for codec in ("ascii", "utf-8"))
    if n_utf8 - n_ascii >= len(data) - n_utf8 and b"\0" not in data:
        return "utf-8"
    matches = from_bytes(data, cp_isolation=_CODECS, preemptive_behaviour=False)
    found = min((match.encoding for match in matches), key=_CODECS.index, default="utf_8")
    return codecs.lookup(found).name


def encoding_name(codec: str) -> str:
    """The name by which users know a codec."""
    return _NAMES.get(codec, codec.upper())
