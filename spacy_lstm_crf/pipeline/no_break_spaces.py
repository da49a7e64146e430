"""Making a no-break space give the same entities as a plain space.

spaCy's tokenizer keeps a plain space after a word as an attribute of that word, but makes a token
of a no-break space. The model would see an unknown word in the middle of a name, so the network
and the CRF both skip such tokens.
"""

from typing import Any

import numpy
from spacy.attrs import ORTH, SENT_START
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ..models.cuts import read_columns
from ..writing_systems import UNUSUAL_SPACES
from .constraints import Constraints

_ORTHS = numpy.array(list(map(get_string_id, UNUSUAL_SPACES)), "uint64").view("int64")


def skip_no_break_spaces(docs: list[Doc], constraints: Constraints) -> list[Doc]:
    """Return the docs as plain spaces would have made them, and set `constraints.decoded`."""
    is_skipped = (constraints.is_space != 0) & (constraints.char_lengths == 1)
    if not is_skipped.any():
        return docs
    (orths, sent_starts), bounds = read_columns(docs, [ORTH, SENT_START])
    is_skipped &= numpy.isin(orths, _ORTHS) & ~constraints.is_preset
    # At the start of a text, or after another space, a plain space is a token too.
    char_ends = constraints.char_starts + constraints.char_lengths
    is_skipped &= (constraints.char_starts > 0) & (
        constraints.char_starts == numpy.roll(char_ends, 1)
    )
    if not is_skipped.any():
        return docs
    constraints.decoded = numpy.flatnonzero(~is_skipped)
    sent_starts = numpy.where(numpy.roll(is_skipped & (sent_starts == 1), 1), 1, sent_starts)
    plain = []
    for doc, start, end in zip(docs, bounds, bounds[1:], strict=False):
        skipped = [*is_skipped[start:end].tolist(), False]
        tokens = [token for token in doc if not skipped[token.i]]
        spaces = [bool(token.whitespace_) or skipped[token.i + 1] for token in tokens]
        starts: Any = sent_starts[start:end][~is_skipped[start:end]].view("uint64")
        copy = Doc(doc.vocab, words=[token.text for token in tokens], spaces=spaces)
        plain.append(copy.from_array([SENT_START], starts.reshape(-1, 1)))
    return plain
