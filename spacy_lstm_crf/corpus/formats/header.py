"""A table's header, and the columns that it or the user names."""

import re

from ..problems import quote
from ..records import Reading
from .cells import Row, is_labelled_tag

MAX_TITLE_ROWS = 20

# Matched against a name in lower case with only its letters.
WORD = re.compile(r"(word|token|form|tokentext|wordform)s?")
TEXT = re.compile(r"text")
TAG = re.compile(r"(gold|true)?(ner?|bio|iob|entity|ent)?(tag|label|type|class)?s?(?<=\w\w)")
SENTENCE = re.compile(r"(sentence|sent)s?(id|idx|index|no|nr|num|number)?|sid")
DOCUMENT = re.compile(r"(document|doc|file|article)(id|idx|index|no|nr|num|number|name)?")


def named(header: Row, pattern: re.Pattern[str]) -> list[int]:
    """The columns whose name fits `pattern`."""
    names = (re.sub(r"[\W\d_]", "", cell.lower()) for cell in header)
    return [i for i, name in enumerate(names) if pattern.fullmatch(name)]


def find_header(rows: list[Row], separator: str, reading: Reading) -> int | None:
    """The index of the row that names the word and tag columns, if one comes before any tags."""
    options = reading.options
    given = [options.word_column, options.tag_column, options.sentence_column]
    names = {name.casefold() for name in given if isinstance(name, str) and not name.isdigit()}
    for i, row in enumerate(rows[: 2 * MAX_TITLE_ROWS]):
        # A spreadsheet's first column may be called #; between spaces, that opens a comment.
        if len(row) < 2 or row[0].startswith("# ") or (separator == " " and row[0][0] == "#"):
            continue
        if "O" in row or any(map(is_labelled_tag, row)):
            break
        has_word = named(row, WORD) or named(row, TEXT)
        has_layers = any(re.match(r"(?i)ner?[-_: ]\w", cell) for cell in row)  # as NE-COARSE
        is_header = has_word and (has_layers or named(row, TAG) or named(row, SENTENCE))
        # A title such as "word and tag list" can fit too, but then the header follows it.
        is_title = any(named(below, WORD) and named(below, TAG) for below in rows[i + 1 : i + 3])
        if (is_header or names & {cell.casefold() for cell in row}) and not is_title:
            return i
    return None


def chosen_column(
    choice: int | str | None, flag: str, header: Row, width: int, reading: Reading
) -> int | None:
    """The index of the column that a flag gives by number or by name."""
    if choice is None:
        return None
    if re.fullmatch(r"-?[0-9]{1,9}", str(choice)):
        if not 1 <= int(choice) <= width:
            raise reading.error(None, f"{flag} is {choice}, but the columns are 1 to {width}.")
        return int(choice) - 1
    names = [cell.casefold() for cell in header]
    if str(choice).casefold() not in names:
        has = f"the header has {quote(header, 200)}" if header else "no header has that name"
        raise reading.error(None, f"{flag} is {quote(choice)}, but {has}.")
    return names.index(str(choice).casefold())
