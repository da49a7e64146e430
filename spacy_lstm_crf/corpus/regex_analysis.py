"""Where a tokenizer's regular expression cannot match, so that it need not be tried there.

spaCy's tokenizer tries some 200 alternatives at each position of each new word, though nearly all
of them need a symbol that the word lacks. Both analyses here are conservative: they assume that
any syntax which they do not know can match anything.
"""

import math
import re
import sys
from collections.abc import Callable
from string import ascii_letters, digits
from typing import Any, NamedTuple

if sys.version_info >= (3, 11):
    from re import _parser as sre_parse  # type: ignore[attr-defined]
else:
    import sre_parse

NO_MATCH = -math.inf
_REPEATS = sre_parse.MAX_REPEAT, sre_parse.MIN_REPEAT
# For `bytes.translate`: "a" stands for every ASCII letter, and "0" for every digit.
STAND_INS = bytes.maketrans((ascii_letters + digits).encode(), b"a" * 52 + b"0" * 10)
_NOT_INSIDE_A_WORD = "(?<![a-zA-Z](?=[a-zA-Z]))"


class Alphabet(NamedTuple):
    """What an ASCII string is made of."""

    chars: frozenset[int]  # after translation by `STAND_INS`
    n_symbols: int  # how many of its characters are neither letters nor digits

    @classmethod
    def of(cls, translated: bytes) -> "Alphabet":
        return cls(frozenset(translated), len(translated.translate(None, b"a0")))


Bound = Callable[[Alphabet], float]


def skip_insides_of_words(pattern: str) -> str:
    """A pattern with the same matches, which fails at once between two ASCII letters.

    If a match could start between two letters, `pattern` is returned as it is.
    """
    has_flags = re.match(r"\(\?[aiLmsux]+\)", pattern)
    if has_flags or pattern.startswith(_NOT_INSIDE_A_WORD):
        return pattern
    if _can_start_inside_a_word(sre_parse.parse(pattern)):
        return pattern
    return f"{_NOT_INSIDE_A_WORD}(?:{pattern})"


def _can_start_inside_a_word(nodes: Any) -> bool:
    for operator, argument in nodes:
        if operator is sre_parse.ASSERT and argument[0] < 0:
            # Only the last character that a lookbehind needs is next to the match's start.
            if not _can_be_a_letter(argument[1][-1:]):
                return False
        elif operator is sre_parse.BRANCH:
            return any(map(_can_start_inside_a_word, argument[1]))
        elif operator is sre_parse.SUBPATTERN and not argument[1]:
            return _can_start_inside_a_word(argument[3])
        elif operator in _REPEATS and argument[0]:
            return _can_start_inside_a_word(argument[2])
        else:
            return _can_be_a_letter([(operator, argument)])
    return True


def _can_be_a_letter(nodes: Any) -> bool:
    return not _is_one_character(nodes) or _bound_of_sequence(nodes)(Alphabet.of(b"a")) > 0


def _is_one_character(nodes: Any) -> bool:
    return len(nodes) == 1 and nodes[0][0] in (sre_parse.LITERAL, sre_parse.IN)


def match_length_bound(search: Any, *, at_end: bool = False) -> Bound:
    """Analyse `search`, a method of a compiled pattern, or None.

    Returns a function from an alphabet to the greatest length of a match in any string of that
    alphabet: `NO_MATCH` if there can be none, and infinity if no bound is known. With `at_end`,
    a bound is given only if every alternative ends with `$`.
    """
    if search is None:
        return lambda alphabet: NO_MATCH
    pattern = search.__self__
    if not pattern.flags & (re.IGNORECASE | re.MULTILINE):
        tree = sre_parse.parse(pattern.pattern, pattern.flags)
        if not at_end or _is_anchored_at_end(tree):
            return _bound_of_sequence(tree)
    return lambda alphabet: math.inf


def _is_anchored_at_end(nodes: Any) -> bool:
    if not nodes:
        return False
    operator, argument = nodes[-1]
    if operator is sre_parse.BRANCH:
        return all(map(_is_anchored_at_end, argument[1]))
    return operator is sre_parse.AT and argument is sre_parse.AT_END


def _bound_of_sequence(nodes: Any) -> Bound:
    parts = [_bound_of_node(*node) for node in nodes]

    def bound(alphabet: Alphabet) -> float:
        total = 0.0
        for part in parts:
            if (length := part(alphabet)) == NO_MATCH:
                return NO_MATCH
            total += length
        return total

    return bound


def _bound_of_node(operator: Any, argument: Any) -> Bound:
    if operator is sre_parse.LITERAL:
        return _bound_of_class([(operator, argument)])
    if operator is sre_parse.IN:
        return _bound_of_class(argument)
    if operator is sre_parse.BRANCH:
        branches = list(map(_bound_of_sequence, argument[1]))
        return lambda alphabet: max(branch(alphabet) for branch in branches)
    if operator is sre_parse.SUBPATTERN and not argument[1]:  # A group that turns on no flag.
        return _bound_of_sequence(argument[3])
    if operator is sre_parse.ASSERT:  # A lookaround must match too, but adds no length.
        asserted = _bound_of_sequence(argument[1])
        return lambda alphabet: min(asserted(alphabet), 0)
    if operator in (sre_parse.AT, sre_parse.ASSERT_NOT):
        return lambda alphabet: 0
    if operator in _REPEATS and argument[0]:
        return _bound_of_repeat(argument[2], most=argument[1])
    return lambda alphabet: math.inf


def _bound_of_repeat(nodes: Any, *, most: int) -> Bound:
    repeated = _bound_of_sequence(nodes)
    is_one_symbol = _is_one_character(nodes) and repeated(Alphabet.of(b"a0")) == NO_MATCH

    def bound(alphabet: Alphabet) -> float:
        if (length := repeated(alphabet)) == NO_MATCH:
            return NO_MATCH
        return length * (min(most, alphabet.n_symbols) if is_one_symbol else most)

    return bound


def _bound_of_class(items: list[tuple[Any, Any]]) -> Bound:
    members: set[int] = set()
    for kind, value in items:
        if kind not in (sre_parse.LITERAL, sre_parse.RANGE):  # It is negated, or has a \w.
            return lambda alphabet: 1
        first, last = value if kind is sre_parse.RANGE else (value, value)
        members.update(STAND_INS[first : min(last + 1, 128)])
    return lambda alphabet: NO_MATCH if members.isdisjoint(alphabet.chars) else 1
