"""Finding where the names that were found in a text recur in it, in whole or in part.

The text and the names are squeezed: reduced to their letters and digits, in lower case and without
accents. `Ivo Marić`, `IVO_MARIC` and `ivomaric` are then the same substring.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy

from ..normalization import fold
from ..writing_systems import UNSPACED
from .without_docs import Finding

# Names with these labels are often made of common words, such as "World Cup". A name may be a
# person's if it has any other label, or if its probability is below `_SURE`.
_IMPERSONAL_LABELS = {
    "ORG", "ORGANISATION", "ORGANIZATION", "LOC", "LOCATION", "GPE", "FAC", "PLACE", "MISC", "NORP",
    "EVENT", "PRODUCT", "WORK_OF_ART", "LAW", "LANGUAGE", "DATE", "TIME", "MONEY", "QUANTITY",
    "PERCENT", "CARDINAL", "ORDINAL",
}  # fmt: skip
_SURE = 0.8
_MAX_NAME = 200  # characters
_MAX_SEARCHES = 200  # For more strings than this, one pass over the text's words is faster.
_NUMBER_OR_ADDRESS = re.compile(r"[0-9@]|://|[a-z]\.[a-z]{2}")
_NAME_WORD = re.compile(r"[^\s!-@[-`{-~・·]{2,}")  # anything but spaces and punctuation
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_WITHOUT_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "ß": "ss"})
_WIDE_GAP = " " * 4


class _PlainLetters(dict):
    """For `str.translate`: a small letter without accents, a digit, or else a space."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        bare = _ACCENTS.sub("", unicodedata.normalize("NFD", char))
        plain = " "
        if bare and unicodedata.category(char)[0] in "LMN":
            plain = (bare if len(bare) == 1 else char).casefold()[0]
        if code < 0x10000:  # This bounds the table's size.
            self[code] = plain
        return plain


_PLAIN = _PlainLetters(str.maketrans("łŁøØđĐı", "llooddi"))


class Variant(NamedTuple):
    """A way in which a name may recur."""

    letters: str  # squeezed
    in_lower_case: bool
    has_gaps: bool

    def fits(self, text: str, start: int, end: int) -> bool:
        """Whether these characters, which squeeze to `letters`, are a mention."""
        mention = text[start:end]
        if mention.islower() and not self.in_lower_case:
            return False
        if not (_word_edge().match(text, start) and _word_edge().match(text, end)):
            return False
        if self.has_gaps:
            return _WIDE_GAP not in mention.translate(_PLAIN)
        return len(_ACCENTS.sub("", mention)) == len(self.letters)


def to_plain(text: str) -> str:
    """`text` in lower case and without accents, with spaces for all but letters and digits."""
    return (text if text.isascii() else fold(text).text).translate(_PLAIN)


def find_other_mentions(
    text: str, findings: list[Finding], stop_words: frozenset[str]
) -> Iterator[Finding]:
    """Yield the mentions of the findings' names, and of their distinctive words.

    stop_words: Words that are too common to count in lower case, even if a name has them.
    """
    names, outside, folded = _names(text, findings), _blank_out(text, findings), fold(text)
    plain = folded.text.translate(_PLAIN)
    squeezed, rest = plain.replace(" ", ""), to_plain(outside).replace(" ", "")
    # Most names have no other mention. Among a few names, two quick tests rule those out.
    is_few = len(names) <= _MAX_SEARCHES
    wanted: dict[str, dict[Variant, Finding]] = {}
    for name, finding in names:
        if is_few and name.isascii() and not any(map(rest.__contains__, to_plain(name).split())):
            continue
        _, _, label, prob, _ = finding
        is_personal = label.upper() not in _IMPERSONAL_LABELS or (prob is not None and prob < _SURE)
        for variant in _variants(name, is_personal, stop_words):
            letters = variant.letters
            # A name of several words may also have been found in part.
            if not is_few or letters in rest or variant.has_gaps and squeezed.count(letters) > 1:
                wanted.setdefault(letters, {}).setdefault(variant, finding)
    if not wanted:
        return
    for letters, start, end in _occurrences(wanted, folded.text, plain):
        span = folded.original_span(start, end)
        if outside[slice(*span)].isspace():
            continue
        for variant, (_, _, label, _, is_sure) in wanted[letters].items():
            if variant.fits(folded.text, start, end):
                yield *span, label, None, is_sure


