"""One corpus into training, development and test sets, or into folds."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..errors import InputError
from .problems import count
from .repeats import group_near_duplicates

MIN_DOCS = 10
_HELD_OUT = 0.1
_ATTRS = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID, SENT_START]


def split_docs(docs: Sequence[Doc], seed: int = 0) -> tuple[list[Doc], list[Doc], list[Doc]]:
    """Train, dev and test, 80:10:10, each in the order of `docs`.

    With fewer than `MIN_DOCS` different documents, each sentence becomes a document first.
    Copies of one text stay together, so that none is both trained on and scored.
    """
    units = _units(docs)
    texts = [doc.text.strip() for doc in units]
    distinct = list(dict.fromkeys(texts))
    random.Random(seed).shuffle(distinct)
    size = max(1, round(len(distinct) * _HELD_OUT))
    held_out = {text: 1 + i // size for i, text in enumerate(distinct[: 2 * size])}
    parts: tuple[list[Doc], list[Doc], list[Doc]] = ([], [], [])
    for doc, text in zip(units, texts, strict=True):
        parts[held_out.get(text, 0)].append(doc)
    return parts


def deal_folds(docs: Sequence[Doc], n_folds: int) -> list[list[Doc]]:
    """Deal `docs` into `n_folds` parts of about equal length, or fewer if the docs are too few.

    Near-duplicates stay in one part, unless most of the docs are such. As in `split_docs`, a few
    documents are first cut into sentences. The same docs always give the same parts.
    """
    units = _units(docs)
    texts = [doc.text.strip() for doc in units]
    keys: Sequence[int | str] = group_near_duplicates(texts)
    sizes = Counter(keys)
    if len(sizes) < n_folds or 2 * max(sizes.values()) > len(units):
        keys = texts  # They follow one template, and so will the texts to be tagged.
    groups = defaultdict(list)
    for key, doc in zip(keys, units, strict=True):
        groups[key].append(doc)
    shuffled = random.Random(0).sample(list(groups.values()), len(groups))
    folds: list[list[Doc]] = [[] for _ in range(min(n_folds, len(groups)))]
    lengths = [0] * len(folds)
    for group in shuffled:
        shortest = lengths.index(min(lengths))
        folds[shortest] += group
        lengths[shortest] += sum(map(len, group))
    return folds


def _units(docs: Sequence[Doc]) -> list[Doc]:
    units = [doc for doc in docs if len(doc)]
    if len({doc.text for doc in units}) < MIN_DOCS:
        units = [sentence for doc in units for sentence in _sentences(doc)]
    if (n_distinct := len({doc.text.strip() for doc in units})) < 3:
        raise InputError(
            f"There is too little data to split: {count(n_distinct, 'different sentence')}. "
            "Train, dev and test each need at least one."
        )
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
