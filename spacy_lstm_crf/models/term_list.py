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
from ..scripts import UNSPACED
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


def spell(text: str) -> bytes:
    """What a term and its tokens share: each run of letters or digits, or symbol, then a space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    elif text.isalpha():
        return text.lower().encode() + b" "
    pieces = _PIECE.findall(text.casefold())
    return " ".join([*pieces, ""]).encode(errors="replace")


class Matches(NamedTuple):
    """By their starts and the longest first, as token offsets into docs laid end to end."""

    starts: ndarray
    ends: ndarray
    labels: ndarray
    terms: ndarray  # a number that the matches of one term share
    is_abbreviation: ndarray
    is_lowered: ndarray  # the term has a capital, and the text has none


@dataclass(frozen=True)
class TermList:
    """Each entry is a spelling, a zero, and a byte each for the label and the case."""

    labels: tuple[str, ...] = ()
    entries: ndarray = field(default_factory=lambda: numpy.zeros(0, "uint8"))
    bounds: ndarray = field(default_factory=lambda: numpy.zeros(1, "int64"))
    token_patterns: tuple[tuple[int, Any], ...] = ()

    def __len__(self) -> int:
        return len(self.bounds) - 1 + len(self.token_patterns)

    def extended(self, patterns: Iterable[Pattern], vocab: Vocab) -> "TermList":
        """A list that also has these patterns. `vocab` knows the language's stop words."""
        labels = {label: place for place, label in enumerate(self.labels)}
        texts: list[tuple[int, str]] = []
        token_patterns = list(self.token_patterns)
        for pattern in patterns:
            label, term = check_pattern(pattern)
            place = labels.setdefault(label, len(labels))
            (texts if isinstance(term, str) else token_patterns).append((place, term))
        if len(labels) > MAX_LABELS:
            raise InputError(f"The terms have {len(labels):,} labels. The limit is {MAX_LABELS}.")
        long = [text.isupper() for _, text in texts if len(text) > _LONGEST_ABBREVIATION]
        longest = _LONGEST_ABBREVIATION
        if 2 * sum(long) > len(long):  # Such a list's capitals say little.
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
        return TermList(tuple(labels), *_joined(sorted(entries)), tuple(token_patterns))

    def find(self, docs: Sequence[Doc]) -> Matches:
        """Every match, overlapping ones included."""
        from ..kernels.terms import find_terms
        from ..kernels.unique import empty_slots, find_keys

        (orths,), doc_bounds = read_columns(docs, [ORTH])
        tokens, distinct = find_keys(empty_slots(0), numpy.ascontiguousarray(orths), 0)
        strings: Any = shared_vocab(docs).strings if docs else None
        texts = [strings[orth] for orth in distinct.view("uint64").tolist()]
        words = _joined(list(map(spell, texts)))
        found = find_terms((self.entries, self.bounds), words, tokens, doc_bounds)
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
        is_lowered = has_none([text != text.lower() for text in texts]) & (cases == CAPITALISED)
        is_abbreviation = cases == ABBREVIATION
        columns = starts, ends, labels, terms, is_abbreviation, is_lowered
        return Matches(*(column[in_capitals | ~is_abbreviation] for column in columns))

    def _find_token_patterns(self, docs: Sequence[Doc]) -> ndarray:
        rows, offset = [], 0
        for doc in docs if self.token_patterns else ():
            for key, start, end in self._matcher(doc):
                number = int(self._matcher.vocab.strings[key])
                label = self.token_patterns[number][0]
                if start < end:
                    rows.append((offset + start, offset + end, -1 - number, label, LOWER_CASE))
            offset += len(doc)
        return numpy.array(rows, "int64").reshape(-1, 5)

    @cached_property
    def _matcher(self) -> Any:
        matcher = Matcher(Vocab(), validate=False)
        for number, (_, pattern) in enumerate(self.token_patterns):
            matcher.add(str(number), [pattern])
        return matcher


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
    words = [token.get("LOWER") for token in term if isinstance(token, dict) and len(token) == 1]
    if len(words) == len(term) > 0 and all(isinstance(word, str) and word for word in words):
        return label, " ".join(map(str, words))  # far quicker to find as a string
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
