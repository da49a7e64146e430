"""A table's header, and the columns that it or the user names."""

import re

from ...sources.tables import Row
from ..options import ReadOptions
from ..problems import quote
from ..records import Reading
from .cells import is_labelled_tag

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


def is_token_header(row: Row, options: ReadOptions) -> bool:
    """Whether a row names the word and tag columns, or a column that a flag names."""
    if len(row) < 2 or row[0].startswith("# "):
        return False
    given = [options.word_column, options.tag_column, options.sentence_column]
    names = {name.casefold() for name in given if isinstance(name, str) and not name.isdigit()}
    has_word = named(row, WORD) or named(row, TEXT)
    has_layers = any(re.match(r"(?i)ner?[-_: ]\w", cell) for cell in row)  # as NE-COARSE
    is_usual = has_word and (has_layers or named(row, TAG) or named(row, SENTENCE))
    return bool(is_usual or names & {cell.casefold() for cell in row})


def is_tagged_row(row: Row) -> bool:
    """Whether a row surely is a token with its tag, so that no header can follow."""
    is_comment = len(row) < 2 or row[0].startswith("# ")
    return not is_comment and ("O" in row or any(map(is_labelled_tag, row)))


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
