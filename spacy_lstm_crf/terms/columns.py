"""Which columns of a term list hold its terms, their synonyms and their labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..sources.fields import plain
from ..sources.messages import quote

# These are matched against `column_key`, and those that come first in a tuple are preferred.
TERM_NAMES = (
    *("pattern", "term", "terms", "name", "names", "text", "phrase", "keyword", "keywords"),
    *("word", "preflabel", "preferredlabel", "preferredname", "preferredterm"),
)
_LABEL_NAMES = ("label", "type", "entitytype", "entitylabel", "category", "class", "tag", "entity")
_QUALIFIED_TERM = re.compile(r"(.*)(?:name|term)s?|name[a-z]{2}")  # Common name, name_en
_NOT_TERMS = re.compile(r".*(id|code|ur[il]|label|type|category|class|tag)")
_SYNONYMS = re.compile(
    r".*(synonyms?|alias(es)?)(names?|symbols?)?|aka|variants?"
    r"|(alt|alternate|alternative|other)(name|label|term|spelling)s?"
)
ADVICE = (
    'Name the columns with --term-columns, as in --term-columns "Common name,Synonyms,label=Type".'
)


@dataclass(frozen=True)
class TermColumns:
    """Names of columns. A cell of `synonyms` may hold several terms."""

    term: str
    synonyms: tuple[str, ...] = ()
    label: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.term, *self.synonyms, *filter(None, [self.label])]

    @classmethod
    def parse(cls, value: str) -> "TermColumns":
        """Read the value of `--term-columns`, such as `Common name,Synonyms,label=Type`."""
        parts = [part.strip() for part in value.split(",") if part.strip()]
        labels = [part[6:].strip() for part in parts if part.lower().startswith("label=")]
        terms = [part for part in parts if not part.lower().startswith("label=")]
        if not terms or len(labels) > 1:
            raise InputError(f"--term-columns is {quote(value)}. {ADVICE}")
        return cls(terms[0], tuple(terms[1:]), labels[0] if labels else None)

    def among(self, names: Sequence[str]) -> "TermColumns | None":
        """These columns as `names` spells them, or `None` if one is missing. 1 is the first."""
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {plain(name): name for name in names} | {name: name for name in names}
        found = [known.get(name) or known.get(plain(name), "") for name in self.names]
        if not all(found):
            return None
        label = found.pop() if self.label else None
        return TermColumns(found[0], tuple(found[1:]), label)

    def describe(self, names: Sequence[str]) -> list[str]:
        """Say what is taken from which of a file's columns, `names`."""
        parts = [f"terms from {quote(self.term)}"]
        parts += [f"synonyms from {quote(name)}" for name in self.synonyms]
        if self.label:
            parts.append(f"labels from {quote(self.label)}")
        if unused := [name for name in names if name not in self.names]:
            parts.append(f"not using {quote(unused, 200)}")
        return parts if len(names) > 1 else []


def column_key(name: str) -> str:
    """A name without case, punctuation or an RDF prefix. JSON-LD's `@type` is no column at all."""
    return "" if name.startswith("@") else plain(re.sub(r"^\S*[:#](?=\w)", "", name))


def is_term_column(name: str) -> bool:
    key = column_key(name)
    is_qualified = _QUALIFIED_TERM.fullmatch(key) and not is_synonym_column(name)
    return key in TERM_NAMES or bool(is_qualified)


def is_synonym_column(name: str) -> bool:
    return _SYNONYMS.fullmatch(column_key(name)) is not None


def is_label_column(name: str) -> bool:
    return column_key(name) in _LABEL_NAMES


def is_term_or_label(name: str) -> bool:
    return is_term_column(name) or is_label_column(name)


def choose_columns(names: Sequence[str]) -> TermColumns | None:
    """The columns that their `names` point to, or `None` if that of the terms is not clear.

    With no usual name for them, the terms are in the first column, provided that it is not named
    as ids or labels and that all the others hold labels or synonyms.
    """
    by_key = {column_key(name): name for name in reversed(names)}
    synonyms = tuple(filter(is_synonym_column, names))
    candidates = [by_key[key] for key in TERM_NAMES if key in by_key][:1]
    candidates = candidates or list(filter(is_term_column, names))
    if not candidates and all(name in synonyms or is_label_column(name) for name in names[1:]):
        is_other = len(names) > 1 and _NOT_TERMS.fullmatch(column_key(names[0]))
        candidates = [] if is_other else [names[0]]
    if len(candidates) != 1:
        return None
    term = candidates[0]
    qualified = _QUALIFIED_TERM.fullmatch(column_key(term))
    qualifier = (qualified and qualified[1]) or ""  # place_type goes with place_name.
    keys = [*_LABEL_NAMES, *(qualifier + key for key in _LABEL_NAMES)]
    label = next((by_key[key] for key in keys if by_key.get(key, term) != term), None)
    return TermColumns(term, tuple(name for name in synonyms if name != term), label)
