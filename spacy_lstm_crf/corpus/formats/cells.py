"""Lines into rows of cells, for column files and spreadsheets alike."""

import re
import sys
from collections.abc import Iterator

from ...sources.quoting import Records
from ..options import SEPARATORS
from ..tags import OUTSIDE, is_integer, split_tag

Row = tuple[str, ...]

CONTINUED: Row = ("\n",)  # stands for the further lines of a quoted cell
SAMPLE_LINES = 2000
_GAP = re.compile(r"[ \t]+")  # other kinds of space belong to the token
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def is_tag(cell: str) -> bool:
    """Whether a cell is a tag by its look alone."""
    return cell in OUTSIDE[:2] or split_tag(cell) is not None


def is_labelled_tag(cell: str) -> bool:
    """Whether it is one like `B-PER`, which no word is likely to be."""
    return cell[:2] in ("B-", "I-", "S-", "L-") and is_tag(cell)


def detect_separator(lines: list[str]) -> str:
    """The name of the separator that splits most lines, and sets a tag apart on most."""
    sample = [line[:2000] for line in lines[:SAMPLE_LINES]]
    sample = [line for line in sample if not line.startswith("# ")] or sample

    def score(separator: str) -> int:
        rows = [_split(line.replace('"', ""), separator) for line in sample]
        rows = [row for row in rows if len(row) > 1 and any(row)]
        tagged = sum(any(map(is_tag, row)) or is_integer(row[-1]) for row in rows)
        return tagged + len(rows)

    scores = {name: score(separator) for name, separator in SEPARATORS.items()}
    scores["bar"] //= 2  # bars also join the features in one cell
    # Splitting on spaces splits on tabs too, and cuts up titles: it has to win clearly.
    scores["space"] = int(scores["space"] * 0.8)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else "space"


def split_rows(lines: list[str], separator: str) -> list[Row]:
    """One row for each line; that of a blank line is empty."""
    if separator in ",;|":
        table = [CONTINUED] * len(lines)
        for number, row in split_csv(lines, separator, strip=True):
            table[number - 1] = row if any(row) else ()
        return table
    rows = {line: _split(line, separator) for line in set(lines)}
    if separator == "\t":
        for line, row in rows.items():
            if len(row) == 1 and not line.startswith(("#", '"#')):  # a line typed with spaces
                rows[line] = _split(line, " ")
        if _has_spreadsheet_quotes(set(rows.values())):
            rows = {line: tuple(map(_unquote, row)) for line, row in rows.items()}
    return [rows[line] if any(rows[line]) else () for line in lines]


def split_at_spaces(line: str) -> Row:
    return tuple(map(sys.intern, _GAP.split(line.strip(" \t")))) if line.strip() else ()


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        return split_at_spaces(line)
    return tuple(sys.intern(cell.strip()) for cell in line.split(separator))


def _has_spreadsheet_quotes(rows: set[Row]) -> bool:
    """In most tab-separated files a quote is a token; a spreadsheet writes it as four."""
    cells = {cell for row in rows if len(row) > 1 for cell in row if cell.startswith('"')}
    return all(map(_QUOTED.fullmatch, cells)) and any(
        cell in ('"O"', '"_"') or '""' in cell[1:-1] for cell in cells
    )


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def split_csv(
    lines: list[str], separator: str, *, strip: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row with its line, whether a spreadsheet quoted it or a script only joined it."""

    def are_apart(joined: list[str]) -> bool:
        first = joined[0].split(separator)
        is_token = joined[0].count('"') == 1 and '"' in map(str.strip, first[:-1])
        return is_token or (
            separator == "\t" and all(line.count("\t") == len(first) - 1 > 0 for line in joined)
        )

    block = [f"{line}\n" for line in lines]
    number = 1
    for used, cells in Records([block], separator, skip_spaces=strip, are_apart=are_apart):
        cells = used[0][:-1].split(separator) if cells is None else cells
        yield number, tuple(sys.intern(cell.strip()) for cell in cells) if strip else tuple(cells)
        number += len(used)


def rows_of(lines: list[str], pattern: str) -> list[Row]:
    """Cells for a format that has tabs, in a file that may have been saved with something else.

    `pattern` matches the start of a typical line, and its first group is the separator.
    """
    matches = filter(None, map(re.compile(pattern).match, lines))
    separator = next((match[1] for match in matches), "\t")
    return [() if row is CONTINUED else row for row in split_rows(lines, separator)]
