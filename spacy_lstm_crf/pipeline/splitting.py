"""Splitting tokens, so that a span of characters becomes a span of tokens."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc, Span, SpanGroup

from ..annotation import BEGIN, INSIDE

# What each part of a token takes over from it. The first three are then corrected.
_INHERITED: Any = [
    *("SENT_START", "ENT_IOB", "ENT_TYPE"),
    *("ENT_ID", "ENT_KB_ID", "TAG", "POS", "MORPH", "DEP"),
]
# spaCy's retokenizer passes over the whole doc for each split. Past this many steps (splits times
# tokens), a new doc is made instead.
_MAX_RETOKENIZER_STEPS = 10_000_000


def split_tokens(doc: Doc, offsets: Iterable[int]) -> Doc:
    """Make a token boundary at each of these character offsets, and keep the doc's annotation.

    Returns `doc` itself, unless it is long, not yet parsed, and needs very many splits.
    """
    starts, lengths = doc.to_array([IDX, LENGTH]).astype("int64").T
    cuts = defaultdict(list)
    for offset in sorted(set(offsets)):
        index = int(starts.searchsorted(offset, side="right")) - 1
        if 0 < offset - starts[index] < lengths[index]:
            cuts[index].append(offset - starts[index])
    if not cuts:
        return doc
    parts = {
        index: [doc[index].text[start:end] for start, end in pairwise([0, *inner, None])]
        for index, inner in cuts.items()
    }
    n_parts = numpy.ones(len(doc), "int64")
    n_parts[list(parts)] = list(map(len, parts.values()))
    new_index = [0, *n_parts.cumsum().tolist()]
    columns = _inherited_columns(doc, n_parts)
    groups = {
        key: [(new_index[s.start], new_index[s.end], s.label, s.kb_id, s.id) for s in group]
        for key, group in doc.spans.items()
    }
    attrs = {key: group.attrs for key, group in doc.spans.items()}

    is_bare = not (doc.has_annotation("DEP") or doc.has_annotation("LEMMA") or doc.tensor.size)
    if is_bare and len(parts) * len(doc) > _MAX_RETOKENIZER_STEPS:
        doc = _rebuild(doc, parts)
    else:
        _retokenize(doc, parts)
    doc.from_array(_INHERITED, columns)
    for key, rows in groups.items():  # The retokenizer leaves span groups on the old indices.
        spans = [
            Span(doc, start, end, label, kb_id=kb_id, span_id=span_id)
            for start, end, label, kb_id, span_id in rows
        ]
        doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs=attrs[key])
    return doc


def _inherited_columns(doc: Doc, n_parts: numpy.ndarray) -> Any:
    """The annotation after splitting, in which only a token's first part starts anything."""
    columns: Any = doc.to_array(_INHERITED).repeat(n_parts, axis=0)
    sent_starts, iob, labels = columns.view("int64").T[:3]
    is_later_part = numpy.ones(len(columns), bool)
    is_later_part[n_parts.cumsum() - n_parts] = False
    # spaCy says of any doc of one token that its sentences are set.
    has_sentences = len(doc) > 1 and doc.has_annotation("SENT_START")
    sent_starts[is_later_part] = -1 if has_sentences else 0
    iob[is_later_part & (iob == BEGIN) & (labels != 0)] = INSIDE
    return columns


def _retokenize(doc: Doc, parts: dict[int, list[str]]) -> None:
    is_parsed = doc.has_annotation("DEP")
    with doc.retokenize() as retokenizer:
        for index, words in parts.items():
            token = doc[index]
            heads: list[Any] = [(token, 0 if is_parsed else part) for part in range(len(words))]
            heads[0] = token.head
            retokenizer.split(token, words, heads)


def _rebuild(doc: Doc, parts: dict[int, list[str]]) -> Doc:
    words, spaces = [], []
    for token in doc:
        own = parts.get(token.i, [token.text])
        words += own
        spaces += [False] * (len(own) - 1) + [bool(token.whitespace_)]
    new = Doc(doc.vocab, words=words, spaces=spaces, user_data=doc.user_data)
    new.cats, new._context = doc.cats, doc._context  # `nlp.pipe(as_tuples=True)` sets the latter.
    return new
