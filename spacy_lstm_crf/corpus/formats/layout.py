"""Which columns of a table hold the words and the tags.

A flag decides first, and then the header's names. Otherwise the words are in the first column of
words, and the tags are in the column of tags that does not mark phrases.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spacy.glossary import GLOSSARY

from ...sources.csv_tables import Cells
from ...sources.messages import quote
from ..problems import OWN_FORMAT, NoAnnotation
from ..records import Reading
from ..tags import BLANK, entities_in, is_integer, is_labelled_tag, is_tag
from .cells import SAMPLE_LINES, most

# These match a column's name in lower case, with only its letters.
WORD = re.compile(r"(word|token|form|tokentext|wordform)s?")
TEXT = re.compile(r"text")
TAG = re.compile(r"(gold|true)?(ner?|bio|iob|entity|ent)?(tag|label|type|class)?s?(?<=\w\w)")
SENTENCE = re.compile(r"(sentence|sent)s?(id|idx|index|no|nr|num|number)?|sid")
DOCUMENT = re.compile(r"(document|doc|file|article)(id|idx|index|no|nr|num|number|name)?")

_PARTS_OF_SPEECH = {name for name in GLOSSARY if name == name.upper()}
_PHRASE_TAG = re.compile(r"(?i)[BIES]-[NV][PC]")  # NP and VP, or the German NC and VC


@dataclass
class ColumnLayout:
    """Indices of columns. `nested` are further layers of entities."""

    word: int
    tag: int
    nested: list[int]


def find_layout(rows: list[Cells], header: Cells, line: int, reading: Reading) -> ColumnLayout:
    """The layout of `rows`, which are all of one width. Errors name `line`."""
    if not rows:
        raise no_tags(line, reading)
    columns = list(zip(*rows, strict=True))
    options, width = reading.options, len(columns)
    word = chosen_column(options.word_column, "--word-column", header, width, reading)
    tag = chosen_column(options.tag_column, "--tag-column", header, width, reading)
    if word is None:
        by_name = (i for i in named(header, WORD, TEXT) if i != tag)
        word = next((i for i in by_name if not most(columns[i], is_integer)), None)  # not `Word #`
    tagged = [i for i in range(width) if i != word and holds_tags(columns[i])]
    if word is None:
        taken = {tag, *tagged, *named(header, SENTENCE, DOCUMENT)}
        word = _first_of_words({i: columns[i] for i in range(width) if i not in taken})
    nested: list[int] = []
    if tag is None and tagged:
        tag, nested = choose_layers({i: columns[i] for i in tagged}, named(header, TAG), reading)
    elif tag is None:
        tag = _unusual_tags(columns, header, word, reading)
    has_texts = word is not None and most(columns[word], lambda cell: cell.count(" ") > 1)
    if tag is None or (has_texts and options.word_column is None):
        raise no_tags(line, reading)
    if word is None or word == tag or not any(columns[word]):
        cause = (
            "no column holds words, as in the line 'Ada B-PER'. If one does, pass --word-column."
        )
        raise reading.error(line, f"{cause} {OWN_FORMAT}")
    reading.guesses.append(f"word in column {word + 1}, tag in column {tag + 1}")
    reading.guesses += [f"nested tags in column {i + 1}" for i in nested]
    return ColumnLayout(word, tag, nested)


def no_tags(line: int, reading: Reading) -> NoAnnotation:
    """The error for a file that is in none of the formats."""
    cause = (
        "no column holds tags, as in lines such as 'Ada B-PER' and 'left O'. If one does, pass "
        f"--tag-column and --separator, or else --format. {OWN_FORMAT}"
    )
    return NoAnnotation(reading.path, line, cause)


def holds_tags(column: Sequence[str]) -> bool:
    """Whether most of its cells are tags, blanks aside. A column of `I`s is one of words."""
    filled = [cell for cell in column if cell not in BLANK]
    return most(filled, is_tag) and any(len(c) > 2 or c in "Oo" for c in set(filled) if is_tag(c))


def choose_layers(
    columns: Mapping[int, Sequence[str]], by_name: list[int], reading: Reading
) -> tuple[int, list[int]]:
    """Of several columns of tags, the one to read and those with entities nested in or around it.

    Phrases and word boundaries, which have `NP` or lack `O`, are passed over. The first of the rest
    is read. Another is left out if most of its spans have the extent of one of the first's, as
    predictions and finer labels do, and is nested if most overlap the first's.
    """
    tags = {i: set(column) for i, column in columns.items()}
    layers = [i for i in columns if not any(map(_PHRASE_TAG.fullmatch, tags[i]))] or list(columns)
    layers = [i for i in layers if "O" in tags[i]] or layers
    layers = [i for i in layers if not tags[i] <= {"O", *BLANK}] or layers
    first = next((i for i in by_name if i in columns), layers[0])
    others = [i for i in layers if i != first]
    extents = {span[:2] for span in entities_in(columns[first])} if others else set()
    covered = {row for extent in extents for row in range(*extent)}
    nested = []
    for i in others:
        spans = [span[:2] for span in entities_in(columns[i])]
        repeats = not spans or most(spans, extents.__contains__)
        if not repeats and most(spans, lambda span: not covered.isdisjoint(range(*span))):
            nested.append(i)
        elif repeats or first in by_name:
            reading.guesses.append(f"column {i + 1} left out as another layer or predicted")
        else:
            cause = f"columns {first + 1} and {i + 1} could each be the tags. Pass --tag-column."
            raise reading.error(None, cause)
    return first, nested


def _unusual_tags(
    columns: list[Cells], header: Cells, word: int | None, reading: Reading
) -> int | None:
    """Where no column is mostly tags: a named one, one of integers, or the last with any tag."""
    if by_name := [i for i in named(header, TAG) if i != word]:
        return by_name[-1]
    later = range((word or 0) + 1, len(columns))
    numbered = [i for i in later if most(columns[i], is_integer)]
    if len(numbered) > 1:
        cause = f"columns {numbered[0] + 1} and {numbered[1] + 1} could each be the tags."
        raise reading.error(None, f"{cause} Pass --tag-column and --labels. {OWN_FORMAT}")
    outside = {"O", "o", reading.options.outside}
    marked = [i for i in later if any(c in outside or is_labelled_tag(c) for c in columns[i])]
    return max(numbered or marked, default=None)


def _first_of_words(columns: dict[int, Cells]) -> int | None:
    """The first column in which a third of the cells are words, or else the first with any.

    A cell is no word if it has a digit, is a part of speech, or repeats the one above as ids do.
    """
    shares = {}
    for i, column in columns.items():
        sample = column[:SAMPLE_LINES]
        changed = (cell for above, cell in pairwise(("", *sample)) if cell and cell != above)
        words = [c for c in changed if c not in _PARTS_OF_SPEECH and not re.search(r"\d", c)]
        shares[i] = len(words) / len(sample)
    found = [i for i in shares if shares[i] >= 1 / 3] or [i for i in shares if shares[i]]
    return min(found, default=None)


def named(header: Cells, *patterns: re.Pattern[str]) -> list[int]:
    """The columns whose names match, in the order of `patterns`."""
    names = [re.sub(r"[\W\d_]", "", cell.lower()) for cell in header]
    return [i for pattern in patterns for i, name in enumerate(names) if pattern.fullmatch(name)]


def chosen_column(
    choice: int | str | None, flag: str, header: Cells, width: int, reading: Reading
) -> int | None:
    """The index of the column that `flag` gives by number or by name, if it is set."""
    if choice is None:
        return None
    if is_integer(str(choice)):
        if not 1 <= int(choice) <= width:
            raise reading.error(None, f"{flag} is {choice}, but the columns are 1 to {width}.")
        return int(choice) - 1
    names = [cell.casefold() for cell in header]
    if str(choice).casefold() not in names:
        has = f"the header has {quote(header, 200)}" if header else "no header has that name"
        raise reading.error(None, f"{flag} is {quote(choice)}, but {has}.")
    return names.index(str(choice).casefold())
