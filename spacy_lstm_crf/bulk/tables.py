"""CSV: finding the header, and cutting records apart so that a broken one harms no other."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import InputError
from .chunks import Broken, Format, Layout
from .fields import match_field, no_such_field
from .limits import CHUNK_BYTES, MAX_RECORD_LINES, MAX_ROW_CHARS

DELIMITERS = ",;\t|"
Record = list[str] | Broken


def find_header(head: list[str], name: str, text_field: str, *, prefer_tab: bool) -> Layout:
    """Take as the header the first row that names the text's field. Rows above it are a title."""
    found = _search(head, text_field, "\t" + DELIMITERS if prefer_tab else DELIMITERS)
    if found is None:
        firsts = [next(_rows(head, delimiter), (1, []))[1] for delimiter in DELIMITERS]
        raise InputError(f"{name}:1: {no_such_field(max(firsts, key=len), text_field)}.")
    return found


def looks_like_table(head: list[str], text_field: str) -> bool:
    """Say whether there is a header of several columns, which most rows below it fill."""
    layout = _search(head, text_field, DELIMITERS)
    if layout is None or len(layout.columns) == 1:
        return False
    below = head[layout.header_line :]
    fits = [len(cells) == len(layout.columns) for _, cells in _rows(below, layout.delimiter)]
    return 2 * sum(fits) >= len(fits) and (bool(fits) or layout.header_line == 1)


def table_chunks(
    blocks: Iterable[list[str | Broken]], layout: Layout
) -> Iterator[tuple[list[int], list[Record], int]]:
    """Yield line numbers, records and their size, whenever a block of lines is used up."""
    numbers: list[int] = []
    records: list[Record] = []
    size = 0
    feed = _Feed(blocks)
    for number, record in _records(feed, layout):
        if number > layout.header_line and not _is_filler(record, layout):
            numbers.append(number)
            records.append(record)
            size += sum(map(len, record))
        if not feed.waiting or size >= CHUNK_BYTES:
            yield numbers, records, size
            numbers, records, size = [], [], 0
    yield numbers, records, size


class _Feed:
    """The lines for `csv.reader`. Those of the current record can be put back."""

    def __init__(self, blocks: Iterable[list[str | Broken]]) -> None:
        self.blocks = iter(blocks)
        self.waiting: deque[str | Broken] = deque()
        self.taken: list[str | Broken] = []
        self.n_chars = 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        while not self.waiting:
            self.waiting.extend(next(self.blocks))
        line = self.waiting.popleft()
        self.taken.append(line)
        self.n_chars += len(line)
        too_long = len(self.taken) > MAX_RECORD_LINES or self.n_chars > MAX_ROW_CHARS
        if isinstance(line, Broken) or too_long:
            raise csv.Error
        return line

    def start_record(self) -> None:
        self.taken, self.n_chars = [], 0

    def keep_only_first_line(self) -> str | Broken:
        self.waiting.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self.taken[0]


def _records(feed: _Feed, layout: Layout) -> Iterator[tuple[int, Record]]:
    reader = _reader(feed, layout.delimiter, strict=True, skipinitialspace=layout.is_spaced)
    number = 1
    while True:
        feed.start_record()
        try:
            record: Record | None = next(reader, None)
        except csv.Error:
            # Most likely a stray quote, so the lines it swallowed are read again as rows.
            record = _unquoted(feed.keep_only_first_line(), layout)
        if record is None:
            return
        yield number, record
        number += len(feed.taken)


def _unquoted(line: str | Broken, layout: Layout) -> Record:
    if isinstance(line, Broken):
        return line
    raw = line.rstrip("\r\n")
    cells = raw.split("\t")
    if layout.delimiter == "\t" and len(cells) == len(layout.columns):
        return cells  # most programs write TSV with no quoting
    return Broken(raw, "a quote is not closed, or has text after it: double each quote in a cell")


def _is_filler(record: Record, layout: Layout) -> bool:
    """An empty row, or the header again in files that were joined."""
    if isinstance(record, Broken):
        return False
    if not any(map(str.strip, record)):
        return True
    may_be_header = len(record) > 1 and record[-1].strip() == layout.columns[-1]
    return may_be_header and _names(record) == layout.columns


def _search(head: list[str], text_field: str, delimiters: str) -> Layout | None:
    found = []
    for delimiter in delimiters:
        for last_line, cells in _rows(head, delimiter):
            is_spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
            if is_spaced:  # a quote after a space was read as text
                cells = [cell.strip().strip('"') for cell in cells]
            columns = _names(cells)
            if name := match_field(columns, text_field):
                found.append(Layout(Format.csv, name, delimiter, columns, last_line, is_spaced))
                break
    return min(found, key=lambda layout: (layout.header_line, -len(layout.columns)), default=None)


def _rows(head: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with the number of its last line."""
    reader = _reader(head, delimiter)
    for cells in reader:
        if any(cells):
            yield reader.line_num, cells


def _names(cells: list[str]) -> tuple[str, ...]:
    """Give each column a name of its own: the second `note` is `note_2`."""
    seen: Counter[str] = Counter()
    names = []
    for cell in cells:
        name = cell.strip().lstrip("\ufeff")
        seen[name] += 1
        names.append(f"{name}_{seen[name]}" if name and seen[name] > 1 else name)
    return tuple(names)


def _reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    return csv.reader(lines, delimiter=delimiter, **dialect)