def _blank_out(text: str, findings: list[Finding]) -> str:
    """`text` with a space for each character of the findings."""
    pieces, done = [], 0
    for start, end, _, _, _ in sorted(findings, key=itemgetter(0)):
        if end > done:
            pieces.append(text[done:start].ljust(end - done))
            done = end
    return "".join(pieces) + text[done:]


def _names(text: str, findings: list[Finding]) -> list[tuple[str, Finding]]:
    """Each finding with its name, and with the other ways to spell an umlaut or a sharp s."""
    names = [(text[each[0] : each[1]], each) for each in findings if each[1] - each[0] <= _MAX_NAME]
    if not text.isascii():
        for name, finding in names.copy():
            composed = unicodedata.normalize("NFC", name)
            others = {composed.translate(_WITHOUT_UMLAUTS), composed.replace("ss", "ß")}
            names += [(other, finding) for other in others - {composed}]
    return names


@lru_cache(maxsize=20_000)
def _variants(name: str, is_personal: bool, stop_words: frozenset[str]) -> list[Variant]:
    """The whole name, its distinctive words, and the user names that it suggests."""
    name = name if name.isascii() else fold(name).text
    words = to_plain(name).split()
    whole = "".join(words)
    if len(whole) < 2:  # A lone initial or a symbol identifies nobody, and would match all over.
        return []
    is_common = whole in stop_words or len(whole) < 3 and not is_personal
    variants = [Variant(whole, name.islower() or not is_common, not _is_one_word(name))]
    if len(words) == 1 or _NUMBER_OR_ADDRESS.search(name):
        return variants
    for part in dict.fromkeys(_NAME_WORD.findall(name) + name.split()):
        letters = to_plain(part).replace(" ", "")
        is_common = letters in stop_words
        # The lower-case words of a name that has capitals are particles, such as "van".
        is_particle = part.islower() and (is_common or not name.islower())
        if len(letters) > 1 and not is_particle and (is_personal or not is_common):
            variants.append(Variant(letters, is_personal and not is_common, not _is_one_word(part)))
    first, last = words[0], words[-1]
    if is_personal and len(last) > 4:
        user_names = first[0] + last, last + first[0], last + first
        variants += [Variant(letters, True, False) for letters in user_names]
    return variants


def _is_one_word(name: str) -> bool:
    """`Andover` is, and so does not match `and over`. `McAdam` is not."""
    return name.isalpha() and (name.istitle() or name.isupper() or name.islower())


def _occurrences(
    variants: Collection[str], text: str, plain: str
) -> Iterator[tuple[str, int, int]]:
    """Each variant in the squeezed text, with its start and end in `text`."""
    squeezed, found = plain.replace(" ", ""), []
    places = (numpy.frombuffer(plain.encode("utf-32-le"), "<u4") != ord(" ")).nonzero()[0]
    if len(variants) <= _MAX_SEARCHES:
        for variant in variants:
            at = -1
            while (at := squeezed.find(variant, at + 1)) >= 0:
                found.append((variant, at))
    else:
        lengths: dict[str, set[int]] = {}
        for variant in variants:
            lengths.setdefault(variant[:2], set()).add(len(variant))
        edges = places.searchsorted([edge.start() for edge in _word_edge().finditer(text)])
        for at in numpy.unique(edges).tolist():
            tried = (squeezed[at : at + n] for n in lengths.get(squeezed[at : at + 2], ()))
            found += [(variant, at) for variant in tried if variant in variants]
    for variant, at in found:
        yield variant, places.item(at), places.item(at + len(variant) - 1) + 1


@cache
def _word_edge() -> Any:
    """Matches outside words and numbers. A word also ends at a change of case, as in `IvoMaric`."""
    import regex

    # Where there are no spaces, each character is a word. Korean joins particles to a name.
    letter = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}\p{{Hangul}}\u0300-\u036f]]"
    inside = rf"(?<={letter})(?!\p{{Lu}}){letter}|(?<=\p{{Lu}})\p{{Lu}}(?!\p{{Ll}})|(?<=\d)\d"
    return regex.compile(rf"(?V1)(?!{inside})|(?<=\\[nrt])")  # JSON escapes a line break.
