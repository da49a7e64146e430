"""spaCy's static vectors, scaled, centred and whitened. `vocab.vectors` is never changed."""

from collections.abc import Sequence
from itertools import islice, repeat
from typing import Any

import numpy
from numpy import ndarray
from spacy.strings import get_string_id
from spacy.vocab import Vocab
from thinc.api import to_numpy

# The root mean square of a vector's values before centring.
_SPREAD = 0.7
_WORDS_FOR_MEAN = 20_000
_WORDS_FOR_WHITENING = 100_000
# Each principal axis is scaled by (its variance + floor * the mean variance) ** power. Full
# whitening, with no floor and a power of -0.5, would blow up the axes that hold only noise.
_VARIANCE_FLOOR = 0.05


def has_table(vectors: Any) -> bool:
    """Whether a word has a row of its own. With floret and custom vectors it is computed."""
    return getattr(vectors, "mode", None) == "default"


def vector_width(vocab: Vocab) -> int:
    """How wide the vocab's vectors are, or 0 if it has none."""
    n_rows, width = vocab.vectors.shape
    return width if n_rows else 0


def vectors_state(vocab: Vocab) -> tuple:
    """Compares unequal once the vectors have been replaced, resized or added to."""
    vectors = vocab.vectors
    # The id spares a comparison of whole tables, and holding the object keeps the id its own.
    return id(vectors), vectors.shape, len(getattr(vectors, "key2row", ())), vectors


def rescale(vectors: ndarray) -> tuple[ndarray, ndarray]:
    """Give each row one length, in place. Also says which rows are vectors, as opposed to zeros."""
    squares = numpy.einsum("ij,ij->i", vectors, vectors)
    vectors *= (_SPREAD * numpy.sqrt(vectors.shape[1] / (squares + 1e-20)))[:, None]
    return vectors, squares != 0


def fit_vectors(vocab: Vocab, *, power: float = -0.35) -> tuple[ndarray, ndarray]:
    """What to centre the vectors on, and the matrix that then whitens them. Both may be empty.

    A negative `power` evens out the principal axes, 0 leaves them, and a positive one stresses the
    main ones.
    """
    vectors = vocab.vectors
    width = vector_width(vocab)
    mean, whitening = numpy.zeros(width, "float32"), numpy.eye(width, dtype="float32")
    if not width or not has_table(vectors):
        return mean, whitening
    # Keys, unlike rows, are stored with the most frequent first.
    common = numpy.fromiter(islice(vectors.key2row.values(), _WORDS_FOR_WHITENING), "int64")
    rows, found = rescale(to_numpy(vectors.data[common]).astype("float32", copy=False))
    rows = rows[found]
    # The mean and the axes of a handful of vectors describe only that handful.
    n_distinct = len(numpy.unique(common[found]))
    if n_distinct >= 100:
        mean = rows[:_WORDS_FOR_MEAN].mean(axis=0)
    if power and n_distinct >= max(100, 10 * width):
        rows -= mean
        variances, axes = numpy.linalg.eigh((rows.T @ rows / len(rows)).astype("float64"))
        variances = variances.clip(min=1e-12)
        scales = (variances + _VARIANCE_FLOOR * variances.mean()) ** power
        scales *= numpy.sqrt(variances.sum() / (variances * scales**2).sum())
        whitening = ((axes * scales) @ axes.T).astype("float32")
    return mean, whitening


def other_forms(text: str, zeroed: str) -> tuple[str, str, str]:
    """The forms under which to look for a word's vector, in order, if it has none as written."""
    return text.lower(), text.title(), zeroed.lower()


def find_vector_row(key2row: dict[int, int], text: str, zeroed: str) -> int:
    """The row of a word as written, else lower-cased, title-cased or with its digits zeroed."""
    for form in (text, *other_forms(text, zeroed)):
        if (row := key2row.get(get_string_id(form))) is not None:
            return row
    return -1


def centred_vectors(
    vocab: Vocab, texts: Sequence[str], zeroed: Sequence[str], mean: ndarray
) -> ndarray:
    """(words, width), with zeros for a word that has no vector."""
    if not len(mean):
        return numpy.zeros((len(texts), 0), "float32")
    vectors = vocab.vectors
    if has_table(vectors):
        key2row = vectors.key2row
        # Most words are found as written. In a loop this tight, their cache misses overlap.
        rows = numpy.array(list(map(key2row.get, list(map(get_string_id, texts)), repeat(-1))))
        for word in (rows < 0).nonzero()[0].tolist():
            rows[word] = find_vector_row(key2row, texts[word], zeroed[word])
        values = to_numpy(vectors.data.take(rows, axis=0)).astype("float32", copy=False)
        values[rows < 0] = 0
    else:
        values = to_numpy(vectors.get_batch(texts)).astype("float32")
    values, found = rescale(values)
    values -= mean
    values[~found] = 0
    return values
