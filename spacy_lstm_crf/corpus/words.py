"""Turning tokens into words, where each has a marker on it or is a single character."""

import re
from bisect import bisect_left
from itertools import pairwise

from .records import Reading, Sentence
from .spacing import is_unspaced_script
from .tags import Scheme

_MIN_TOKENS = 8
_MARKS = {
    "a language's code": re.compile(r"[a-z]{2,3}(?:-[a-z]+)*:(.+)"),  # as in WikiANN
    "its place in the word": re.compile(r"(.)[0-9]{1,2}"),  # as in the Weibo corpus
}


def as_words(sentences: list[Sentence], scheme: Scheme, reading: Reading) -> list[Sentence]:
    tokens = {word for sentence in sentences for word in sentence.words}
    size = sum(len(sentence.words) for sentence in sentences)
    if size < _MIN_TOKENS or reading.options.trust:
        return sentences
    for name, pattern in _MARKS.items():
        if len(tokens) > 2 and all(map(pattern.fullmatch, tokens)):
            bare = {token: pattern.sub(r"\1", token, count=1) for token in tokens}
            if not all(word.isdigit() for word in bare.values()):
                reading.guesses.append(f"{name} taken off each token")
                for sentence in sentences:
                    sentence.words = [bare[word] for word in sentence.words]
                return sentences
    if any(len(token) > 1 for token in tokens) or is_unspaced_script(tokens):
        return sentences
    if 20 * sum(not word.strip() for sentence in sentences for word in sentence.words) < size:
        return sentences
    reading.guesses.append("a character on each row")
    return [joined for sentence in sentences if (joined := _joined(sentence, scheme)).words]


def _joined(chars: Sentence, scheme: Scheme) -> Sentence:
    """Cut at spaces, at punctuation and at the edges of entities, and tag the words anew."""
    entities = scheme.entities(chars)
    edges = {0, len(chars.words), *(edge for entity in entities for edge in entity[:2])}
    for i, (before, after) in enumerate(pairwise(chars.words), 1):
        if not (before.isalnum() and after.isalnum()):
            edges.add(i)
    bounds = [(a, b) for a, b in pairwise(sorted(edges)) if chars.words[a].strip()]
    tags = [tag if scheme.tags[tag].prefix in "O?" else "" for tag in chars.tags]
    words = Sentence(starts_doc=chars.starts_doc)
    for a, b in bounds:
        words.add("".join(chars.words[a:b]), tags[a], chars.lines[a])
    words.spaces = [before[1] < after[0] for before, after in pairwise(bounds)]
    starts = [start for start, _ in bounds]
    for start, end, label in entities:
        first, last = bisect_left(starts, start), bisect_left(starts, end)
        words.tags[first:last] = scheme.spell(label, last - first)
    return words
