"""Finding the field that holds the text."""

from collections.abc import Collection
from itertools import islice


def match_field(names: Collection[str], wanted: str) -> str | None:
    """Find `wanted` as it is written, or else the only name that differs just in case or spaces."""
    if wanted in names:
        return wanted
    key = wanted.strip().casefold()
    matches = {name for name in names if name.strip().casefold() == key}
    return matches.pop() if len(matches) == 1 else None


def no_such_field(names: Collection[str], wanted: str) -> str:
    shown = ", ".join(repr(name[:40]) for name in islice(names, 10))
    return f"no field {wanted!r} among [{shown}]: name the text's field with --text-field"
