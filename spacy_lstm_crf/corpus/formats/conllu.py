"""CoNLL-U and CoNLL-U Plus, with the tags in MISC or in a column of their own."""

import re
from itertools import takewhile

from ...sources.csv_tables import Cells
from ...sources.messages import quote
from ..records import Reading, Sentence
from ..tags import entities_in
from .cells import most, split_at_spaces
from .layout import TAG, chosen_column, holds_tags, named
from .sentences import SentenceBuilder

_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_HEAD = re.compile(r"[0-9]+|_")
_CSV_BLANK = re.compile(r"[,;]_[,;]")
_DECLARED = re.compile(r'"?#\s*global\.columns\s*=(.*)')
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_TAG_KEYS = ("ne", "ner", "name")
# The prefix of a token that closes an entity, by those of its first and last words.
_CLOSING_PREFIXES = {"BL": "U", "BE": "S", "IL": "L", "IE": "E", "ME": "E"}


def is_conllu(lines: list[str]) -> bool:
    """Whether the file declares CoNLL-U's columns, or most lines have its ID and HEAD."""
    # One that a spreadsheet saved as CSV is recognised too, so as to be refused and not misread.
    sample = [re.sub("[,;]", "\t", x) if _CSV_BLANK.search(x) else x for x in lines]
    rows = _token_rows(sample).values()
    fits = most(rows, lambda r: len(r) > 9 and _ID.fullmatch(r[0]) and _HEAD.fullmatch(r[6]))
    return fits or (_declared(lines)[:1] == ("ID",) and "FORM" in _declared(lines))


def read_conllu(lines: list[str], reading: Reading) -> list[Sentence]:
    """The sentences. A multiword token is split only where its words spell it, or must be."""
    reading.guesses.append("CoNLL-U")
    names, rows = _declared(lines) or _COLUMNS, _token_rows(lines)
    choice = reading.options.word_column or "FORM"
    word = chosen_column(choice, "--word-column", names, len(names), reading) or 0
    for number, row in rows.items():
        # A spreadsheet saves a quote as four, and may change the separator.
        if len(row) < len(names) or not _ID.fullmatch(row[0]) or row[word] == '""""':
            cause = f"is not CoNLL-U, which has {len(names)} columns, with tabs and no quoting."
            raise reading.error(number, f"{quote(lines[number - 1])} {cause}")
    tags = dict(zip(rows, _find_tags(list(rows.values()), names, reading), strict=True))
    has_spacing = any("SpaceAfter=No" in lines[number - 1] for number in rows)
    builder = SentenceBuilder()
    skip_to = 0
    for number, line in enumerate(lines, 1):
        if number not in rows:
            builder.other_line(line)
        elif number > skip_to and "." not in rows[number][0]:  # An empty node is not in the text.
            first, _, last = rows[number][0].partition("-")
            if first == "1":
                builder.end_sentence()
            spanned = range(number + 1, number + 2 + int(last) - int(first)) if last else ()
            parts = list(takewhile(rows.__contains__, spanned))
            skip_to = number + len(parts)
            form = rows[number][word]
            tokens = [(rows[part][word], tags[part]) for part in parts]
            spells_it = "".join(text for text, _ in tokens) == form
            if not parts or (tags[number] and not any(tag for _, tag in tokens)):
                tokens = [(form, tags[number])]
            elif not spells_it and (whole := _as_one([tag or "O" for _, tag in tokens])):
                tokens = [(form, whole)]  # `del` stays as it is written, and is not `de el`.
            for text, tag in tokens:
                builder.current.add(text, tag or "O", number)
            if has_spacing:
                builder.current.spaces += [not spells_it for _ in tokens[1:]]
                builder.current.spaces.append("SpaceAfter=No" not in line)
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


def _as_one(tags: list[str]) -> str | None:
    """The tag for these words as one token; `None` if an entity begins or ends among them."""
    entities = entities_in(tags)
    if not entities:
        return tags[0] if len(set(tags)) == 1 else None
    if entities[0][:2] != (0, len(tags)):
        return None
    return _CLOSING_PREFIXES.get(tags[0][0] + tags[-1][0], tags[0][0]) + tags[0][1:]


def _find_tags(rows: list[Cells], names: Cells, reading: Reading) -> list[str]:
    """Each row's tag, which is empty where it has none."""
    choice = reading.options.tag_column
    columns = list(zip(*rows, strict=False))
    if str(choice).isdigit() or str(choice).upper() in names:
        found = [chosen_column(choice, "--tag-column", names, len(columns), reading) or 0]
    else:
        cells = (row[names.index("MISC")] if "MISC" in names else "" for row in rows)
        misc = [dict(item.partition("=")[::2] for item in cell.split("|")) for cell in cells]
        keys = sorted(set().union(*misc))
        wanted = [key for key in keys if key == choice or (not choice and key.lower() in _TAG_KEYS)]
        if len(wanted) == 1:
            reading.guesses.append(f"tags in MISC under {wanted[0]}=")
            return [fields.get(wanted[0], "") for fields in misc]
        found = [i for i in range(2, len(columns)) if holds_tags(_plain_tags(columns[i]))]
        by_name = named(tuple(name.rpartition(":")[2] for name in names), TAG)
        found = [i for i in found if i in by_name] or found
        if wanted or choice or len(found) != 1:
            cause = f"this CoNLL-U has no tags, or several kinds. MISC has the keys {quote(keys)}."
            raise reading.error(None, f"{cause} Give a key or a column to --tag-column.")
    reading.guesses.append(f"tag in column {found[0] + 1}")
    return _plain_tags(columns[found[0]])


def _plain_tags(cells: Cells) -> list[str]:
    """CoNLL-U Plus may write `*` for no entity, and then `_` means that it is not known."""
    meanings = {"*": "O", "_": "-"} if "*" in cells else {"_": ""}
    return [meanings.get(cell, cell) for cell in cells]
