"""Several tables of word vectors as one, in which a word has all its vectors side by side."""

from collections.abc import Sequence

import numpy
from spacy.attrs import ORTH
from spacy.vectors import Vectors
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..errors import InputError
from .vectors import find_vector_row, has_table, rescale


def join_vectors(vocab: Vocab, others: Sequence[Vocab]) -> None:
    """Put the vectors of `others` beside those of `vocab`, which gets the words of them all.

    Each table is searched for a word as the encoder would search it, so a lower-cased table serves
    capitalised words too. A table that lacks the word gives zeros.
    """
    vocabs = [vocab, *others]
    tables = [each.vectors for each in vocabs]
    if not all(has_table(table) and table.attr == ORTH for table in tables):
        raise InputError("Only plain tables of words can be joined, which floret's is not.")
    # Whitening and pruning take the first words for the most frequent, so the order is kept.
    words: dict[int, str] = {}
    for each in vocabs:
        for key in each.vectors.key2row:
            words[key] = each.strings[key] if key in each.strings else words.get(key, "")
    rows_of: dict[tuple[int, ...], int] = {}
    key2row = {}
    for key, word in words.items():
        vocab.strings.add(word)
        found = tuple(
            find_vector_row(table.key2row, word, word) if word else table.key2row.get(key, -1)
            for table in tables
        )
        key2row[key] = rows_of.setdefault(found, len(rows_of))
    parts = [
        rescale(to_numpy(table.data)[rows].astype("float32") * (rows >= 0)[:, None])[0]
        for table, rows in zip(tables, numpy.array(list(rows_of)).T, strict=True)
    ]
    vocab.vectors = Vectors(strings=vocab.strings, data=numpy.hstack(parts))
    for key, row in key2row.items():
        vocab.vectors.add(key, row=row)
