"""Lines into rows of cells, for column files and spreadsheets alike."""

import csv
import re
import sys
from collections.abc import Iterator

from ..options import SEPARATORS
from ..tags import OUTSIDE, is_integer, split_tag

Row = tuple[str, ...]

CONTINUED: Row = ("\n",)  # stands for the further lines of a quoted cell
SAMPLE_LINES = 2000
_GAP = re.compile(r"[ \t]+")  # other kinds of space belong to the token
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_MAX_LINES_IN_CELL = 100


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
    # Splitting on spaces splits on tabs too, and cuts up titles: it has to win clearly.
    scores["space"] = int(scores["space"] * 0.8)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else "space"


def split_rows(lines: list[str], separator: str) -> list[Row]:
    """One row for each line; that of a blank line is empty."""
    if separator in ",;":
        return list(_csv_rows(lines, separator))
    rows = {line: _split(line, separator) for line in set(lines)}
    if separator == "\t":
        for line, row in rows.items():
            if len(row) == 1 and not line.startswith("#"):  # a line typed with spaces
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
        cell == '"O"' or '""' in cell[1:-1] for cell in cells
    )


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def _csv_rows(lines: list[str], separator: str) -> Iterator[Row]:
    """Quoting as spreadsheets do it, or none where a script has only joined cells."""
    number = 0
    while number < len(lines):
        line = lines[number]
        row, used = _split(line, separator), 1
        lone_quote = line.count('"') == 1 and '"' in row[:-1]
        if '"' in line and not lone_quote:
            following = (f"{line}\n" for line in lines[number : number + _MAX_LINES_IN_CELL])
            reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=True)
            try:
                row = tuple(sys.intern(cell.strip()) for cell in next(reader))
                used = reader.line_num
            except csv.Error:
                pass
        yield row if any(row) else ()
        yield from [CONTINUED] * (used - 1)
        number += used
