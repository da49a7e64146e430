"""Between spaCy's docs and the word-by-word tags of a Hugging Face tagger."""

import math
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy
from numpy import ndarray
from spacy.attrs import IS_SPACE
from spacy.tokens import Doc

from ...crf.tags import tag_set
from ...models.cuts import cut

_PREFIXED = re.compile(r"([BILUESM])[-_](.+)", re.DOTALL)
# An outside tag may be named like "Other" or "No Disease", and an inner one "Disease Continuation".
_OUTSIDE_NAME = re.compile(
    r"others?|out(side)?|none|null|nil|n/?a|\*|non?(ent(ity)?|ne)|no[nt]?[-_ ].+", re.IGNORECASE
)
_CONTINUATION = re.compile(r"(.+)[-_ ]continuation", re.IGNORECASE)
# Tags that some models give to padding and to later subwords.
_PLACEHOLDER = re.compile(r"\[\w+\]|</?\w+>|PAD|X")
_LEAST_PROB = 1e-12
_WORDS_IN_HEADLINE = 2
# A fine-tuned tagger is too sure of itself, so evidence from outside it has to count for more.
_WEIGHT_OF_PRIOR = 2.0


def visible_words(doc: Doc) -> tuple[ndarray, list[str], ndarray]:
    """The places of a doc's tokens but its whitespace, their texts, and their sentence starts."""
    places = numpy.flatnonzero(doc.to_array(IS_SPACE) == 0)
    breaks = numpy.unique(places.searchsorted(cut([doc]).segments))
    return places, _lower_headlines([doc[place].text for place in places.tolist()]), breaks


def _lower_headlines(words: list[str]) -> list[str]:
    """Respell runs of words in capitals, which a cased model would read letter by letter.

    A word is spelled as elsewhere in the text, or else with one capital. An abbreviation in
    running text stays as it is.
    """
    elsewhere = {word.upper(): word for word in words if not word.isupper()}
    cased = [place for place, word in enumerate(words) if word.upper() != word.lower()]
    respelled = list(words)
    for in_capitals, group in groupby(cased, lambda place: words[place].isupper()):
        run = list(group)
        if in_capitals and sum(len(words[place]) > 3 for place in run) >= _WORDS_IN_HEADLINE:
            for place in run:
                word = words[place]
                respelled[place] = elsewhere.get(word, word.title() if len(word) > 3 else word)
    return respelled


def iob_tags(labels: Sequence[str]) -> list[str]:
    """The tags that a teacher learns for these labels."""
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def fit_adjacency_penalty(docs: Sequence[Doc]) -> float:
    """A penalty for an entity that starts where another ends, as far as that is rare in `docs`.

    A tagger that decides each word alone, and has seen few labels, often cuts a name in two, such
    as "New York" and "Stock Exchange". The penalty follows the logarithm of how many times rarer
    adjacent entities are than by chance, so it is 0 where the labelling has many.
    """
    by_doc = [doc.ents for doc in docs]
    by_chance = sum(map(len, by_doc)) ** 2 / sum(map(len, docs))
    n_adjacent = sum(
        first.end == second.start and not second[0].is_sent_start
        for entities in by_doc
        for first, second in pairwise(entities)
    )
    return _WEIGHT_OF_PRIOR * max(0.0, math.log((by_chance + 1) / (n_adjacent + 1)))


def standard_tags(names: Sequence[str]) -> list[str]:
    """A ready tagger's tags, such as `PER-B`, `b-per` or `0`, rewritten like `B-PER` and `O`."""
    # spaCy imports this module in every program, and the corpus readers are slow to import.
    from ...corpus import tags as corpus_tags

    names = [name.strip().upper() if len(name) == 1 else name.strip() for name in names]
    outside = {name for name in names if name in corpus_tags.OUTSIDE}
    outside = outside or set(filter(_OUTSIDE_NAME.fullmatch, names))
    parsed = {name: corpus_tags.split_tag(name) for name in names if name not in outside}
    # A bare label such as E-MAIL looks prefixed, but then no other tag has a B or an I.
    has_prefixes = any(tag and tag.prefix in "BI" for tag in parsed.values())
    continued = {match[1] for match in map(_CONTINUATION.fullmatch, names) if match}

    def standard(name: str) -> str:
        if name in outside or (has_prefixes and _PLACEHOLDER.fullmatch(name)):
            return "O"
        if has_prefixes and (tag := parsed[name]):
            return f"{tag.prefix}-{tag.label}"
        if match := _CONTINUATION.fullmatch(name):
            return f"I-{match[1]}"
        return f"B-{name}" if name in continued else f"I-{name}"

    return list(map(standard, names))


def split_tag(tag: str) -> tuple[str, str]:
    """The prefix and label of a saved teacher's tag. A bare label counts as an I tag."""
    match = _PREFIXED.fullmatch(tag)
    return (match[1], match[2]) if match else ("O", "") if tag == "O" else ("I", tag)


def labels_of(tags: Sequence[str]) -> list[str]:
    """The entity labels that these tags spell, sorted."""
    return sorted({split_tag(tag)[1] for tag in tags} - {""})


def biluo_scores(probs: ndarray, tags: Sequence[str], *, strict: bool) -> ndarray:
    """The CRF's emissions, from one text's probabilities (words, `tags`) in any common scheme.

    Unless `strict`, an I also opens an entity as far as the word before lacks its label. That is
    how IOB1 and IO are written, and how scorers read a stray I in IOB2.
    """
    labels = labels_of(tags)
    ours = tag_set(len(labels))
    opens, continues = numpy.zeros((2, len(probs), len(labels)), "float32")
    outside = numpy.zeros(len(probs), "float32")
    for column, (prefix, label) in zip(probs.T, map(split_tag, tags), strict=True):
        if not label:
            outside += column
        else:
            (opens if prefix in "BUS" else continues)[:, labels.index(label)] += column
    if not strict:
        before = numpy.zeros_like(opens)
        before[1:] = (opens + continues)[:-1]
        opens += continues * (1 - before).clip(min=0)
    weights = numpy.empty((len(probs), ours.n_tags), "float32")
    weights[:, ours.outside] = outside
    weights[:, ours.begin] = weights[:, ours.unit] = opens
    weights[:, ours.inner] = weights[:, ours.last] = continues
    return numpy.log(weights + _LEAST_PROB)
