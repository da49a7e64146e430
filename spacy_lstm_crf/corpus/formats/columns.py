"""Tables with a token on each row: CoNLL's column files, CSV and TSV."""

import re
from collections import Counter

from ..options import SEPARATORS
from ..problems import count, quote
from ..records import Reading, Sentence
from ..tags import BLANK, OUTSIDE, split_tag
from .boundaries import document_column, sentence_column
from .cells import CONTINUED, Row, detect_separator, is_tag, split_rows
from .header import MAX_TITLE_ROWS, find_header
from .layout import Layout, detect_layout, shape
from .marks import SentenceBuilder, is_doc_start

_METADATA = re.compile(r"#\s*[\w. ]{1,40} = ")


def read_columns(lines: list[str], reading: Reading) -> list[Sentence]:
    chosen = reading.options.separator
    separator = SEPARATORS[chosen] if chosen else detect_separator(lines)
    name = next(name for name, value in SEPARATORS.items() if value == separator)
    reading.guesses.append(f"{name}-separated columns")
    rows = split_rows(lines, separator)
    header_at = find_header(rows, reading)
    header = () if header_at is None else rows[header_at]
    start = 0 if header_at is None else header_at + 1
    marks = {row for row in set(rows) if is_doc_start(row)}
    body = [i for i in range(start, len(rows)) if rows[i] and rows[i] not in marks]
    body = [i for i in body if rows[i] is not CONTINUED and rows[i] != header]
    if not body:
        return []
    body = [i for i in body if not _may_be_comment(lines[i], separator)] or body
    width = len(header) or _usual_width([rows[i] for i in body])
    if width < 2:
        raise reading.error(
            body[0] + 1,
            f"{quote(lines[body[0]])} is not a word with its tag, nor any other kind of "
            "annotation that is detected. If it is one, pass --format or --separator.",
        )
    regular = _of_width([rows[i] for i in body], width, pad=bool(header) and separator != " ")
    if not regular:
        raise reading.error(body[0] + 1, f"no row has the {width} columns of the header.")
    guesses = len(reading.guesses)
    layout = detect_layout(regular, header, body[0] + 1, reading)
    if (
        not header
        and separator != " "
        and (found := _unnamed_header(rows, body, layout)) is not None
    ):
        cause = f"{quote(lines[found])} is not a word with its tag"
        reading.report(found + 1, "skipped line", cause, "took it for the header")
        header, start = rows[found], found + 1
        body = [i for i in body if i >= start]
        del reading.guesses[guesses:]
        regular = _of_width([rows[i] for i in body], width, pad=False) or regular
        layout = detect_layout(regular, header, start + 1, reading)
    if header:
        reading.guesses.insert(guesses, f"header on line {start}")
    has_blank_lines = not all(rows[i] for i in range(body[0], body[-1]))
    sentences = sentence_column(layout, header, has_blank_lines, reading)
    documents = document_column(layout, header, reading)
    fitter = _Fitter(layout, separator, bool(header), reading)
    builder = SentenceBuilder()
    for i in range(start, len(rows)):
        row = rows[i]
        if row in marks and not _METADATA.match(lines[i]):
            builder.end_document()
        elif not row:
            if not sentences:
                builder.end_sentence()
        elif row == header:  # sheets that were joined
            builder.end_sentence()
        elif row is CONTINUED:
            continue
        elif fitter.is_comment(row, lines[i], in_sentence=bool(builder.current.words)):
            builder.comment(lines[i])
        else:
            row = fitter.fit(row, lines[i], i + 1)
            if documents and documents.starts_at(row):
                builder.end_document()
            if sentences and sentences.starts_at(row):
                builder.end_sentence()
            if row[layout.word] or row[layout.tag]:
                builder.current.add(row[layout.word], row[layout.tag], i + 1)
    if fitter.joined:
        reading.guesses.append(f"{count(fitter.joined, 'token')} with a {name} inside")
    return builder.finish()


def _may_be_comment(line: str, separator: str) -> bool:
    if separator == " " or line.startswith(("# ", "#\t")):
        return line.startswith("#")
    return line.startswith("#") and separator not in line


