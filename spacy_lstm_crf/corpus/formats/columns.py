"""Tables with a token on each row: CoNLL's column files, CSV and TSV."""

from collections import Counter
from functools import partial

from ...sources.tables import (
    MAX_HEADER_ROW,
    SEPARATOR_NAMES,
    SEPARATORS,
    Row,
    find_header,
    find_table,
)
from ..problems import OWN_FORMAT, NoAnnotation, count, quote
from ..records import Reading, Sentence
from ..tags import BLANK, is_integer
from .boundaries import document_column, sentence_column
from .cells import CONTINUED, SAMPLE_LINES, is_tag, rows_by_line
from .fitting import METADATA, Fitter
from .header import TAG, is_tagged_row, is_token_header, named
from .layout import Layout, detect_layout, shape
from .marks import SentenceBuilder, is_doc_start, with_sentences_marked


def read_columns(lines: list[str], reading: Reading, separator: str | None) -> list[Sentence]:
    name = separator or _detect_separator(lines, reading)
    reading.guesses.append(f"{name}-separated columns")
    table = _Table(lines, SEPARATORS[name], reading)
    body = table.token_rows()
    if not body:
        return []
    layout = table.detect_layout(body)
    if (found := table.unnamed_header(body, layout)) is not None:
        cause = f"{quote(lines[found])} is not a word with its tag"
        reading.report(found + 1, "skipped line", cause, "took it for the header")
        table.set_header(found)
        body = table.token_rows()
        if not body:
            return []
        layout = table.detect_layout(body)
    if table.header:
        reading.guesses.append(f"header on line {table.start}")
    reading.guesses.append(layout.describe())
    fitter = Fitter(layout, SEPARATORS[name], bool(table.header), reading)
    sentences = table.sentences(body, layout, fitter)
    if fitter.joined:
        reading.guesses.append(f"{count(fitter.joined, 'token')} with a {name} inside")
    return with_sentences_marked(sentences, reading)


def _detect_separator(lines: list[str], reading: Reading) -> str:
    def has_tag(row: Row) -> bool:
        return any(map(is_tag, row)) or any(map(is_integer, row[-1:]))

    # Quotes are often tokens here, so they are not allowed to join lines.
    head = [line[:2000].replace('"', "") for line in lines[:SAMPLE_LINES]]
    is_header = partial(is_token_header, options=reading.options)
    return SEPARATOR_NAMES[find_table(head, SEPARATORS.values(), is_header, has_tag).separator]


class _Table:
    def __init__(self, lines: list[str], separator: str, reading: Reading):
        self._lines, self._separator, self._reading = lines, separator, reading
        self._rows = rows_by_line(lines, separator)
        self._marks = {row for row in set(self._rows) if is_doc_start(row)}
        self.header: Row = ()
        self.start = 0
        # A spreadsheet's first column may be called #, but between spaces that opens a comment.
        head = [
            () if separator == " " and row and row[0].startswith("#") else row
            for row in self._rows[:MAX_HEADER_ROW]
        ]
        is_header = partial(is_token_header, options=reading.options)
        if (found := find_header(head, is_header, is_tagged_row)) is not None:
            self.set_header(found)

    def set_header(self, index: int) -> None:
        self.header, self.start = self._rows[index], index + 1

    def token_rows(self) -> list[int]:
        """The indices of the rows to judge the layout by."""
        other = {(), CONTINUED, self.header, *self._marks}
        body = [i for i in range(self.start, len(self._rows)) if self._rows[i] not in other]
        return [i for i in body if not self._may_be_comment(self._lines[i], self._rows[i])] or body

    def detect_layout(self, body: list[int]) -> Layout:
        rows, line = [self._rows[i] for i in body], body[0] + 1
        width = len(self.header) or _usual_width(rows)
        if width < 2:
            raise NoAnnotation(
                self._reading.path,
                line,
                f"{quote(self._lines[body[0]])} is not a word with its tag, nor any other kind "
                f"of annotation that is detected. If it is one, pass --format or --separator. "
                f"{OWN_FORMAT}",
            )
        if self.header and self._separator != " ":
            rows = [row + ("",) * (width - len(row)) for row in rows]
        rows = [row[:width] for row in rows if len(row) >= width and not any(row[width:])]
        if not rows:
            raise self._reading.error(line, f"no row has the {width} columns of the header.")
        return detect_layout(rows, self.header, line, self._reading)

    def unnamed_header(self, body: list[int], layout: Layout) -> int | None:
        """A header in words that we do not know: the one opening row that fits no column."""
        if self.header or self._separator == " ":
            return None
        ids = {i: c.id_shape for i, c in enumerate(layout.columns) if c.id_shape}
        ids.pop(layout.word, None)
        tags = layout.columns[layout.tag]
        found = []
        for i in body[:MAX_HEADER_ROW]:
            row = self._rows[i]
            if len(row) != len(layout.columns) or not (row[layout.tag] and row[layout.word]):
                if any(map(is_tag, row)):
                    break
                continue  # a title
            no_id = any(row[j] and shape(row[j]) != id_shape for j, id_shape in ids.items())
            is_name = tags.counts[row[layout.tag]] == 1 and layout.tag in named(row, TAG)
            is_odd = tags.has_prefixed_tags or no_id or is_name
            if is_tag(row[layout.tag]) or row[layout.tag] in BLANK or not is_odd:
                break
            found.append(i)
        return found[0] if len(found) == 1 else None

    def sentences(self, body: list[int], layout: Layout, fitter: Fitter) -> list[Sentence]:
        blocks = 1 + sum(not self._rows[i - 1] for i in body[1:])  # between blank lines
        sentences = sentence_column(layout, self.header, blocks, self._reading)
        documents = document_column(layout, self.header, self._reading)
        builder = SentenceBuilder()
        for i in range(self.start, len(self._rows)):
            row, line = self._rows[i], self._lines[i]
            if row in self._marks and not METADATA.match(line):
                builder.end_document()
            elif row is CONTINUED or (not row and sentences):
                continue
            elif not row or row == self.header:  # joined sheets repeat the header
                builder.end_sentence()
            elif fitter.is_comment(row, line, in_sentence=bool(builder.current.words)):
                builder.comment(line)
            else:
                row = fitter.fit(row, line, i + 1)
                if documents and documents.starts_at(row):
                    builder.end_document()
                if sentences and sentences.starts_at(row):
                    builder.end_sentence()
                if row[layout.word] or row[layout.tag]:
                    builder.current.add(
                        row[layout.word],
                        row[layout.tag],
                        i + 1,
                        tuple(row[j] for j in layout.inner),
                    )
                if "EndOfSentence" in row[-1] and len(row) > 2:  # as HIPE's files mark them
                    builder.end_sentence()
        return builder.finish()

    def _may_be_comment(self, line: str, row: Row) -> bool:
        return line.startswith("#") and (
            self._separator == " "
            or line.lstrip("#")[:1] in (" ", "\t")
            or self._separator not in line
            or not any(is_tag(cell) or is_integer(cell) for cell in row[1:])
        )


def _usual_width(rows: list[Row]) -> int:
    """Of equally common widths, that of the rows with a tag, and then the least."""
    widths = Counter(map(len, rows))
    tagged = Counter(len(row) for row in rows[:100] if len(row) > 1 and any(map(is_tag, row)))
    return max(widths, key=lambda width: (widths[width] + tagged[width], width > 1, -width))
