"""Tables with a text on each row: finding the header, and the records under it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ..errors import InputError
from .chunks import Broken, Format, Layout
from .fields import match_field, no_such_field
from .limits import CHUNK_BYTES
from .quoting import Records, csv_reader

DELIMITERS = ",;\t|"
Record = list[str] | Broken
# A column's name has a letter and a few words, and does not end like a sentence or a caption.
_NAME = re.compile(r"(?=.*[^\W\d])(\S+ ){0,3}\S*[^\s.!?:]")


def find_header(head: list[str], name: str, text_field: str, delimiters: str) -> Layout:
    """Take as the header the first row that names the text's field. Rows above it are a title."""
    found = _search(head, text_field, delimiters)
    if found is None:
        firsts = [next(_rows(head, delimiter), (1, []))[1] for delimiter in delimiters]
        raise InputError(f"{name}:1: {no_such_field(max(firsts, key=len), text_field)}.")
    return found


def looks_like_table(head: list[str], text_field: str) -> bool:
    """Say whether there is a header of several columns that prose could not be taken for."""
    layout = _search(head, text_field, DELIMITERS)
    if layout is None or len(layout.columns) == 1:
        return False
    header = head[layout.header_line - 1].strip()
    below = _rows(head[layout.header_line :], layout.delimiter, skipinitialspace=layout.is_spaced)
    rows = [cells for _, cells in below]
    if not rows:
        return layout.header_line == 1 and " " not in header
    # Prose has a space after each comma. Rows typed that way show by a column of numbers.
    if layout.delimiter in ",;" and f"{layout.delimiter} " in header and '"' not in header:
        columns = zip(*rows, strict=False)
        has_numbers = any(all(cell.strip().isdigit() for cell in cells) for cells in columns)
        if not (has_numbers and _are_names(layout.columns)):
            return False
    return 2 * sum(len(cells) == len(layout.columns) for cells in rows) >= len(rows)


def table_chunks(
    blocks: Iterable[list[str | Broken]], layout: Layout
) -> Iterator[tuple[list[int], list[Record], int]]:
    """Yield line numbers, records and their size, whenever a block of lines is used up."""

    def fills_the_columns(line: str) -> bool:  # most programs write TSV with no quoting
        return layout.delimiter == "\t" and line.count("\t") == len(layout.columns) - 1

    def are_apart(lines: list[str]) -> bool:
        return len(layout.columns) > 1 and all(map(fills_the_columns, filter(str.strip, lines)))

    found = Records(blocks, layout.delimiter, skip_spaces=layout.is_spaced, are_apart=are_apart)
    numbers: list[int] = []
    records: list[Record] = []
    number, size = 1, 0
    for lines, cells in found:
        record = lines[0] if cells is None else cells
        if isinstance(record, str):
            raw = record.rstrip("\r\n")
            cause = "a quote is not closed, or has text after it: double each quote in a cell"
            record = raw.split("\t") if fills_the_columns(raw) else Broken(raw, cause)
        if number > layout.header_line and not _is_filler(record, layout):
            numbers.append(number)
            records.append(record)
            size += sum(map(len, record))
        number += len(lines)
        if not found.waiting or size >= CHUNK_BYTES:
            yield numbers, records, size
            numbers, records, size = [], [], 0


def column_names(cells: Iterable[str]) -> tuple[str, ...]:
    """Give each column a name of its own: the second `note` is `note_2`."""
    seen: Counter[str] = Counter()
    names = []
    for cell in cells:
        name = cell.lstrip("\ufeff").strip()
        seen[name] += 1
        names.append(f"{name}_{seen[name]}" if name and seen[name] > 1 else name)
    return tuple(names)


def _is_filler(record: Record, layout: Layout) -> bool:
    """An empty row, or the header again in files that were joined."""
    if isinstance(record, Broken):
        return False
    if not any(map(str.strip, record)):
        return True
    may_be_header = len(record) > 1 and record[-1].strip() == layout.columns[-1]
    return may_be_header and column_names(record) == layout.columns


def _search(head: list[str], text_field: str, delimiters: str) -> Layout | None:
    found = []
    for delimiter in delimiters:
        above: list[tuple[int, list[str]]] = []
        for last_line, cells in _rows(head, delimiter):
            is_spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
            if is_spaced:  # a quote after a space was read as text
                cells = [cell.strip().strip('"') for cell in cells]
            columns = column_names(cells)
            if name := match_field(columns, text_field):
                if not _is_data(last_line, columns, above):
                    found.append(Layout(Format.csv, name, delimiter, columns, last_line, is_spaced))
                break
            above.append((last_line, cells))
    return min(found, key=lambda layout: (layout.header_line, -len(layout.columns)), default=None)


def _is_data(line: int, cells: tuple[str, ...], above: list[tuple[int, list[str]]]) -> bool:
    """Whether a row with a cell that reads `text` carries on a table that began above it."""
    adjoining = [row for i, (at, row) in enumerate(above) if line - at == len(above) - i]
    if len(cells) == 1:
        return len(adjoining) > 2 or any(row[0].isidentifier() for row in adjoining)
    least = max(2, sum(map(bool, cells)) - 1)  # pandas leaves its index unnamed
    full = [row for _, row in above if len(row) == len(cells) and sum(map(bool, row)) >= least]
    has_numbers = any(cell.isdigit() for cell in cells)
    return bool(full) and (has_numbers or any(_are_names(row) for row in full if row in adjoining))


def _are_names(cells: Iterable[str]) -> bool:
    return all(_NAME.fullmatch(cell.strip()[:200]) for cell in cells if cell.strip())


def _rows(head: list[str], delimiter: str, **dialect: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with the number of its last line."""
    reader = csv_reader([line.replace("\0", "") for line in head], delimiter, **dialect)
    return ((reader.line_num, cells) for cells in reader if any(cells))
