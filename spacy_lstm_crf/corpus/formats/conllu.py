"""CoNLL-U and CoNLL-U Plus, with the tags in MISC or in a column of their own."""

import re
from collections import defaultdict
from itertools import takewhile

from ...sources.tables import Row
from ..problems import count, quote
from ..records import Reading, Sentence
from ..tags import split_tag
from .cells import SAMPLE_LINES, is_tag, rows_of
from .header import chosen_column
from .layout import Column, inner_tags, outer_tags
from .marks import SentenceBuilder

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_FIRST_CELL = r'"?[0-9]+"?([\t,; ])'
_HEAD = re.compile(r"[0-9]+|_")
_DECLARED = re.compile(r'"?#\s*global\.columns\s*=(.*)')
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_TAG_KEYS = ("ne", "ner", "name")


def is_conllu(lines: list[str]) -> bool:
    rows = list(_token_rows(lines[:SAMPLE_LINES]).values())
    fit = sum(len(r) > 9 and bool(_ID.fullmatch(r[0]) and _HEAD.fullmatch(r[6])) for r in rows)
    return 2 * fit > len(rows) or {"ID", "FORM"} <= set(_declared(lines))


def read_conllu(lines: list[str], reading: Reading) -> list[Sentence]:
    names = _declared(lines) or _COLUMNS
    reading.guesses.append("CoNLL-U" if names is _COLUMNS else "CoNLL-U Plus")
    if not {"ID", "FORM"} <= set(names):
        raise reading.error(1, "the columns must have an ID and a FORM. Pass --format columns.")
    rows = _token_rows(lines)
    ids, forms, miscs = (
        {n: row[names.index(name)] if name in names[: len(row)] else "_" for n, row in rows.items()}
        for name in ("ID", "FORM", "MISC")
    )
    for number, row in rows.items():
        if len(row) < len(names) or not _ID.fullmatch(ids[number]):
            cause = f"a CoNLL-U line here has an index and {len(names)} columns; this has "
            cause += f"{quote(ids[number])} and {count(len(row), 'column')}. Mend the line."
            raise reading.error(number, cause)
    if not rows:
        return []
    width = min(map(len, rows.values()))
    column = chosen_column(reading.options.word_column, "--word-column", names, width, reading)
    words = forms if column is None else {number: row[column] for number, row in rows.items()}
    levels = _find_tags(list(rows.values()), names, list(miscs.values()), reading)
    tags = dict(zip(rows, zip(*levels, strict=True), strict=True))
    has_spacing = any("SpaceAfter=No" in misc for misc in miscs.values())
    builder = SentenceBuilder()
    skip_to = 0
    for number, line in enumerate(lines, 1):
        if number not in rows:
            if line.lstrip('"').startswith("#"):
                builder.comment(line.lstrip('"'))
            else:
                builder.end_sentence()
            continue
        if number <= skip_to or "." in ids[number]:  # an empty node is not in the text
            continue
        if ids[number].partition("-")[0] == "1":
            builder.end_sentence()
        parts = _words_of_range(number, ids)
        skip_to = number + len(parts)
        spells_it = "".join(forms[part] for part in parts) == forms[number]
        found = [(words[part], tags[part], part) for part in parts]
        whole = [_as_one(level) for level in zip(*(tags[part] for part in parts), strict=True)]
        if not parts or (tags[number][0] and not any(tags[part][0] for part in parts)):
            found = [(words[number], tags[number], number)]
        elif not spells_it and whole[0] is not None:  # `del` stays as written, and is not `de el`
            found = [(forms[number], tuple(tag or "" for tag in whole), number)]
        for word, (tag, *inner), line_number in found:
            builder.current.add(word, tag or "O", line_number, tuple(inner))
        if has_spacing:
            builder.current.spaces += [not spells_it] * (len(found) - 1)
            builder.current.spaces.append("SpaceAfter=No" not in miscs[number].split("|"))
    return builder.finish()


def _declared(lines: list[str]) -> Row:
    matches = filter(None, map(_DECLARED.match, lines[:20]))
    return next((tuple(re.findall(r'[^\s,;"]+', match[1])) for match in matches), ())


def _token_rows(lines: list[str]) -> dict[int, Row]:
    rows = enumerate(rows_of(lines, _FIRST_CELL), 1)
    return {number: row for number, row in rows if row and not row[0].startswith("#")}


def _words_of_range(number: int, ids: dict[int, str]) -> list[int]:
    """The lines of the words that line `number` spans, if its index is a range."""
    first, _, last = ids[number].partition("-")
    lines = range(number + 1, number + 2 + int(last) - int(first)) if last else ()
    return list(takewhile(ids.__contains__, lines))


def _as_one(tags: tuple[str, ...]) -> str | None:
    """The tag for these words as one token; `None` if an entity begins or ends among them."""
    parsed = [split_tag(tag) for tag in tags]
    first, last = parsed[0], parsed[-1]
    if not any(parsed):
        return tags[0] if len({tag or "O" for tag in tags}) == 1 else None
    if not (first and last) or any(
        not t or t.label != first.label or t.prefix in "BSU" for t in parsed[1:]
    ):
        return None
    if last.prefix in "IM":
        return tags[0]
    return tags[-1] if first.prefix != "B" else f"{'U' if last.prefix == 'L' else 'S'}-{last.label}"


def _find_tags(rows: list[Row], names: Row, miscs: list[str], reading: Reading) -> list[list[str]]:
    """Each row's tag, empty where it has none; then the same for each nested level."""
    choice = reading.options.tag_column
    width = min(map(len, rows))
    index = None
    if str(choice).isdigit() or str(choice).upper() in names:
        index = chosen_column(choice, "--tag-column", names, width, reading)
        choice = None
    if index is None or names[index : index + 1] == ("MISC",):
        misc = [_misc_fields(cell) for cell in miscs]
        key = _tag_key(misc, None if choice is None else str(choice), reading)
        if key is not None:
            reading.guesses.append(f"tags in MISC under {key}=" if key else "tags in MISC")
            return [[fields.get(key, "") for fields in misc]]
    columns = [Column(_plain_tags([row[i] for row in rows])) for i in range(width)]
    inner = []
    if index is None:
        others = (i for i in range(width) if names[i : i + 1] not in (("ID",), ("FORM",)))
        candidates = [i for i in others if columns[i].has_tags]
        if not candidates:
            cause = "this CoNLL-U has no tags such as NE=B-PER. If it does, pass --tag-column."
            raise reading.error(None, cause)
        is_named = [
            i for i in candidates if re.search(r"\b(NER?|NAME|ENTITY)$", "".join(names[i : i + 1]))
        ]
        index = outer_tags(is_named or candidates, columns)
        inner = inner_tags(index, [i for i in candidates if i > index], columns)
    reading.guesses.append(f"tag in column {index + 1}")
    return [columns[i].values for i in (index, *inner)]


def _plain_tags(cells: list[str]) -> list[str]:
    """CoNLL-U Plus may write `*` for no entity, and then `_` means that it is not known."""
    has_stars = 10 * cells.count("*") > len(cells)
    meanings = {"*": "O", "_": "-"} if has_stars else {"_": ""}
    return [meanings.get(cell, cell) for cell in cells]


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
