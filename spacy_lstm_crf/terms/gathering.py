"""The user's term lists, read and labelled, and what they match."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..errors import InputError
from ..models.term_list import Pattern, TermList, check_pattern
from ..progress import Console
from ..sources.messages import count
from .matches import match_docs
from .reading import read_terms

Source = str | PathLike
Terms = Source | Sequence[Source] | Mapping[str, Source | Iterable[str]]

_MATCHES_SHOWN = 25


def gather_terms(
    terms: Terms, labels: Collection[str], console: Console, *, columns: str | None = None
) -> list[Pattern]:
    """All the lists as patterns. A label that is one of `labels` but for its case becomes that."""
    own = {label.casefold(): label for label in labels}
    patterns: list[Pattern] = []
    for label, source in _with_labels(terms):
        if isinstance(source, str | PathLike):
            path = Path(source).expanduser()
            default = min(labels) if len(labels) == 1 else path.name.partition(".")[0].upper()
            patterns += read_terms(path, label, default_label=default or "TERM")
        else:
            patterns += ({"label": label, "pattern": term} for term in source)
    pairs = map(check_pattern, patterns)
    patterns = [
        {"label": label if label in labels else own.get(label.casefold(), label), "pattern": term}
        for label, term in pairs
    ]
    if not patterns:
        raise InputError("There are no terms in the lists.")
    sizes = Counter(pattern["label"] for pattern in patterns).most_common()
    console.say("Terms: " + ", ".join(f"{label} ({number:,})" for label, number in sizes))
    return patterns


def _with_labels(terms: Terms) -> Iterator[tuple[str | None, Any]]:
    if isinstance(terms, Mapping):
        yield from terms.items()
        return
    for source in [terms] if isinstance(terms, str | PathLike) else terms:
        label, equals, path = str(source).partition("=")
        # A file's own name may have an equals sign in it.
        is_labelled = equals and isinstance(source, str) and not Path(source).exists()
        yield (label or None, path) if is_labelled else (None, source)


def show_matches(terms: TermList, docs: Sequence[Doc], console: Console) -> None:
    """Say which terms match most, since one bad term there outweighs thousands of good ones."""
    counts = Counter(
        (" ".join(doc[match.start : match.end].text.split()), match.label or "ambiguous")
        for doc, matches in zip(docs, match_docs(docs, terms), strict=True)
        for match in matches
    )
    if not counts:
        console.say("Warning: no term occurs in the text, so the list cannot help.")
        return
    shown = [
        f"{text}{f' [{label}]' * (len(terms.labels) > 1)} ({number:,})"
        for (text, label), number in counts.most_common(_MATCHES_SHOWN)
    ]
    console.say(
        f"The terms match {count(counts.total(), 'time')}. Strike from your list any of these, the "
        f"most frequent, that is no entity: {', '.join(shown)}"
    )
