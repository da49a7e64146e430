"""A sentence on each line, as `word|tag`, `word|pos|tag` or `word/tag`."""

from collections import Counter

from ...sources.tables import Row, split_at_spaces
from ..problems import quote
from ..records import Reading, Sentence
from ..tags import is_integer
from .cells import SAMPLE_LINES, is_tag
from .layout import detect_layout
from .marks import SentenceBuilder, is_doc_start


def is_inline(lines: list[str]) -> bool:
    return _find_mark(lines) is not None


def _find_mark(lines: list[str]) -> str | None:
    sample = (line[:2000] for line in lines[:SAMPLE_LINES] if not line.startswith("# "))
    items = [item for line in sample for item in line.split()]
    for mark in "|/":
        marked = [item.split(mark) for item in items if mark in item]
        fields = (field for item in marked for field in item)
        has_tags = any(is_tag(field) or (mark == "|" and is_integer(field)) for field in fields)
        # A spreadsheet's row is one item too, and may have a date or an address in it.
        is_row = mark == "/" and 2 * sum(
            "," in item[-1] or ";" in item[-1] for item in marked
        ) > len(marked)
        if has_tags and not is_row and 3 * len(marked) > 2 * len(items):
            return mark
    return None


def read_inline(lines: list[str], reading: Reading) -> list[Sentence]:
    mark = _find_mark(lines) or ("|" if any("|" in line for line in lines) else "/")
    reading.guesses.append(f"word{mark}tag lines")
    items = {
        number: split_at_spaces(line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not _is_comment(line, mark)
    }
    rows = [tuple(item.split(mark)) for line in items.values() for item in line]
    rows = [row for row in rows if not is_doc_start(row)]
    if not rows:
        return []
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (width > 1, widths[width], -width))
    if width < 2:
        raise reading.error(min(items), "there is no word|tag here. Pass another --format.")
    layout = detect_layout([row for row in rows if len(row) == width], (), min(items), reading)
    reading.guesses.append(layout.describe())
    token_per_line = all(len(line) == 1 for line in items.values())
    builder = SentenceBuilder()
    for number, line in enumerate(lines, 1):
        if _is_comment(line, mark):
            builder.comment(line)
            continue
        for item in items.get(number, ()):
            row: Row = tuple(item.split(mark))
            if is_doc_start(row):
                builder.end_document()
                continue
            if len(row) < width:
                cause = f"{quote(item)} lacks a field: other tokens have {width}, joined by {mark}."
                raise reading.error(number, cause)
            end = layout.word + len(row) - width + 1  # marks to spare are part of the word
            row = (*row[: layout.word], mark.join(row[layout.word : end]), *row[end:])
            builder.current.add(row[layout.word], row[layout.tag], number)
        if number not in items or not token_per_line:
            builder.end_sentence()
    return builder.finish()


def _is_comment(line: str, mark: str) -> bool:
    return line.startswith("#") and mark not in line.split()[0]
