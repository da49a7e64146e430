"""Tables with a token on each row: CoNLL's column files, CSV and TSV."""

import re
from collections import Counter
from itertools import islice, pairwise

from ...sources.csv_tables import MAX_HEADER_ROW, SEPARATORS, Cells
from ...sources.messages import count, quote
from ..options import ReadOptions
from ..records import Reading, Sentence
from ..tags import is_integer, is_labelled_tag, is_tag
from .cells import SAMPLE_LINES, most, split_lines
from .layout import DOCUMENT, SENTENCE, TAG, TEXT, WORD, find_layout, named, no_tags
from .sentences import Rows, SentenceBuilder, find_sentence_starts, id_changes, is_doc_start

_REMARK = re.compile(r"#+(\s|$)")
_METADATA = re.compile(r"#\s*[\w. ]{1,40} = ")


def read_columns(lines: list[str], reading: Reading) -> list[Sentence]:
    """The sentences of a table. Its separator, header and columns are found, or given by flags."""
    name = reading.options.separator or _find_separator(lines, reading.options)
    reading.guesses.append(f"{name}-separated columns")
    rows = split_lines(lines, SEPARATORS[name])
    header_line = _find_header(rows, lines, reading.options)
    header = rows.get(header_line, ())
    if header:
        reading.guesses.append(f"header on line {header_line}")
    # Sheets that were joined repeat the header, which then ends a sentence.
    rows = {n: () if row == header else row for n, row in rows.items() if n > header_line}
    marks = {row for row in set(rows.values()) if is_doc_start(row)}
    filled = {n: row for n, row in rows.items() if row and row not in marks}
    if not filled:
        return []
    table = _TokenTable(filled, header, lines, SEPARATORS[name], reading)
    tokens, layout = table.tokens(), table.layout
    # Comments may stand between a blank line and the token that starts the next sentence.
    tokens_and_gaps = [n for n in rows if n in tokens or not lines[n - 1].startswith("#")]
    after_gap = {b for a, b in pairwise([0, *tokens_and_gaps]) if b in tokens and a not in tokens}
    sentence_starts = find_sentence_starts(tokens, after_gap, header, layout, reading)
    doc_starts: set[int] = set()
    for index in named(header, DOCUMENT)[:1]:
        reading.guesses.append(f"document in column {index + 1}")
        doc_starts = id_changes(tokens, index)

    builder = SentenceBuilder()
    for number, row in rows.items():
        if number in doc_starts or (row in marks and not _METADATA.match(lines[number - 1])):
            builder.end_document()
        elif number in sentence_starts:
            builder.end_sentence()
        if cells := tokens.get(number):
            builder.current.add(cells[layout.word], cells[layout.tag], number)
            builder.current.inner.append(tuple(cells[i] for i in layout.nested))
        elif row:
            builder.other_line(lines[number - 1])
    return builder.finish()


def _find_separator(lines: list[str], options: ReadOptions) -> str:
    """The first that gives most lines a tag, or else gives a header, or else splits most lines."""
    head = [line[:2000].replace('"', "") for line in lines[:SAMPLE_LINES]]

    def evidence(name: str) -> tuple[bool, bool, bool]:
        separator = SEPARATORS[name]
        if name != "space" and not any(separator in line for line in head):
            return False, False, False
        rows = split_lines(head, separator)
        data = [row for n, row in rows.items() if row and not _REMARK.match(head[n - 1])]
        has_tags = most(data, lambda row: len(row) > 1 and any(map(is_tag, row)))
        has_header = _find_header(rows, head, options) > 0
        return has_tags, has_header, most(data, lambda row: len(row) > 1)

    return max(("tab", "comma", "semicolon", "bar", "space"), key=evidence)


def _find_header(rows: Rows, lines: list[str], options: ReadOptions) -> int:
    """The line, above the first tag, that names most columns. It is 0 if none names any."""
    flags = (options.word_column, options.tag_column, options.sentence_column)
    given = {name.casefold() for name in flags if isinstance(name, str)}
    best_line = most_names = 0
    for number, row in islice(rows.items(), MAX_HEADER_ROW):
        # A spreadsheet's first column may be called #, but a comment has a space after it.
        if sum(map(bool, row)) < 2 or re.match("#+ ", lines[number - 1]):
            continue
        if any(cell == "O" or is_labelled_tag(cell) for cell in row):
            break
        n_names = len(named(row, WORD, TEXT, TAG, SENTENCE))
        n_names += sum(cell.casefold() in given for cell in row)
        is_new = row != rows.get(best_line) and not any(map(is_integer, row))
        if is_new and n_names >= max(1, most_names):
            best_line, most_names = number, n_names
    return best_line


