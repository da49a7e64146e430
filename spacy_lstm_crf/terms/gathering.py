"""Reading all of the user's term lists, and showing what they match."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..errors import InputError
from ..models.term_list import MAX_LABELS, Pattern, TermList, check_pattern
from ..progress import Console
from ..sources.messages import count
from .columns import TermColumns
from .reading import read_terms
from .weak_labels import match_docs

_Path = str | PathLike
Terms = _Path | Sequence[_Path] | Mapping[str, _Path | Iterable[str]]

_MATCHES_SHOWN = 25


def gather_terms(
    terms: Terms,
    labels: Collection[str],
    console: Console,
    *,
    columns: str | None = None,
    encoding: str | None = None,
) -> list[Pattern]:
    """Read the term lists, print how they were read, and return them as `entity_ruler` patterns.

    `terms` is a path, several (each perhaps as `LABEL=path`), or a mapping from labels to paths or
    to strings. A label that differs only in case from one of `labels`, the gold data's, takes that
    spelling. `columns` and `encoding` are the values of `--term-columns` and `--encoding`.
    """
    chosen = TermColumns.parse(columns) if columns else None
    sources = list(_with_labels(terms))
    patterns: list[Pattern] = []
    for label, source in sources:
        if isinstance(source, str | PathLike):
            path = Path(source).expanduser()
            default = min(labels) if len(labels) == 1 else path.name.partition(".")[0].upper()
            patterns += read_terms(
                path,
                label,
                default_label=default or "TERM",
                columns=chosen,
                encoding=encoding,
                is_only_list=len(sources) == 1,
                console=console,
            )
        else:
            pairs = (check_pattern({"label": label, "pattern": term}) for term in source)
            patterns += ({"label": name, "pattern": term} for name, term in pairs)
    if not patterns:
        raise InputError("There are no terms in the lists.")
    # The last spelling wins: the gold data's, or else the commonest, or else that in capitals.
    counts = Counter(pattern["label"] for pattern in patterns)
    ranked = sorted(counts, key=lambda label: (counts[label], label.isupper()))
    spellings = {label.casefold(): label for label in (*ranked, *labels)}
    patterns = [
        one if one["label"] in labels else {**one, "label": spellings[one["label"].casefold()]}
        for one in patterns
    ]
    sizes = Counter(pattern["label"] for pattern in patterns).most_common()
    if len(sizes) > MAX_LABELS:
        cause = f"The terms have {len(sizes):,} labels, and the limit is {MAX_LABELS}."
        raise InputError(f"{cause} Give a list's terms all one label, as in --terms LABEL=FILE.")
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
    """Print the most frequent matches. One bad term among them outweighs many good ones."""
    counts = Counter(
        (" ".join(doc[match.start : match.end].text.split()), match.label or "ambiguous")
        for doc, matches in zip(docs, match_docs(docs, terms), strict=True)
        for match in matches
    )
    if not counts:
        console.say("Warning: no term occurs in the text, so the list cannot help.")
        return
    shown = []
    for (text, label), number in counts.most_common(_MATCHES_SHOWN):
        name = f"{text} [{label}]" if len(terms.labels) > 1 else text
        shown.append(f"{name} ({number:,})")
    console.say(
        f"The terms match {count(counts.total(), 'time')}. Strike from your list any of these, the "
        f"most frequent, that is no entity: {', '.join(shown)}"
    )
