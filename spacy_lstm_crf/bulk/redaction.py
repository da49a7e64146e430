"""Replacing a text's entities with placeholders, by their character offsets."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum

from ..errors import InputError
from ..pipeline.by_label import MIN_TOKEN_THRESHOLD, value_for
from .other_mentions import find_other_mentions, to_plain
from .without_docs import Finding

# Redaction removes at least the tokens that are this likely to be in an entity of some label.
TOKEN_THRESHOLD = 0.1
MASK_CHAR = "*"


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
    pseudonyms: dict[str, str] = {}
    counts: Counter[str] = Counter()
    pieces: list[str] = []
    placeholders = []
    done = length = 0  # in the original text, and in the redacted one
    removals = [*findings, *find_other_mentions(text, findings, stop_words)] if findings else []
    for start, end, label, prob, is_sure in _merge(removals):
        if style is Style.mask:
            placeholder = MASK_CHAR * (end - start)
        elif style is Style.pseudonym:
            name = " ".join(to_plain(text[start:end]).split()) or text[start:end]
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
