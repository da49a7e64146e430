"""Find the character offsets of entities that are given only as strings, as LLMs give them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import regex

# These scripts put no space between words, or in Korean between a name and its particle, so a
# match may start and end at any of their characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[\w--[_{_UNSPACED}]]"
# A match never starts or ends inside a unit: a word, a number such as 1,000.5, or one character.
# A soft hyphen does not end a word. Nor does an underscore between letters, though one at a word's
# edge does, as that is Markdown's emphasis.
_UNIT = regex.compile(
    rf"(?V1){_LETTER}(?:_*+{_LETTER}|\u00ad|(?<=\d)[.,](?=\d)|(?<=n)['’](?=t\b))*"
    r"|(?![\s\p{Cf}])\X"
)
_PLAIN_PUNCTUATION = str.maketrans("‘’ʼ“”‐‑‒–—−", "'''\"\"------", "\u00ad")


class Alignment(NamedTuple):
    """The result of `align_mentions`."""

    spans: list[tuple[int, int, str]]  # Start, end and label. Sorted, and not overlapping.
    unplaced: list[tuple[str, str]]  # The distinct mentions that no span stands for.


class _Occurrence(NamedTuple):
    start: int
    end: int
    spelling: str


def align_mentions(text: str, mentions: Iterable[tuple[str, str]]) -> Alignment:
    """Place each mention, a pair of a string and a label, on its occurrences in `text`.

    - A string labels all of its occurrences, but never one inside a longer word.
    - An occurrence may have more capitals than the string ("Aspirin" for "aspirin"). Other changes
      of case or spacing count only if the string occurs in no closer form, so that "US" does not
      label "us". The styles of quotes, dashes and accents never matter.
    - Longer strings are placed first, and shorter ones only where the text is still free.
    - A string that is listed under several labels gives them to its occurrences in order. Any
      further occurrences get the last label.

    Returns the spans, and the mentions that could not be placed.
    """
    listed = [(string, label, _spelling(string)) for string, label in mentions]
    labels: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for _, label, spelling in listed:
        if spelling:
            labels[_key(spelling)][spelling].append(label)
    occurrences = _find_occurrences(text, labels)

    spans = []
    placed = set()
    is_taken = bytearray(len(text))
    for key in sorted(occurrences, key=lambda key: (-len(key), occurrences[key][0])):
        used: dict[str, int] = defaultdict(int)
        for (start, end, _), spelling in _pair_up(occurrences[key], list(labels[key])):
            if is_taken.find(1, start, end) < 0:
                is_taken[start:end] = b"\x01" * (end - start)
                own = labels[key][spelling]
                label = own[min(used[spelling], len(own) - 1)]
                used[spelling] += 1
                spans.append((start, end, label))
                placed.add((key, label))
    unplaced = [
        (string, label) for string, label, own in listed if (_key(own), label) not in placed
    ]
    return Alignment(sorted(spans), list(dict.fromkeys(unplaced)))


def _normalize(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).translate(_PLAIN_PUNCTUATION)


def _spelling(string: str) -> str:
    """The units of a string, normalised and joined by single spaces. Case is kept."""
    return " ".join(map(_normalize, _UNIT.findall(string)))


def _key(spelling: str) -> str:
    """What is left of a spelling when case and spacing are ignored."""
    return spelling.replace(" ", "").casefold()


def _find_occurrences(text: str, keys: Iterable[str]) -> dict[str, list[_Occurrence]]:
    """Every run of whole units in `text` that spells one of `keys`."""
    units = list(_UNIT.finditer(text))
    spellings = [_normalize(unit[0]) for unit in units]
    unit_keys = list(map(_key, spellings))
    joined = "".join(unit_keys)
    unit_at = {place: i for i, place in enumerate(accumulate(map(len, unit_keys), initial=0))}
    found = defaultdict(list)
    for key in keys:
        place = -1
        while (place := joined.find(key, place + 1)) >= 0:
            if place in unit_at and place + len(key) in unit_at:
                first, end = unit_at[place], unit_at[place + len(key)]
                spelling = " ".join(spellings[first:end])
                found[key].append(_Occurrence(units[first].start(), units[end - 1].end(), spelling))
    return found


def _pair_up(
    occurrences: list[_Occurrence], spellings: list[str]
) -> Iterator[tuple[_Occurrence, str]]:
    """Pair occurrences with the listed spellings of one key, leaving out those that fit none."""
    closest: dict[str, str | None] = {}
    for written in {occurrence.spelling for occurrence in occurrences}:
        fitting = (one for one in spellings if _differs_by_capitals(one, written))
        closest[written] = written if written in spellings else next(fitting, None)
    unmatched = next((one for one in spellings if one not in closest.values()), None)
    for occurrence in occurrences:
        if spelling := closest[occurrence.spelling] or unmatched:
            yield occurrence, spelling


def _differs_by_capitals(listed: str, written: str) -> bool:
    """Whether `written` is `listed` with none or some of its letters in upper case."""
    pairs = zip(listed, written, strict=False)
    return len(listed) == len(written) and all(a in (b, b.lower()) for a, b in pairs)
