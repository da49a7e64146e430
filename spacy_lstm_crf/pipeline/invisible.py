"""Hiding no-break spaces and invisible characters from the network and the CRF.

spaCy keeps a plain space after a word as an attribute of that word, but makes a token of a
no-break space. The model would see an unknown word in the middle of a name.
"""

from typing import Any

import numpy
from spacy.attrs import IS_ASCII, SENT_START
from spacy.tokens import Doc

from ..crf.tags import ANY, NOT_AN_EDGE
from ..normalization import visible
from ..writing_systems import UNUSUAL_SPACES
from .constraints import Constraints

_SINGLE_SPACES = frozenset(UNUSUAL_SPACES)


def hide_invisible(docs: list[Doc], constraints: Constraints, *, spaces_only: bool) -> list[Doc]:
    """Return the docs as the model is to read them, and set `constraints.decoded`.

    spaces_only: Hide only a single no-break space after a word, outside preset entities.
    """
    docs, bounds = list(docs), constraints.doc_bounds
    is_decoded = numpy.ones(bounds[-1], bool)
    for index, doc in enumerate(docs):
        unusual = (doc.to_array(IS_ASCII) == 0).nonzero()[0].tolist()
        words = " ".join([doc[place].text for place in unusual])
        if not words or visible(words) == words:
            continue
        tokens = slice(*bounds[index : index + 2])
        presets = constraints.presets.get(index, ())
        if spaces_only:
            needed = {token.i for ent in presets for token in ent}
        else:
            needed = {edge for ent in presets for edge in (ent.start, ent.end - 1)}
        docs[index], kept = _visible_copy(doc, needed, spaces_only)
        is_decoded[tokens] = numpy.isin(numpy.arange(len(doc)), kept)
        if not spaces_only:
            rules = constraints.rules[tokens]
            spaces = [kept[token.i] for token in docs[index] if token.is_space]
            rules[spaces] = numpy.where(rules[spaces] == ANY, NOT_AN_EDGE, rules[spaces])
            constraints.cut_windows(index, docs[index], kept)
    constraints.decoded = is_decoded.nonzero()[0]
    return docs


def _visible_copy(doc: Doc, needed: set[int], spaces_only: bool) -> tuple[Doc, list[int]]:
    """The copy, and the place in `doc` of each of its tokens. Those in `needed` are all kept."""
    kept, words, sent_starts = [], [], []
    spaces: list[bool] = []
    starts_sentence = False
    for token, sent_start in zip(doc, doc.to_array(SENT_START).view("int64"), strict=True):
        word = token.text if spaces_only else visible(token.text)
        starts_with_space = token.text in _SINGLE_SPACES or word != token.text and word[:1] == " "
        # At the start of a text, or after another space, a plain space is a token too.
        if starts_with_space and spaces and not spaces[-1] and token.i not in needed:
            word, spaces[-1] = word[1:], True
        if word or token.i in needed:
            kept.append(token.i)
            words.append(word or token.text)
            spaces.append(bool(token.whitespace_))
            sent_starts.append(1 if starts_sentence else sent_start)
            starts_sentence = False
        else:
            starts_sentence |= sent_start == 1
            if spaces and token.whitespace_:
                spaces[-1] = True
    column: Any = numpy.array(sent_starts, "int64").view("uint64")
    return Doc(doc.vocab, words=words, spaces=spaces).from_array([SENT_START], column), kept
