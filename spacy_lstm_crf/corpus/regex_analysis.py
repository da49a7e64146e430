"""Where a tokenizer's regular expression cannot match, so that it need not be tried there.

spaCy's tokenizer tries some 200 alternatives at each position of each new word, though nearly all
of them need a symbol that the word lacks. Both analyses here are conservative: they assume that
any syntax which they do not know can match anything.
"""

import re
import sys
from functools import lru_cache
from typing import Any

if sys.version_info >= (3, 11):
    from re import _parser as sre_parse  # type: ignore[attr-defined]
else:
    import sre_parse

_REPEATS = sre_parse.MAX_REPEAT, sre_parse.MIN_REPEAT
# Fails before an ASCII letter, unless that follows some other kind of character.
_NOT_IN_A_WORD = "(?![a-zA-Z](?<![^a-zA-Z].))"


@lru_cache
def needed_symbols(search: Any) -> frozenset[str] | None:
    """Characters other than letters, without one of which `search` finds nothing in ASCII text.

    search: A method of a compiled pattern. For anything else, or if none are known, this is None.
    """
    pattern = getattr(search, "__self__", None)
    if not isinstance(pattern, re.Pattern) or pattern.flags & (re.IGNORECASE | re.VERBOSE):
        return None
    return _needed_by_sequence(sre_parse.parse(pattern.pattern, pattern.flags))


def _needed_by_sequence(nodes: Any) -> frozenset[str] | None:
    needs = [_needed_by_node(*node) for node in nodes]
    return min((symbols for symbols in needs if symbols is not None), key=len, default=None)


def _needed_by_node(operator: Any, argument: Any) -> frozenset[str] | None:
    if operator is sre_parse.LITERAL:
        return _needed_by_class([(operator, argument)])
    if operator is sre_parse.IN:
        return _needed_by_class(argument)
    if operator is sre_parse.BRANCH:
        branches: list = [_needed_by_sequence(branch) for branch in argument[1]]
        return None if None in branches else frozenset().union(*branches)
    if operator is sre_parse.SUBPATTERN and not argument[1]:  # A group that turns on no flag.
        return _needed_by_sequence(argument[3])
    if operator is sre_parse.ASSERT or operator in _REPEATS and argument[0]:
        return _needed_by_sequence(argument[-1])
    return None


def _needed_by_class(items: list[tuple[Any, Any]]) -> frozenset[str] | None:
    members: set[str] = set()
    for kind, value in items:
        if kind not in (sre_parse.LITERAL, sre_parse.RANGE):  # It is negated, or has a \w.
            return None
        first, last = value if kind is sre_parse.RANGE else (value, value)
        members.update(map(chr, range(first, min(last + 1, 128))))
    return None if any(map(str.isalpha, members)) else frozenset(members)


def skip_words(pattern: str) -> str:
    """A pattern with the same matches, which fails at once at each letter of an ASCII word.

    If a match could start at such a letter, `pattern` is returned as it is.
    """
    has_flags = re.match(r"\(\?[aiLmsux]+\)", pattern)
    if has_flags or _can_start_in_a_word(sre_parse.parse(pattern)):
        return pattern
    return f"{_NOT_IN_A_WORD}(?:{pattern})"


def _can_start_in_a_word(nodes: Any) -> bool:
    for operator, argument in nodes:
        if operator is sre_parse.ASSERT and argument[0] < 0:
            # Only the last character that a lookbehind needs is next to the match's start.
            if len(argument[1]) and _is_no_letter(*argument[1][-1]):
                return False
        elif operator is sre_parse.BRANCH:
            return any(map(_can_start_in_a_word, argument[1]))
        elif operator is sre_parse.SUBPATTERN and not argument[1]:
            return _can_start_in_a_word(argument[3])
        elif operator in _REPEATS and argument[0]:
            return _can_start_in_a_word(argument[2])
        else:
            return not _is_no_letter(operator, argument)
    return True


def _is_no_letter(operator: Any, argument: Any) -> bool:
    is_one_character = operator in (sre_parse.LITERAL, sre_parse.IN)
    return is_one_character and _needed_by_node(operator, argument) is not None
