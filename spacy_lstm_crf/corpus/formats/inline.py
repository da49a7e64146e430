"""A sentence on each line, as `word|tag` or `word|pos|tag`."""

from collections import Counter

from ..problems import quote
from ..records import Reading, Sentence
from ..tags import is_integer
from .cells import SAMPLE_LINES, Row, is_tag, split_at_spaces
from .layout import detect_layout
from .marks import SentenceBuilder, is_doc_start


def is_inline(lines: list[str]) -> bool:
    sample = (line[:2000] for line in lines[:SAMPLE_LINES] if not line.startswith("# "))
    items = [item.split("|") for line in sample for item in line.split()]
    piped = [fields for fields in items if len(fields) > 1]
    has_tags = any(is_tag(field) or is_integer(field) for fields in piped for field in fields)
    return has_tags and 3 * len(piped) > 2 * len(items)


def read_inline(lines: list[str], reading: Reading) -> list[Sentence]:
    reading.guesses.append("word|tag lines")
    items = {
        number: split_at_spaces(line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not _is_comment(line)
    }
    rows = [tuple(item.split("|")) for line in items.values() for item in line]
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
        if _is_comment(line):
            builder.comment(line)
            continue
        for item in items.get(number, ()):
            row: Row = tuple(item.split("|"))
            if is_doc_start(row):
                builder.end_document()
                continue
            if len(row) < width:
                cause = f"{quote(item)} lacks a field: other tokens have {width}, joined by |."
                raise reading.error(number, cause)
            end = layout.word + len(row) - width + 1  # bars to spare are part of the word
            row = (*row[: layout.word], "|".join(row[layout.word : end]), *row[end:])
            builder.current.add(row[layout.word], row[layout.tag], number)
        if number not in items or not token_per_line:
            builder.end_sentence()
    return builder.finish()


def _is_comment(line: str) -> bool:
    return line.startswith("#") and "|" not in line.split()[0]
