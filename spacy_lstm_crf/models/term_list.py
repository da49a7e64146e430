"""A list of terms with their labels, and where they occur in docs.

spaCy's `PhraseMatcher` has to tokenize every term each time that it loads. This list is saved as
it is searched, and needs no tokenizer: a term matches any tokens that spell it.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy
from numpy import ndarray
from spacy.attrs import IS_STOP, ORTH
from spacy.matcher import Matcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..errors import InputError
from ..writing_systems import UNSPACED
from .cuts import read_columns
from .features import shared_vocab

# As `entity_ruler` has them: a "label", and a "pattern" that is a string or a list of tokens.
Pattern = Mapping[str, Any]

MAX_TERM_LENGTH, MAX_LABELS = 1000, 256
# How a term was written. An abbreviation matches only in capitals, and the others in any case.
LOWER_CASE, CAPITALISED, ABBREVIATION = range(3)
_LONGEST_ABBREVIATION = 6
_LONGEST_ABBREVIATION_AMONG_CAPITALS = 3
_PIECE = re.compile(rf"[^\W\d_{UNSPACED}]+|\d+|[^\s\0]")
_NESTED_SET = re.compile(r"(?i)'(FUZZY\d?|REGEX)': \{")
_STOPPED = re.compile(r".*[^.\s]\.")


def spell(text: str) -> bytes:
    """Normalise a term or a token: each run of letters or digits, and each symbol, then a space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    elif text.isalpha():
        return text.lower().encode() + b" "
    pieces = _PIECE.findall(text.casefold())
    return " ".join([*pieces, ""]).encode(errors="replace")


class TermMatches(NamedTuple):
    """Matches sorted by start, longest first. Offsets count the tokens of all docs end to end."""

    starts: ndarray
    ends: ndarray
    labels: ndarray
    terms: ndarray  # The matches of one term share a number.
    is_abbreviation: ndarray
    is_lower: ndarray  # The text is in lower case.
    is_lowered: ndarray  # The term has a capital, and the text has none.


@dataclass(frozen=True)
class TermList:
    """A sorted list. Each entry is `spell(term)`, a zero, and a byte each for label and case."""

    labels: tuple[str, ...] = ()
    entries: ndarray = field(default_factory=lambda: numpy.zeros(0, "uint8"))
    bounds: ndarray = field(default_factory=lambda: numpy.zeros(1, "int64"))
    token_patterns: tuple[tuple[int, Any], ...] = ()
    # Whether a term may end before a full stop that the tokenizer left on its last word, as in
    # "hepatitis B." This is false in lists that were saved without it, to keep their results.
    skips_final_stop: bool = True

    def __len__(self) -> int:
        return len(self.bounds) - 1 + len(self.token_patterns)

    def extended(self, patterns: Iterable[Pattern], vocab: Vocab) -> "TermList":
        """A list that also has these patterns. `vocab` knows the language's stop words."""
        labels = {label: place for place, label in enumerate(self.labels)}
        texts: list[tuple[int, str]] = []
        in_any_case: list[tuple[int, str]] = []
        token_patterns = list(self.token_patterns)
        for pattern in patterns:
            label, term = check_pattern(pattern)
            place = labels.setdefault(label, len(labels))
            if isinstance(term, str):
                texts.append((place, term))
            elif word := lower_case_text(term):
                in_any_case.append((place, word))
            else:
                token_patterns.append((place, term))
        if len(labels) > MAX_LABELS:
            raise InputError(f"The terms have {len(labels):,} labels. The limit is {MAX_LABELS}.")
        long = [text.isupper() for _, text in texts if len(text) > _LONGEST_ABBREVIATION]
        longest = _LONGEST_ABBREVIATION
        if 2 * sum(long) > len(long):  # In a list that is all capitals, they mark no abbreviation.
            longest = _LONGEST_ABBREVIATION_AMONG_CAPITALS
        is_stop = cast(Any, vocab).lex_attr_getters.get(IS_STOP, lambda text: False)

        def case_of(text: str) -> int:
            if text.upper() == text.lower():
                return LOWER_CASE
            if (text.isupper() and len(text) <= longest) or is_stop(text):
                return ABBREVIATION
            return LOWER_CASE if text.islower() else CAPITALISED

        joined = self.entries.tobytes()
        entries = {joined[start:end] for start, end in pairwise(self.bounds.tolist())}
        entries.update(spell(text) + bytes((0, label, case_of(text))) for label, text in texts)
        entries.update(spell(text) + bytes((0, label, LOWER_CASE)) for label, text in in_any_case)
        joined_entries = _joined(sorted(entries))
        return TermList(
            tuple(labels), *joined_entries, tuple(token_patterns), self.skips_final_stop
        )

    def find(self, docs: Sequence[Doc]) -> TermMatches:
        """Every match, overlapping ones included."""
        from ..kernels.terms import find_terms
        from ..kernels.unique import empty_slots, find_keys

        (orths,), doc_bounds = read_columns(docs, [ORTH])
        tokens, distinct = find_keys(empty_slots(0), numpy.ascontiguousarray(orths), 0)
        strings: Any = shared_vocab(docs).strings if docs else None
        texts = [strings[orth] for orth in distinct.view("uint64").tolist()]
        words = _joined(list(map(spell, texts)))
        has_stop = [
            self.skips_final_stop and _STOPPED.fullmatch(text) is not None for text in texts
        ]
        found = find_terms(
            (self.entries, self.bounds), words, numpy.array(has_stop, bool), tokens, doc_bounds
        )
        labels, cases = (self.entries[self.bounds[found[:, 2] + 1] - back] for back in (2, 1))
        found = numpy.vstack(
            [numpy.column_stack([found, labels, cases]), self._find_token_patterns(docs)]
        )
        found = found[numpy.lexsort((-found[:, 1], found[:, 0]))]
        starts, ends, terms, labels, cases = found.T

        def has_none(flags: list[bool]) -> ndarray:
            totals = numpy.concatenate([[0], numpy.array(flags, bool)[tokens].cumsum()])
            return totals[starts] == totals[ends]

        in_capitals = has_none([text != text.upper() for text in texts])
        has_no_capital = has_none([text != text.lower() for text in texts])
        is_lower = has_no_capital & ~in_capitals  # Digits and Japanese are in neither case.
        is_lowered = has_no_capital & (cases == CAPITALISED)
        is_abbreviation = cases == ABBREVIATION
        columns = starts, ends, labels, terms, is_abbreviation, is_lower, is_lowered
        return TermMatches(*(column[in_capitals | ~is_abbreviation] for column in columns))

    def _find_token_patterns(self, docs: Sequence[Doc]) -> ndarray:
        if not self.token_patterns:
            return numpy.zeros((0, 5), "int64")
        rows, offset = [], 0
        # A Matcher looks up tokens' texts in its own vocab for these predicates, as under
        # {"FUZZY": {"IN": [...]}}. So they need a matcher that is made with the docs' vocab.
        is_needed = docs and any(self._needs_vocab)
        own_vocab = self._make_matcher(shared_vocab(docs), needs_vocab=True) if is_needed else None
        matchers = [each for each in (self._matcher, own_vocab) if each]
        for doc in docs:
            for key, start, end in (match for matcher in matchers for match in matcher(doc)):
                label = self.token_patterns[key - 1][0]
                if start < end:
                    rows.append((offset + start, offset + end, -key, label, LOWER_CASE))
            offset += len(doc)
        return numpy.array(rows, "int64").reshape(-1, 5)

    @cached_property
    def _matcher(self) -> Any:
        return self._make_matcher(Vocab(), needs_vocab=False)

    @cached_property
    def _needs_vocab(self) -> list[bool]:
        return [_NESTED_SET.search(repr(pattern)) is not None for _, pattern in self.token_patterns]

    def _make_matcher(self, vocab: Vocab, *, needs_vocab: bool) -> Any:
        matcher: Any = Matcher(vocab, validate=False)
        for number, (_, pattern) in enumerate(self.token_patterns):
            if self._needs_vocab[number] == needs_vocab:
                matcher.add(number + 1, [pattern])
        return matcher


