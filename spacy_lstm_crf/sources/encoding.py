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
    matches = from_bytes(data, cp_isolation=_candidates(data), preemptive_behaviour=False)
    found = min((match.encoding for match in matches), key=_CODECS.index, default="utf_8")
    return codecs.lookup(found).name


def encoding_name(codec: str) -> str:
    """The name by which users know a codec."""
    return _NAMES.get(codec, codec.upper())


def _candidates(data: bytes) -> list[str]:
    """Leave out the encodings in which nearly any bytes make sense, where they would misread."""
    if b"\0" in data:
        return _CODECS
    n_ascii = len(data.decode("ascii", "ignore"))
    n_utf8 = len(data.decode("utf-8", "ignore").encode()) - n_ascii
    return _CODECS[:3] if 2 * n_utf8 >= len(data) - n_ascii else _CODECS[:5]  # UTF-8, if damaged
