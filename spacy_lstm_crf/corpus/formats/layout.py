"""Which column of a table holds the words, and which the tags."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from spacy.glossary import GLOSSARY

from ...sources.tables import Row
from ..problems import OWN_FORMAT, NoAnnotation
from ..records import Reading
from ..tags import BLANK, OUTSIDE, OUTSIDE_WORDS, entities_in, is_integer, split_tag
from .cells import is_labelled_tag
from .header import SENTENCE, TAG, TEXT, WORD, chosen_column, named

PARTS_OF_SPEECH = {name for name in GLOSSARY if name == name.upper()}
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_UNTAGGED = {*OUTSIDE, *BLANK, "*"}


class Column:
    """What a column's values look like. The thresholds allow for a few broken lines."""

    def __init__(self, values: list[str]):
        self.values = values
        self.counts = Counter(values)
        self.filled = Counter({v: n for v, n in self.counts.items() if v not in BLANK})

    def share(self, values: set[str]) -> float:
        return sum(self.filled[value] for value in values) / max(1, self.filled.total())

    @cached_property
    def prefixed(self) -> set[str]:
        return {value for value in self.filled if split_tag(value)}

    @cached_property
    def labels(self) -> set[str]:
        if self.has_prefixed_tags:
            return {tag.label for tag in map(split_tag, self.prefixed) if tag}
        return set(self.filled) - set(OUTSIDE)

    @cached_property
    def has_prefixed_tags(self) -> bool:
        return bool(self.prefixed) and self.share(self.prefixed | set(OUTSIDE)) > 0.6

    @cached_property
    def has_tags(self) -> bool:
        outside = max(self.filled["O"], self.filled["o"])
        mostly_outside = outside >= max(1, 0.15 * self.filled.total())
        commonest, number = max(self.filled.items(), key=lambda pair: pair[1], default=("", 0))
        has_own_outside = number > max(1, self.filled.total() / 2) and (
            bool(OUTSIDE_WORDS.fullmatch(commonest))
            or (
                len(self.filled) == len(self.prefixed) + 1
                and any(map(is_labelled_tag, self.prefixed))
            )
        )
        return self.has_prefixed_tags or mostly_outside or has_own_outside

    @cached_property
    def tagged(self) -> set[int]:
        """The rows that are in some entity."""
        return {i for i, value in enumerate(self.values) if value not in _UNTAGGED}

    @cached_property
    def places(self) -> set[tuple[int, int]]:
        """The first and end row of each entity."""
        return {entity[:2] for entity in entities_in(self.values)}

    @cached_property
    def has_chunks(self) -> bool:
        """Whether its tags mark phrases, which cover most of any text."""
        is_dense = len(self.values) >= 50 and len(self.tagged) > 0.7 * len(self.values)
        return is_dense or 2 * len(self.labels & _CHUNKS) > len(self.labels)

    @cached_property
    def has_sentences(self) -> bool:
        return self.share({value for value in self.filled if value.count(" ") > 1}) > 0.6

    @cached_property
    def has_integers(self) -> bool:
        return self.share(set(filter(is_integer, self.filled))) > 0.9

    @cached_property
    def id_shape(self) -> str | None:
        """The pattern that ids such as `12`, `3-1` or `Sentence: 12` have in common."""
        shapes: Counter[str] = Counter()
        for value, number in self.filled.items():
            shapes[shape(value)] += number
        common, number = shapes.most_common(1)[0] if shapes else ("", 0)
        return common if "0" in common and number > 0.75 * shapes.total() else None

    @cached_property
    def counts_up(self) -> bool:
        """Whether it numbers the tokens, in each sentence or all through."""
        if not self.has_integers:
            return False
        numbers = [int(value) for value in self.values if is_integer(value)]
        rises = sum(b == a + 1 for a, b in pairwise(numbers))
        restarts = sum(b == numbers[0] for b in numbers[1:])
        return numbers[0] == min(numbers) and rises >= max(
            1, restarts, 0.9 * (len(numbers) - 1) - restarts
        )


def shape(value: str) -> str:
    return re.sub(r"[0-9]+", "0", value)


@dataclass
class Layout:
    columns: list[Column]
    word: int
    tag: int
    inner: list[int] = field(default_factory=list)  # Further layers of nested entities.
    others: list[int] = field(default_factory=list)  # later columns of tags, which are passed over

    def describe(self) -> str:
        parts = [f"word in column {self.word + 1}", f"tag in column {self.tag + 1}"]
        parts += [f"nested tags in column {i + 1}" for i in self.inner]
        parts += [f"column {i + 1} left out as another layer or predicted" for i in self.others]
        return ", ".join(parts)


