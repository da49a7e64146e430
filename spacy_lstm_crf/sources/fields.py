"""Finding a record's fields by name, however the names are capitalised or punctuated."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import islice
from typing import Any


@lru_cache(maxsize=1000)
def plain(name: str) -> str:
    """A name without case, spaces or punctuation: `start_offset` and `startOffset` are equal."""
    return re.sub(r"[\W_]", "", name.lower())


class Fields(dict[str, Any]):
    """A record by the `plain` form of its names. `written` is the record as it came."""

    def __init__(self, written: dict[str, Any]):
        # If a record has both `label` and `_label`, the former counts.
        names = sorted(written, key=lambda name: (-len(name), name.islower()))
        super().__init__((plain(name), written[name]) for name in names)
        self.written = written

    def first(self, names: tuple[str, ...], kind: Any = object) -> Any:
        """The value of the first of `names` that is there and is a `kind`; `None` if none is."""
        values = map(self.get, names)
        return next((each for each in values if each is not None and isinstance(each, kind)), None)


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