class _TokenTable:
    """Tells tokens from comments and titles, and fits each token's row to the columns."""

    def __init__(
        self, rows: Rows, header: Cells, lines: list[str], separator: str, reading: Reading
    ):
        self._rows, self._lines, self._separator, self._reading = rows, lines, separator, reading
        self._header = header
        plain = [row for n, row in rows.items() if not _REMARK.match(lines[n - 1])]
        plain = plain or list(rows.values())
        widths = Counter(len(row) for row in plain if len(row) > 1)
        self._width = len(header) or max(sorted(widths), key=widths.__getitem__, default=0)
        if separator != " ":  # Empty cells at the end of a row are often left out.
            plain = [self._padded(row) for row in plain]
        regular = [row[: self._width] for row in plain if self._is_regular(row)]
        if 2 * len(regular) < len(plain):
            raise no_tags(next(iter(rows)), reading)
        self.layout = find_layout(regular, header, next(iter(rows)), reading)
        self._tags = Counter(row[self.layout.tag] for row in regular)
        self._is_bare = not any(map(is_labelled_tag, self._tags))

    def tokens(self) -> Rows:
        """The rows that are tokens, each with a cell for every column."""
        tokens: Rows = {}
        for number, row in self._rows.items():
            line = self._lines[number - 1]
            if line.startswith("#") and self._is_comment(row, line, number - 1 in tokens):
                continue
            if not (tokens or self._header) and self._is_title(row):
                cause = f"{quote(line)} is not a word with its tag"
                self._reading.report(number, "skipped line", cause, "took it for a header")
                continue
            row = row if len(row) == self._width else self._fitted(row, line, number)
            if row[self.layout.word] or row[self.layout.tag]:
                tokens[number] = row
        if not tokens:
            raise no_tags(next(iter(self._rows)), self._reading)
        return tokens

    def _is_comment(self, row: Cells, line: str, in_sentence: bool) -> bool:
        """A line that opens with `#` is a token if it has a tag, or is a hashtag in a sentence."""
        if _METADATA.match(line) or (row[0] == "#" and self.layout.word > 0):
            return True
        fits = len(row) == 1 or (self._separator != " " and len(row) == self._width)
        is_hashtag = in_sentence and fits and not re.match("#+ ", line)
        return not (is_hashtag or self._has_tag(row))

    def _is_title(self, row: Cells) -> bool:
        """Whether a row at the top has no tag. In a file with no `O`, an empty cell is one."""
        row = self._padded(row)
        if len(row) > self._width and self._joined(row):
            return False
        return not self._has_tag(row) and bool(row[self.layout.tag] or "O" in self._tags)

    def _fitted(self, row: Cells, line: str, number: int) -> Cells:
        """A row with too few or too many cells, mended if it is clear how."""
        has_spaces, word = self._separator == " ", self.layout.word
        if len(row) < self._width:
            if not has_spaces or self._has_tag(row):
                return self._padded(row)
            if line[0] in " \t" and word == 0 and len(row) + 1 == self._width:
                return ("", *row)  # The token is empty.
        elif self._is_regular(row):
            return row[: self._width]
        elif not has_spaces and row[word] and self._has_tag(row):
            cause = f"{quote(row[self._width :])} is beyond the last column"
            self._reading.report(number, "extra cells", cause, "left that out")
            return row[: self._width]
        elif joined := self._joined(row):
            return joined
        raise self._reading.error(
            number,
            f"{quote(line)} has {count(len(row), 'column')} where other lines have "
            f"{self._width}. Mend the line, or pass --separator if that is wrong.",
        )

    def _joined(self, row: Cells) -> Cells | None:
        """The row with its spare cells as parts of the word, as in `New York B-LOC`."""
        word = self.layout.word
        end = word + len(row) - self._width + 1
        joined = (*row[:word], self._separator.join(row[word:end]), *row[end:])
        spare = row[word + 1 : end]
        is_two_rows = any(map(is_labelled_tag, spare)) or "O" in spare[:-1]
        is_sound = self._separator != "\t" and not is_two_rows and self._has_tag(joined)
        return joined if is_sound else None

    def _has_tag(self, row: Cells) -> bool:
        """A bare label is known by recurring, or by its capitals."""
        cell = self._padded(row)[self.layout.tag]
        is_label = cell.isupper() or is_integer(cell) or (cell != "" and self._tags[cell] > 1)
        is_untagged = cell in ("0", "-", "_") and cell in self._tags
        return is_tag(cell) or is_untagged or (self._is_bare and is_label)

    def _is_regular(self, row: Cells) -> bool:
        return len(row) >= self._width > 0 and not any(row[self._width :])

    def _padded(self, row: Cells) -> Cells:
        return row + ("",) * (self._width - len(row))
