"""spaCy's static vectors, scaled to one length and centred. `vocab.vectors` is never changed."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy
from numpy import ndarray
from spacy.strings import get_string_id
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..errors import InputError

# The root mean square of a vector's values before centring.
_SPREAD = 0.7
_WORDS_FOR_MEAN = 20_000


def _has_table(vectors: Any) -> bool:
    """Whether a word has a row of its own. With floret and custom vectors it is computed."""
    return getattr(vectors, "mode", None) == "default"


def _rescale(vectors: ndarray) -> tuple[ndarray, ndarray]:
    """Scale in place. Also says which rows are vectors, as opposed to zeros."""
    squares = numpy.einsum("ij,ij->i", vectors, vectors)
    vectors *= (_SPREAD * numpy.sqrt(vectors.shape[1] / (squares + 1e-20)))[:, None]
    return vectors, squares != 0


def mean_vector(vocab: Vocab) -> ndarray:
    """What to centre the vectors on. It is empty if there are none."""
    vectors = vocab.vectors
    if not vectors.shape[0] or not vectors.shape[1]:
        return numpy.zeros(0, "float32")
    if _has_table(vectors):
        # Keys, unlike rows, are stored with the most frequent first.
        common = numpy.fromiter(islice(vectors.key2row.values(), _WORDS_FOR_MEAN), "int64")
        rows, found = _rescale(to_numpy(vectors.data[common]).astype("float32"))
        # The mean of a handful of vectors is much like each of them, and is not worth removing.
        if found.sum() >= 100:
            return rows[found].mean(axis=0)
    return numpy.zeros(vectors.shape[1], "float32")


def find_vector_row(key2row: dict[int, int], text: str, zeroed: str) -> int:
    """The row of a word as written, else lower-cased, title-cased or with its digits zeroed."""
    row = key2row.get(get_string_id(text))
    if row is not None:
        return row
    for form in (text.lower(), text.title(), zeroed.lower()):
        row = key2row.get(get_string_id(form))
        if row is not None:
            return row
    return -1


def centred_vectors(
    vocab: Vocab, texts: Sequence[str], zeroed: Sequence[str], mean: ndarray
) -> ndarray:
    """(words, width), with zeros for a word that has no vector."""
    if not len(mean):
        return numpy.zeros((len(texts), 0), "float32")
    vectors = vocab.vectors
    width = vectors.shape[1] if vectors.shape[0] else 0
    if width != len(mean):
        raise InputError(
            f"This model was trained with word vectors {len(mean)} wide, but the pipeline has "
            f"{f'vectors {width} wide' if width else 'none'}. Use the vectors it was trained "
            "with; when sourcing it, set initialize.vectors to the pipeline that it comes from."
        )
    if _has_table(vectors):
        key2row = vectors.key2row
        rows = numpy.array([find_vector_row(key2row, *w) for w in zip(texts, zeroed, strict=True)])
        values = to_numpy(vectors.data[rows]).astype("float32", copy=False)
        values[rows < 0] = 0
    else:
        values = to_numpy(vectors.get_batch(texts)).astype("float32")
    values, found = _rescale(values)
    values -= mean
    values[~found] = 0
    return values