def lower_case_text(pattern: list[Any]) -> str | None:
    """The words of a token pattern that only gives each token's LOWER, joined by spaces."""
    tokens = [token for token in pattern if isinstance(token, dict) and len(token) == 1]
    words = [token.get("LOWER", token.get("lower")) for token in tokens]
    is_plain = len(words) == len(pattern) > 0 and all(isinstance(w, str) and w for w in words)
    return " ".join(map(str, words)).lower() if is_plain else None


def check_pattern(pattern: Any) -> tuple[str, Any]:
    """Its label, and its text or tokens. Raises `InputError` unless it can be matched."""
    fields = pattern if hasattr(pattern, "get") else {}
    label, term = fields.get("label"), fields.get("pattern")
    if not isinstance(label, str) or not label or not isinstance(term, str | list):
        raise InputError(f'{pattern!r:.80} is no term, such as {{"label": "X", "pattern": "flu"}}.')
    if isinstance(term, str):
        if not 0 < len(term := term.strip()) <= MAX_TERM_LENGTH:
            raise InputError(
                f"A term has 1 to {MAX_TERM_LENGTH:,} characters, but {term!r:.40} has "
                f"{len(term):,}."
            )
        return label, term
    if text := lower_case_text(term):
        # Strings are far quicker to find. But as a string, a stop word such as "may" would count
        # as an abbreviation, so one word stays a pattern.
        return label, text if len(term) > 1 else term
    try:
        vocab = Vocab()
        matcher = Matcher(vocab, validate=True)
        matcher.add(label, [term])
        matcher(Doc(vocab, words=["x"]))
    except ValueError as error:
        raise InputError(
            f"The pattern {term!r:.80} must be valid, and use only the tokens' text. {error}"
        ) from None
    return label, term


def _joined(strings: list[bytes]) -> tuple[ndarray, ndarray]:
    bounds = numpy.zeros(len(strings) + 1, "int64")
    numpy.fromiter(map(len, strings), "int64", len(strings)).cumsum(out=bounds[1:])
    return numpy.frombuffer(bytearray().join(strings), "uint8"), bounds