def _usual_width(rows: list[Row]) -> int:
    """Of equally common widths, that of the rows with a tag, and then the least."""
    widths = Counter(map(len, rows))
    tagged = Counter(len(row) for row in rows[:100] if len(row) > 1 and any(map(is_tag, row)))
    return max(widths, key=lambda width: (widths[width] + tagged[width], width > 1, -width))


def _of_width(rows: list[Row], width: int, *, pad: bool) -> list[Row]:
    if pad:
        rows = [row + ("",) * (width - len(row)) for row in rows]
    return [row[:width] for row in rows if len(row) >= width and not any(row[width:])]


def _unnamed_header(rows: list[Row], body: list[int], layout: Layout) -> int | None:
    """A header in words that we do not know: the last of the opening rows that fit no column."""
    tags = layout.columns[layout.tag]
    ids = [(i, c.id_shape) for i, c in enumerate(layout.columns) if c.id_shape and i != layout.word]
    found = None
    for i in body[:MAX_TITLE_ROWS]:
        row = rows[i]
        if len(row) != len(layout.columns) or not (row[layout.tag] and row[layout.word]):
            if any(map(is_tag, row)):
                break
            continue
        tag = row[layout.tag]
        no_id = any(row[j] and shape(row[j]) != id_shape for j, id_shape in ids)
        if is_tag(tag) or tag in BLANK or not (tags.has_prefixed_tags or no_id):
            break
        if found is not None:
            return None
        found = i
    return found


class _Fitter:
    """Fits each row to the layout, or says why it does not."""

    def __init__(self, layout: Layout, separator: str, has_header: bool, reading: Reading):
        self._layout, self._separator, self._reading = layout, separator, reading
        self._pads = has_header and separator != " "
        self._width = len(layout.columns)
        self.joined = 0

    def is_comment(self, row: Row, line: str, *, in_sentence: bool) -> bool:
        """A line that opens with `#` is a token if it has a tag in the tag's place."""
        if not line.startswith("#"):
            return False
        if _METADATA.match(line):
            return True
        if len(row) == self._width or (self._separator != " " and len(row) > self._layout.tag):
            if self._is_tag(row[self._layout.tag]):
                return self._layout.word != 0 and row[0] == "#"
            bare = not self._layout.columns[self._layout.tag].has_prefixed_tags
            if len(row) == self._width and (self._separator != " " or (bare and row[0] != "#")):
                return self._layout.word != 0
        return not in_sentence or line[1:2] in ("", " ", "\t", "#")

    def fit(self, row: Row, line: str, number: int) -> Row:
        word, tag = self._layout.word, self._layout.tag
        extra = len(row) - self._width
        if extra == 0 or (extra > 0 and not any(row[self._width :])):
            return row
        spaced = self._separator == " "
        in_place = max(word, tag) < len(row) and self._is_tag(row[tag])
        if extra < 0:
            if in_place or self._pads:
                return row + ("",) * -extra
            if spaced and extra == -1 and word == 0 and line[0] in " \t" and is_tag(row[tag - 1]):
                return ("", *row)
        elif self._separator != "\t" and (spaced or not in_place or not row[word]):
            parts = row[word : word + extra + 1]
            joined = (*row[:word], self._separator.join(parts), *row[word + extra + 1 :])
            two_rows = any(len(part) > 2 and part[1] == "-" and is_tag(part) for part in parts[1:])
            if self._is_tag(joined[tag]) and not two_rows and "O" not in parts[1:-1]:
                self.joined += 1
                return joined
        elif in_place:
            cause = f"{quote(row[self._width :])} is beyond the last column"
            self._reading.report(number, "extra cells", cause, "left that out")
            return row
        raise self._reading.error(
            number,
            f"{quote(line)} has {count(len(row), 'column')} where other lines have "
            f"{self._width}. Mend the line, or pass --separator if that was guessed wrongly.",
        )

    def _is_tag(self, cell: str) -> bool:
        tags = self._layout.columns[self._layout.tag]
        if cell in OUTSIDE or cell in tags.counts:
            return True
        return split_tag(cell) is not None and (len(cell) > 1 or not tags.prefixed)
