"""CoNLL-U, with the tags in MISC or in a column of their own."""

import re
from collections import defaultdict
from itertools import takewhile

from ..problems import count, quote
from ..records import Reading, Sentence
from ..tags import split_tag
from .cells import SAMPLE_LINES, Row, is_tag
from .header import chosen_column
from .layout import Column, last_unless_nested
from .marks import SentenceBuilder

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_HEAD = re.compile(r"[0-9]+|_")
_MISC = 9
_TAG_KEYS = ("ne", "ner", "name")


def is_conllu(lines: list[str]) -> bool:
    rows = [_cells(line) for line in lines[:SAMPLE_LINES] if _has_token(line)]
    fit = sum(len(r) > _MISC and bool(_ID.fullmatch(r[0]) and _HEAD.fullmatch(r[6])) for r in rows)
    return 2 * fit > len(rows)


def read_conllu(lines: list[str], reading: Reading) -> list[Sentence]:
    reading.guesses.append("CoNLL-U")
    rows = {number: _cells(line) for number, line in enumerate(lines, 1) if _has_token(line)}
    for number, row in rows.items():
        if len(row) <= _MISC or not _ID.fullmatch(row[0]):
            cause = f"a CoNLL-U line has an index and ten columns; this has {quote(row[0])} and "
            raise reading.error(number, f"{cause}{count(len(row), 'column')}. Mend the line.")
    if not rows:
        return []
    width = min(map(len, rows.values()))
    column = chosen_column(reading.options.word_column, "--word-column", (), width, reading)
    word_column = 1 if column is None else column
    tags = dict(zip(rows, _find_tags(list(rows.values()), width, reading), strict=True))
    has_spacing = any("SpaceAfter=No" in row[_MISC] for row in rows.values())
    builder = SentenceBuilder()
    skip_to = 0
    for number, line in enumerate(lines, 1):
        if number not in rows:
            if line.startswith("#"):
                builder.comment(line)
            else:
                builder.end_sentence()
            continue
        if number <= skip_to or "." in rows[number][0]:  # an empty node is not in the text
            continue
        if rows[number][0] == "1" or rows[number][0].startswith("1-"):
            builder.end_sentence()
        parts = _words_of_range(number, rows)
        skip_to = number + len(parts)
        # A range such as 3-4 gives way to its words, unless it is the range that has the tag.
        if not parts or (tags[number] and not any(tags[part] for part in parts)):
            parts = [number]
        joined = "".join(rows[part][1] for part in parts) == rows[number][1]
        for part in parts:
            builder.current.add(rows[part][word_column], tags[part] or "O", part)
        if has_spacing:
            builder.current.spaces += [not joined] * (len(parts) - 1)
            builder.current.spaces.append("SpaceAfter=No" not in rows[number][_MISC].split("|"))
    return builder.finish()


def _has_token(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def _cells(line: str) -> Row:
    return tuple(cell.strip(" ") for cell in line.split("\t" if "\t" in line else None))


def _words_of_range(number: int, rows: dict[int, Row]) -> list[int]:
    """The lines of the words that line `number` spans, if its index is a range."""
    first, _, last = rows[number][0].partition("-")
    lines = range(number + 1, number + 2 + int(last) - int(first)) if last else ()
    return list(takewhile(rows.__contains__, lines))


def _find_tags(rows: list[Row], width: int, reading: Reading) -> list[str]:
    """Each row's tag; empty where it has none."""
    choice = reading.options.tag_column
    index = None
    if choice is not None and str(choice).isdigit():
        index = chosen_column(choice, "--tag-column", (), width, reading)
        choice = None
    if index in (None, _MISC):
        misc = [_misc_fields(row[_MISC]) for row in rows]
        key = _tag_key(misc, None if choice is None else str(choice), reading)
        if key is not None:
            reading.guesses.append(f"tags in MISC under {key}=" if key else "tags in MISC")
            return [fields.get(key, "") for fields in misc]
    if index is None:
        columns = [Column([row[i] for row in rows]) for i in range(width)]
        candidates = [i for i in range(2, width) if columns[i].has_tags]
        if not candidates:
            cause = "this CoNLL-U has no tags such as NE=B-PER. If it does, pass --tag-column."
            raise reading.error(None, cause)
        index = last_unless_nested(candidates, columns)
    reading.guesses.append(f"tag in column {index + 1}")
    return ["" if row[index] == "_" else row[index] for row in rows]


def _misc_fields(cell: str) -> dict[str, str]:
    """A tag that stands alone has the empty key."""
    items = (item.partition("=") for item in cell.split("|"))
    return {
        key if equals else "": value if equals else key
        for key, equals, value in items
        if equals or is_tag(key)
    }


def _tag_key(misc: list[dict[str, str]], choice: str | None, reading: Reading) -> str | None:
    values = defaultdict(set)
    for fields in misc:
        for key, value in fields.items():
            values[key].add(value)
    if choice is not None:
        if choice not in values:
            raise reading.error(None, f"--tag-column is {quote(choice)}, but MISC has no such key.")
        return choice
    keys = [key for key in values if key.lower() in _TAG_KEYS] or [
        key
        for key, found in values.items()
        if all(map(is_tag, found))
        and (key == "" or any(len(value) > 2 and split_tag(value) for value in found))
    ]
    if len(keys) > 1:
        cause = f"MISC has tags under {quote(keys)}. Choose one with --tag-column."
        raise reading.error(None, cause)
    return keys[0] if keys else None
