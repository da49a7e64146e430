"""One corpus into training, development and test sets, or into folds."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..errors import InputError
from ..sources.messages import count
from .repeats import group_near_duplicates

# With fewer different documents than this, their sentences are split up.
MIN_DOCS = 10
FEWEST_TEXTS = 3
_ATTRS = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID, SENT_START]


def split_docs(docs: Sequence[Doc], seed: int = 0) -> tuple[list[Doc], list[Doc], list[Doc]]:
    """Return train, dev and test, 80:10:10, each in the order of `docs`.

    With fewer than ten different documents, each sentence becomes a document first. Texts that
    nearly repeat each other stay together, so that none is both trained on and scored.
    """
    units = _units(docs)
    *train, dev, test = _deal_docs(units, 10, seed)
    parts = [place for fold in train for place in fold], dev, test
    return tuple([units[place] for place in sorted(part)] for part in parts)  # type: ignore[return-value]


def deal_folds(docs: Sequence[Doc], n_folds: int) -> list[list[Doc]]:
    """Return `n_folds` parts of about equal length, or one for each text if those are fewer.

    The docs are cut and kept together as in `split_docs`. The same docs give the same parts.
    """
    units = _units(docs)
    return [[units[place] for place in fold] for fold in _deal_docs(units, n_folds, seed=0)]


def count_texts(docs: Sequence[Doc]) -> int:
    """Return how many different texts there are to deal."""
    return len({doc.text.strip() for doc in _units(docs)})


def deal_texts(
    texts: Sequence[str], n_folds: int, lengths: Sequence[int] | None = None, seed: int = 0
) -> list[list[int]]:
    """Return the indices of the texts in each of at most `n_folds` folds, by `group_texts`.

    lengths: The size of each text, if not its number of characters. The folds get equal shares.
    """
    lengths = lengths or [len(text) for text in texts]
    groups = group_texts(texts, n_folds)
    folds: list[list[int]] = [[] for _ in range(min(n_folds, len(groups)))]
    totals = [0] * len(folds)
    for group in random.Random(seed).sample(groups, len(groups)):
        shortest = totals.index(min(totals))
        folds[shortest] += group
        totals[shortest] += sum(lengths[place] for place in group)
    return folds


def group_texts(texts: Sequence[str], fewest: int) -> list[list[int]]:
    """Return the indices of the texts in groups of near-duplicates, which no split may part.

    If that gives under `fewest` groups, or one with most of the texts, only copies are grouped.
    Such texts follow a template, and so will those that are to be tagged.
    """
    keys: Sequence[int | str] = group_near_duplicates(texts)
    sizes = Counter(keys)
    if len(sizes) < fewest or 2 * max(sizes.values(), default=0) > len(texts):
        keys = [text.strip() for text in texts]
    groups = defaultdict(list)
    for place, key in enumerate(keys):
        groups[key].append(place)
    return list(groups.values())


def _deal_docs(units: Sequence[Doc], n_folds: int, seed: int) -> list[list[int]]:
    texts = [doc.text.strip() for doc in units]
    if (n_distinct := len(set(texts))) < FEWEST_TEXTS:
        raise InputError(
            f"There is too little data to split: {count(n_distinct, 'different sentence')}. "
            "Train, dev and test each need at least one."
        )
    return deal_texts(texts, n_folds, [len(doc) for doc in units], seed)


def _units(docs: Sequence[Doc]) -> list[Doc]:
    units = [doc for doc in docs if len(doc)]
    if len({doc.text for doc in units}) < MIN_DOCS:
        return [sentence for doc in units for sentence in _sentences(doc)]
    return units


def _sentences(doc: Doc) -> Iterator[Doc]:
    """Cut at sentence starts, guessed from punctuation if none are set, but never in a span."""
    if doc.has_annotation("SENT_START"):
        opens = [bool(token.is_sent_start) for token in doc]
    else:
        opens = Sentencizer().predict([doc])[0]
    spans = [span for group in doc.spans.values() for span in group]
    inside = {i for span in [*doc.ents, *spans] for i in range(span.start + 1, span.end)}
    starts = [i for i in range(len(doc)) if i == 0 or (opens[i] and i not in inside)]
    array: Any = doc.to_array(_ATTRS)
    for start, end in zip(starts, [*starts[1:], len(doc)], strict=True):
        words = [token.text for token in doc[start:end]]
        spaces = [bool(token.whitespace_) for token in doc[start : end - 1]]
        sentence = Doc(doc.vocab, words=words, spaces=[*spaces, False])
        sentence.from_array(_ATTRS, array[start:end])
        for key, group in doc.spans.items():
            sentence.spans[key] = [
                Span(sentence, span.start - start, span.end - start, span.label)
                for span in group
                if start <= span.start < end
            ]
        yield sentence