def detect_layout(rows: list[Row], header: Row, line: int, reading: Reading) -> Layout:
    """`rows` are all of one width, and the first is on `line`."""
    width = len(rows[0])
    columns = [Column([row[i] for row in rows]) for i in range(width)]
    options = reading.options
    word = chosen_column(options.word_column, "--word-column", header, width, reading)
    tag = chosen_column(options.tag_column, "--tag-column", header, width, reading)
    if word is None:
        word = next((i for i in named(header, WORD) + named(header, TEXT) if i != tag), None)
    later = []
    if tag is None:
        candidates = _tag_candidates(columns, header, word, reading)
        if not candidates:
            raise NoAnnotation(
                reading.path,
                line,
                "no column holds tags such as O and B-PER. If this is a file of tokens, "
                f"say where they are with --tag-column and --separator. {OWN_FORMAT}",
            )
        tag = outer_tags(candidates, columns)
        later = [i for i in range(tag + 1, width) if i != word and columns[i].has_tags]
    if word is None:
        word = _word_column(columns, tag)
    if word == tag:
        raise reading.error(None, "--word-column and --tag-column name the same column.")
    if options.word_column is None:
        if columns[word].has_sentences:
            cause = "the rows hold whole texts, but no column has their tags or their spans."
            raise NoAnnotation(reading.path, line, cause)
        is_empty = len(rows) > 1 and not any(columns[word].values)
        if is_empty or word in named(header, SENTENCE):
            raise reading.error(line, "no column holds words. If one does, pass --word-column.")
    inner = inner_tags(tag, [i for i in later if i != word], columns)
    return Layout(columns, word, tag, inner, [i for i in later if i not in (word, *inner)])


def outer_tags(candidates: list[int], columns: list[Column]) -> int:
    """The last tag column, unless it only repeats, refines or adds a little to an earlier one."""
    chosen = candidates[-1]
    for before in reversed(candidates[:-1]):
        ours, earlier = columns[chosen], columns[before]
        if earlier.has_chunks and not (ours.labels and ours.labels <= earlier.labels):
            continue
        is_within = len(ours.tagged & earlier.tagged) >= 0.9 * len(ours.tagged)
        is_sparse = 2 * len(ours.tagged) < len(earlier.tagged)
        if ours.labels <= earlier.labels or is_within or is_sparse or _is_nested(ours, earlier):
            chosen = before
    return chosen


def inner_tags(outer: int, candidates: list[int], columns: list[Column]) -> list[int]:
    """The columns that are further layers of nested entities, whichever layer is outermost."""
    return [i for i in candidates if _is_nested(columns[i], columns[outer])]


def _is_nested(layer: Column, first: Column) -> bool:
    """Whether its entities lie in or around the first layer's. Predictions mostly equal those."""
    n_touching = sum(not first.tagged.isdisjoint(range(*place)) for place in layer.places)
    n_equal = len(layer.places & first.places)
    is_nested = n_touching >= 0.9 * len(layer.places) > 0 and 2 * n_equal <= len(layer.places)
    return is_nested and 2 * len(layer.labels & _CHUNKS) <= len(layer.labels)


def _tag_candidates(
    columns: list[Column], header: Row, word: int | None, reading: Reading
) -> list[int]:
    others = [i for i in range(len(columns)) if i != word]
    by_name = [i for i in named(header, TAG) if i in others]
    numbered = [i for i in others if columns[i].has_integers and not columns[i].counts_up]
    tagged = [i for i in others if columns[i].has_tags]
    if word is None and tagged:
        # In a few lines, words such as "O" and "I" can pass for tags: leave a column for them.
        rest = [i for i in others if i not in tagged and columns[i].filled]
        if len(tagged) > 1 and all(columns[i].id_shape for i in rest):
            tagged.remove(max(tagged, key=lambda i: _wordiness(columns[i])))
    if reading.options.labels and numbered:
        return _integer_column(by_name, numbered, columns, reading)
    if by_name and not tagged:  # where O is left blank, only the name tells
        return by_name[-1:]
    if tagged:
        return [i for i in tagged if i in by_name] or tagged
    return _integer_column(by_name, numbered, columns, reading) if numbered else []


def _wordiness(column: Column) -> tuple[float, int]:
    marked = {value for value in column.prefixed if len(value) > 1}
    return -column.share(marked | {"O"}), len(column.counts)


def _integer_column(
    by_name: list[int], numbered: list[int], columns: list[Column], reading: Reading
) -> list[int]:
    """The column of integer tags: one with a tag's name, or else the only one that is no id."""
    if chosen := [i for i in by_name if columns[i].has_integers]:
        return chosen[-1:]
    unsorted = [i for i in numbered if not _ascends(columns[i])] or numbered[-1:]
    if len(unsorted) > 1:
        numbers = " and ".join(str(i + 1) for i in unsorted)
        cause = f"columns {numbers} could each be the tags. Pass --tag-column and --labels."
        raise reading.error(None, f"{cause} {OWN_FORMAT}")
    return unsorted


def _ascends(column: Column) -> bool:
    numbers = [int(value) for value in column.values if is_integer(value)]
    return numbers == sorted(numbers)


def _word_column(columns: list[Column], tag: int) -> int:
    """The first column that is about as varied as any, ids and parts of speech aside."""
    candidates = [i for i in range(len(columns)) if i != tag]
    for is_other in (
        lambda column: not column.filled,
        lambda column: column.counts_up,
        lambda column: column.id_shape,
        lambda column: column.has_tags,
        lambda column: column.share(PARTS_OF_SPEECH) > 0.9,
    ):
        candidates = [i for i in candidates if not is_other(columns[i])] or candidates
    most = max(len(columns[i].counts) for i in candidates)
    return next(i for i in candidates if len(columns[i].counts) >= 0.7 * most)
