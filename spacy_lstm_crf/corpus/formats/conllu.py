"""CoNLL-U and CoNLL-U Plus, with the tags in MISC or in a column of their own."""

import re
from itertools import takewhile

from ...sources.csv_tables import Cells
from ...sources.messages import quote
from ..records import Reading, Sentence
from ..tags import split_tag
from .cells import SAMPLE_LINES, most, split_at_spaces
from .layout import TAG, choose_layers, chosen_column, holds_tags, named
from .sentences import SentenceBuilder

_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_HEAD = re.compile(r"[0-9]+|_")
_CSV_BLANK = re.compile(r"[,;]_[,;]")
_DECLARED = re.compile(r'"?#\s*global\.columns\s*=(.*)')
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_TAG_KEYS = ("ne", "ner", "name")


def is_conllu(lines: list[str]) -> bool:
    """Whether the file declares CoNLL-U's columns, or most lines have its ID and HEAD."""
    # One that a spreadsheet saved as CSV is recognised too, so as to be refused and not misread.
    sample = [re.sub("[,;]", "\t", x) if _CSV_BLANK.search(x) else x for x in lines[:SAMPLE_LINES]]
    rows = _token_rows(sample).values()
    fits = most(rows, lambda r: len(r) > 9 and _ID.fullmatch(r[0]) and _HEAD.fullmatch(r[6]))
    return fits or {"ID", "FORM"} <= set(_declared(lines))


def read_conllu(lines: list[str], reading: Reading) -> list[Sentence]:
    """The sentences. A multiword token is split only where its words spell it, or must be."""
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
        # A spreadsheet saves a quote as four, and may change the separator.
        if len(row) < len(names) or not _ID.fullmatch(ids[number]) or forms[number] == '""""':
            cause = f"has an index and {len(names)} columns in all, with tabs and no quoting"
            raise reading.error(
                number, f"{quote(lines[number - 1])} is not CoNLL-U, which {cause}."
            )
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
            if line.startswith("#"):
                builder.comment(line)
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


def _declared(lines: list[str]) -> Cells:
    matches = filter(None, map(_DECLARED.match, lines[:20]))
    return next((tuple(re.findall(r'[^\s,;"]+', match[1])) for match in matches), ())


def _token_rows(lines: list[str]) -> dict[int, Cells]:
    return {
        number: tuple(map(str.strip, line.split("\t"))) if "\t" in line else split_at_spaces(line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.startswith("#")
    }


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
    if not (first and last):
        return None
    if not all(tag and tag.label == first.label and tag.prefix not in "BSU" for tag in parsed[1:]):
        return None
    if last.prefix in "IM":
        return tags[0]
    if first.prefix != "B":
        return tags[-1]
    return f"U-{last.label}" if last.prefix == "L" else f"S-{last.label}"


def _find_tags(
    rows: list[Cells], names: Cells, miscs: list[str], reading: Reading
) -> list[list[str]]:
    """Each row's tag, empty where it has none; then the same for each nested level."""
    choice = reading.options.tag_column
    width = min(map(len, rows))
    index = None
    if str(choice).isdigit() or str(choice).upper() in names:
        index = chosen_column(choice, "--tag-column", names, width, reading)
    if index is None:
        misc = [dict(item.partition("=")[::2] for item in cell.split("|")) for cell in miscs]
        keys = sorted({key for fields in misc for key in fields})
        found = [key for key in keys if key == choice or (not choice and key.lower() in _TAG_KEYS)]
        if len(found) == 1:
            reading.guesses.append(f"tags in MISC under {found[0]}=")
            return [[fields.get(found[0], "") for fields in misc]]
        if found or choice:
            raise reading.error(None, f"MISC has the keys {quote(keys)}. Give one to --tag-column.")
    columns = [_plain_tags([row[i] for row in rows]) for i in range(width)]
    nested: list[int] = []
    if index is None:
        words = [names.index("ID"), names.index("FORM")]
        tagged = {i: each for i, each in enumerate(columns) if i not in words and holds_tags(each)}
        if not tagged:
            cause = "this CoNLL-U has no tags such as NE=B-PER. If it does, pass --tag-column."
            raise reading.error(None, cause)
        by_name = named(tuple(name.rpartition(":")[2] for name in names), TAG)
        index, nested = choose_layers(tagged, by_name, reading)
    reading.guesses.append(f"tag in column {index + 1}")
    return [columns[i] for i in (index, *nested)]


def _plain_tags(cells: list[str]) -> list[str]:
    """CoNLL-U Plus may write `*` for no entity, and then `_` means that it is not known."""
    meanings = {"*": "O", "_": "-"} if "*" in cells else {"_": ""}
    return [meanings.get(cell, cell) for cell in cells]
