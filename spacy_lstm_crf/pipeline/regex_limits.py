"""Compiling and running a user's regular expression in bounded memory and time."""

import re
import time
from typing import Any

# How many elements a pattern's repeats may add to it. Each takes some 300 bytes when compiled.
MAX_EXPANSION = 200_000
# For how many seconds a search may keep other threads waiting.
_HOLD_GIL = 0.02
_ESCAPE_OR_SET = r"\\[pPN]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*\]"
_ELEMENT = re.compile(
    rf"\(\?#[^)]*\)|(?P<open>\()|(?P<close>\))|(?:\+|\{{(?P<least>\d+)(?P<more>,\d*)?\}})[?+]?"
    rf"|[?*][?+]?|(?P<atom>{_ESCAPE_OR_SET}|.)",
    re.DOTALL,
)
_VERBOSE_FLAG = re.compile(r"\(\?[a-zA-Z01]*x")
_VERBOSE_FILLER = re.compile(rf"({_ESCAPE_OR_SET})|\s|(?<!\(\?)#[^\n]*", re.DOTALL)


def compile_within_limits(pattern: str) -> Any:
    """`regex.compile(pattern)`, or a `ValueError` that says what is wrong with the pattern."""
    import regex

    forms = [pattern]
    if _VERBOSE_FLAG.search(pattern):
        forms.append(_VERBOSE_FILLER.sub(r"\1", pattern))
    if any(_expands_beyond(MAX_EXPANSION + 4 * len(pattern), form) for form in forms):
        raise ValueError(
            "its repeats multiply to too many. Use smaller counts, or * in their place"
        )
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(error) from None


def _expands_beyond(limit: int, pattern: str) -> bool:
    """Whether it gets too long when `regex` writes out each repeat's least number of copies."""
    sizes, last = [0], 0  # of each group that is open, and of what a repeat would apply to
    for element in _ELEMENT.finditer(pattern):
        if element["open"]:
            sizes.append(0)
            last = 0
        elif element["close"] and len(sizes) > 1:
            last = sizes.pop() + 1
            sizes[-1] += last
        elif element["atom"]:
            last = 1
            sizes[-1] += 1
        elif element["least"] or element[0].startswith("+"):
            copies = int(element["least"]) + bool(element["more"]) if element["least"] else 2
            sizes[-1] += last * max(copies - 1, 0)
        if sizes[-1] > limit:
            return True
    return False


def find_within_limits(pattern: Any, text: str, seconds: float) -> list[tuple[int, int]]:
    """The offsets of the matches that are not empty, or `TimeoutError` after `seconds` of work.

    Only a slow search lets other threads run. If every search did, each would then wait for its
    turn again, and `regex` counts the other threads' time against the limit.
    """
    found, position, deadline = [], 0, time.thread_time() + seconds
    while position <= len(text):
        try:
            for match in pattern.finditer(text, position, concurrent=False, timeout=_HOLD_GIL):
                found.append(match.span())
                position = match.end()
            break
        except TimeoutError:
            left = deadline - time.thread_time()
        if left <= 0:
            raise TimeoutError
        if not (match := pattern.search(text, position, concurrent=True, timeout=left)):
            break
        found.append(match.span())
        position = max(match.end(), match.start() + 1)
    return [(start, end) for start, end in found if start < end]
