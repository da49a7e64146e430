"""Replacing a text's entities with placeholders, by their character offsets."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any
from unicodedata import normalize

from ..errors import InputError
from ..normalization import fold
from ..pipeline.by_label import MIN_TOKEN_THRESHOLD, value_for
from ..writing_systems import UNSPACED
from .without_docs import Finding

# Redaction removes at least the tokens that are this likely to be in an entity of some label.
TOKEN_THRESHOLD = 0.1
MASK_CHAR = "*"
# Names with these labels are often made of common words, such as "World Cup". A name may be a
# person's if it has any other label, or if its probability is below `_SURE`.
_IMPERSONAL_LABEL = re.compile(
    "ORG|ORGANI[SZ]ATION|LOC|LOCATION|GPE|FAC|PLACE|MISC|NORP|EVENT|PRODUCT|WORK_OF_ART|LAW"
    "|LANGUAGE|DATE|TIME|MONEY|QUANTITY|PERCENT|CARDINAL|ORDINAL",
    re.IGNORECASE,
)
_SURE = 0.8
_NUMBER_OR_ADDRESS = re.compile(r"[0-9@]|://|[a-z]\.[a-z]{2}")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_ASCII_WORD = re.compile("([A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+)")
_NAME_WORD = re.compile(r"[^\s!-@[-`{-~・·]{2,}")  # anything but spaces and punctuation
_MAX_GAP = 3  # characters between two words of a name
_MAX_NAME = 200  # characters

# Words in lower case and without accents.
Phrase = tuple[str, ...]


class Style(str, Enum):
    label = "label"  # [PERSON]
    mask = "mask"  # one MASK_CHAR for each character
    pseudonym = "pseudonym"  # [PERSON_1]


def read_style(style: str | None) -> Style | None:
    """Return the `Style` with this name, or raise `InputError`."""
    try:
        return None if style is None else Style(style)
    except ValueError:
        raise InputError(f"redact must be label, mask or pseudonym, not {style!r}.") from None


def token_thresholds(
    saved: dict[str, float], min_prob: dict[str, float], labels: Iterable[str]
) -> dict[str, float]:
    """Return the `token_threshold` with which to decode for redaction.

    For each label it is the lowest of `TOKEN_THRESHOLD`, the pipeline's `saved` threshold and the
    caller's `min_prob`. No option can therefore leave more of a text in the clear.
    """
    # A `min_prob` of 0 means "do not filter", and not "remove every word".
    asked = {label: max(p, MIN_TOKEN_THRESHOLD) if p else 1.0 for label, p in min_prob.items()}
    return {
        label: min(TOKEN_THRESHOLD, value_for(saved, label, 1.0), value_for(asked, label, 1.0))
        for label in labels
    }


def redact_text(
    text: str, findings: list[Finding], style: Style, stop_words: frozenset[str] = frozenset()
) -> tuple[str, list[Finding]]:
    """Replace the findings, which may overlap, and their other mentions in `text`.

    stop_words: Words that are too common to remove in lower case, even if a name has them.
    Returns the redacted text, and the placeholders with their offsets in it.
    """
    pseudonyms: dict[Phrase, str] = {}
    counts: Counter[str] = Counter()
    pieces: list[str] = []
    placeholders = []
    done = length = 0  # in the original text, and in the redacted one
    removals = [*findings, *_other_mentions(text, findings, stop_words)] if findings else []
    for start, end, label, prob, is_sure in _merge(removals):
        if style is Style.mask:
            placeholder = MASK_CHAR * (end - start)
        elif style is Style.pseudonym:
            name = _phrase(fold(text[start:end]).text) or (text[start:end],)
            if name not in pseudonyms:
                counts[label] += 1
                pseudonyms[name] = f"[{label}_{counts[label]}]"
            placeholder = pseudonyms[name]
        else:
            placeholder = f"[{label}]"
        pieces += text[done:start], placeholder
        new_start = length + start - done
        done, length = end, new_start + len(placeholder)
        placeholders.append((new_start, length, label, prob, is_sure))
    return "".join(pieces) + text[done:], placeholders


def _merge(removals: list[Finding]) -> list[Finding]:
    """Join overlapping removals. The one that starts first, or else the longest, labels them."""
    merged: list[Finding] = []
    for removal in sorted(removals, key=lambda each: (each[0], -each[1])):
        if not merged or removal[0] >= merged[-1][1]:
            merged.append(removal)
        elif removal[1] > merged[-1][1]:
            merged[-1] = merged[-1][0], removal[1], *merged[-1][2:]
    return merged


def _other_mentions(
    text: str, findings: list[Finding], stop_words: frozenset[str]
) -> Iterator[Finding]:
    """Find the names, and their distinctive words, wherever else they are in `text`."""
    left = _words_outside(text, findings)
    sources: dict[Phrase, tuple[str, bool, bool]] = {}
    lengths: dict[str, set[int]] = {}
    for start, end, label, prob, is_sure in findings:
        if end - start > _MAX_NAME:
            continue
        is_personal = not _IMPERSONAL_LABEL.fullmatch(label) or (prob is not None and prob < _SURE)
        variants, clues = _variants(text[start:end], is_personal, stop_words)
        if left.isdisjoint(clues):  # as for most names, which saves a search of the text
            continue
        for phrase, in_any_case in variants:
            if phrase not in sources or in_any_case and not sources[phrase][2]:
                sources[phrase] = label, is_sure, in_any_case
                lengths.setdefault(phrase[0], set()).add(len(phrase))
    if not sources:
        return
    folded = fold(text)
    parts = _word_pattern(folded.text).split(folded.text)  # Gaps and words take turns.
    keys, offsets = _keys(parts[1::2]), list(accumulate(map(len, parts)))
    for first in [place for place, key in enumerate(keys) if key in lengths]:
        for length in lengths[keys[first]]:
            end = first + length
            if end > len(keys) or not (source := sources.get(keys[first:end])):
                continue
            label, is_sure, in_any_case = source
            is_close = max(map(len, parts[2 * first + 2 : 2 * end : 2]), default=0) <= _MAX_GAP
            if is_close and (in_any_case or not parts[2 * first + 1].islower()):
                span = folded.original_span(offsets[2 * first], offsets[2 * end - 1])
                yield *span, label, None, is_sure


def _words_outside(text: str, findings: list[Finding]) -> set[str]:
    """The words that no finding covers, without accents: as written, and in lower case."""
    edges = [0, *(edge for finding in _merge(findings) for edge in finding[:2]), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    chunks = set(fold(",".join(gaps)).text.split())
    # Most chunks are a word in lower case already.
    rest = " ".join([c for c in chunks if not (c.islower() and c.isalpha() and c.isascii())])
    words = _without_accents(" ".join(_word_pattern(rest).findall(rest)))
    return chunks.union(words.split(), words.casefold().split())


@lru_cache(maxsize=20_000)
def _variants(
    name: str, is_personal: bool, stop_words: frozenset[str]
) -> tuple[tuple[tuple[Phrase, bool], ...], tuple[str, ...]]:
    """The ways in which `name` may recur, and the words that would give one of them away.

    Each way is a phrase, and whether it counts in lower case too.
    """
    name = fold(name).text
    whole = _phrase(name)
    joined = "".join(whole)
    if len(joined) < 2:  # A lone initial or a symbol identifies nobody, and would match all over.
        return (), ()
    is_common = joined in stop_words or len(joined) < 3 and not is_personal
    variants = [(whole, name.islower() or not is_common)]
    if len(whole) > 1 and not _NUMBER_OR_ADDRESS.search(name):
        for word in _NAME_WORD.findall(name):
            is_common = word.lower() in stop_words
            # The lower-case words of a name that has capitals are particles, such as "van".
            is_particle = word.islower() and (is_common or not name.islower())
            if not is_particle and (is_personal or not is_common) and (phrase := _phrase(word)):
                variants.append((phrase, is_personal and not is_common))
        if is_personal and len(whole[-1]) > 4:  # as in a user name
            variants += [((whole[0][0] + whole[-1],), True), ((whole[-1] + whole[0][0],), True)]
    variants += [(("".join(phrase),), case) for phrase, case in variants if len(phrase) > 1]
    clues = [max(whole, key=len)]
    for (word, *others), in_any_case in variants:
        if not others:
            clues += [word] if in_any_case else [word.title(), word.upper()]
    clues += [word.title() for word in whole if word not in stop_words and len(word) > 1]
    if not name.isascii():  # Where each character is a word, any one of them may be left.
        clues += whole
    return tuple(variants), tuple(clues)


def _phrase(name: str) -> Phrase:
    return _keys(_word_pattern(name).findall(name))


def _keys(words: list[str]) -> Phrase:
    return tuple(_without_accents(" ".join(words)).casefold().split(" ")) if words else ()


def _without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", normalize("NFD", text))


def _word_pattern(text: str) -> Any:
    """Matches a number or a word. A word also ends at a change of case, as in `IvoMaric`."""
    return _ASCII_WORD if text.isascii() else _unicode_word_pattern()


@cache
def _unicode_word_pattern() -> Any:
    import regex

    # Where there are no spaces, each character is a word. Korean joins particles to a name.
    alone = rf"[{UNSPACED}\p{{Hangul}}]"
    word = rf"\p{{Lu}}?[[\p{{L}}\p{{M}}]--\p{{Lu}}--{alone}]+|\p{{Lu}}+(?!\p{{Ll}})"
    return regex.compile(rf"(?V1)({word}|[{alone}--\p{{P}}]|\d+)")
