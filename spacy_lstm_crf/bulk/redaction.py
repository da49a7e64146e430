"""Replacing a text's entities with placeholders, by their character offsets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from typing import Any, NamedTuple
from unicodedata import normalize

from ..annotation import UNSURE_FIELD
from ..errors import InputError
from ..pipeline.by_label import MIN_TOKEN_THRESHOLD, value_for
from ..writing_systems import UNSPACED

# Redaction removes at least the tokens that are this likely to be in an entity of some label.
TOKEN_THRESHOLD = 0.1
MASK_CHAR = "*"


class Style(str, Enum):
    label = "label"  # [PERSON]
    mask = "mask"  # one MASK_CHAR for each character
    pseudonym = "pseudonym"  # [PERSON_1]


class _Removal(NamedTuple):
    start: int
    end: int
    label: str
    prob: float | None
    field: str  # "ents" or UNSURE_FIELD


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


def redact_row(text: str, row: dict[str, Any], style: Style) -> dict[str, Any]:
    """Turn `BatchTagger`'s row for `text` into one that has the redacted `"text"`.

    Unsure entities are removed too, and so is every other mention of an entity's exact text.
    The new row's entities are the placeholders, with their offsets in the redacted text. A row
    with an error has `None` as its text.
    """
    if "error" in row:
        return {"text": None} | row
    found = [
        _Removal(ent["start"], ent["end"], ent["label"], ent["prob"], field)
        for field in ("ents", UNSURE_FIELD)
        for ent in row.get(field, ())
    ]
    redacted: dict[str, Any] = {"text": None, "ents": []}
    pseudonyms = _Pseudonyms()
    pieces: list[str] = []
    done = length = 0  # in the original text, and in the redacted one
    for start, end, label, prob, field in _merge([*found, *_other_mentions(text, found)]):
        if style is Style.mask:
            placeholder = MASK_CHAR * (end - start)
        elif style is Style.pseudonym:
            placeholder = pseudonyms.get(text[start:end], label)
        else:
            placeholder = f"[{label}]"
        pieces += text[done:start], placeholder
        new_start = length + start - done
        done, length = end, new_start + len(placeholder)
        ent = {"start": new_start, "end": length, "label": label, "text": placeholder, "prob": prob}
        redacted.setdefault(field, []).append(ent)
    return redacted | {"text": "".join(pieces) + text[done:]}


class _Pseudonyms:
    """Numbers one text's names by first mention. Case and spacing do not tell names apart."""

    def __init__(self) -> None:
        self._of_name: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def get(self, name: str, label: str) -> str:
        key = " ".join(normalize("NFC", name).casefold().split())
        if key not in self._of_name:
            self._counts[label] += 1
            self._of_name[key] = f"[{label}_{self._counts[label]}]"
        return self._of_name[key]


@cache
def _word_pattern() -> Any:
    """Matches a word or a symbol. In scripts written without spaces, each character is a word."""
    import regex

    # Korean has spaces, but joins particles to a name.
    return regex.compile(rf"[^\W_{UNSPACED}\p{{Hangul}}]+|\S")


def _other_mentions(text: str, found: list[_Removal]) -> Iterator[_Removal]:
    """Find the entities' texts again, as whole words, where the model has not marked them."""
    if not found:
        return
    pattern = _word_pattern()
    names: dict[str, _Removal] = {}
    lengths_by_first_word = defaultdict(set)
    for removal in found:
        name = text[removal.start : removal.end]
        # A lone initial or a punctuation mark identifies nobody, and would match all over.
        if sum(map(str.isalnum, name)) > 1 and (first_word := pattern.match(name)):
            names.setdefault(name, removal)
            lengths_by_first_word[first_word[0]].add(len(name))
    marked = {removal[:2] for removal in found}
    for word in pattern.finditer(text):
        for length in lengths_by_first_word.get(word[0], ()):
            start, end = word.start(), word.start() + length
            if (start, end) in marked or not (source := names.get(text[start:end])):
                continue
            ends_inside_word = end < len(text) and pattern.fullmatch(text, end - 1, end + 1)
            if not ends_inside_word:
                yield source._replace(start=start, end=end, prob=None)


def _merge(removals: list[_Removal]) -> list[_Removal]:
    """Join overlapping removals. The one that starts first, or else the longest, labels them."""
    merged: list[_Removal] = []
    for removal in sorted(removals, key=lambda each: (each.start, -each.end)):
        if merged and removal.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, removal.end))
        else:
            merged.append(removal)
    return merged
