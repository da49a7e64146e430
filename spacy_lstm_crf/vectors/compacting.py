"""Moving a pipeline's word vectors into its components, in a quarter of the space or less."""

from collections.abc import Mapping
from typing import Any

import numpy
from numpy import ndarray
from spacy.language import Language
from spacy.vectors import Vectors
from thinc.api import Model, to_numpy

from ..errors import InputError
from ..models.compact_vectors import CompactVectors
from ..models.encoder import EncoderWeights, find_encoders
from ..models.vectors import has_table, rescale
from ..pipeline import CRFPipe

# The axes that are kept explain this share of the variance that the vectors give the BiLSTM's
# gates, over this many of the most frequent words.
_VARIANCE_KEPT = 0.98
_WORDS_FOR_AXES = 100_000
_META_KEY = "compact"


def compact_pipeline(nlp: Language) -> bool:
    """Give each of our components a compact copy of the vectors, and empty `nlp.vocab.vectors`.

    Returns False, and changes nothing, if none of them reads vectors from the vocabulary.
    Raises `InputError` if the vectors are not a table, or another component needs them.
    """
    encoders = [
        encoder
        for _, pipe in nlp.components
        if isinstance(pipe, CRFPipe)
        for encoder in find_encoders(pipe.model)
        if encoder.reads_vocab_vectors
    ]
    for name, pipe in nlp.components:
        if isinstance(model := getattr(pipe, "model", None), Model) and (
            any(node.name == "static_vectors" for node in model.walk())
            or any(e.reads_vocab_vectors and e not in encoders for e in find_encoders(model))
        ):
            raise InputError(
                f"--compact takes the word vectors out of the vocabulary, and '{name}' needs them "
                "there. Leave it out, or use --prune-vectors for a smaller wheel."
            )
    if not encoders:
        return False
    vectors = nlp.vocab.vectors
    if not has_table(vectors):
        raise InputError("--compact needs a table of word vectors, which floret's are not.")
    keys = numpy.fromiter(vectors.key2row, "uint64")
    old_rows = numpy.fromiter(vectors.key2row.values(), "int64")
    # Keys are stored with the most frequent first. With rows in that order too, the rows that
    # most texts need are on few pages of memory.
    used, first_keys, rows = numpy.unique(old_rows, return_index=True, return_inverse=True)
    order = first_keys.argsort()
    for encoder in encoders:
        encoder.check_vectors(nlp.vocab)
        centred, found = rescale(to_numpy(vectors.data)[used[order]].astype("float32", copy=False))
        centred -= encoder.arrays["words.vector_mean"]
        centred[~found] = 0
        reduce, restore = _find_axes(encoder, centred[:_WORDS_FOR_AXES])
        table = CompactVectors.quantize(keys, order.argsort()[rows], centred @ reduce)
        encoder.make_compact(table, restore)
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings)
    nlp.meta[_META_KEY] = True
    return True


def _find_axes(encoder: EncoderWeights, sample: ndarray) -> tuple[ndarray, ndarray]:
    """Matrices (width, axes) and (axes, width), through which a vector changes the gates least.

    This is reduced-rank regression. If the vectors have the covariance R @ R and the encoder
    multiplies them by M, the best axes are the leading left singular vectors of R @ M.
    """
    identity = numpy.eye(sample.shape[1], dtype="float32")
    if encoder.settings.tune_vectors:  # Each axis is added to one of the word embedding's.
        return identity, identity
    sample = sample[numpy.isfinite(sample).all(axis=1)]
    covariance = (sample.T @ sample).astype("float64") / len(sample)
    variances, axes = numpy.linalg.eigh(covariance)
    variances = variances.clip(min=1e-4 * variances.mean() + 1e-12)
    root, inverse_root = ((axes * variances**power) @ axes.T for power in (0.5, -0.5))
    to_gates = encoder.arrays["words.whitening"] @ encoder.arrays["vector_weight"]
    left, strengths, _ = numpy.linalg.svd(root @ to_gates, full_matrices=False)
    explained = (strengths**2).cumsum()
    n_axes = explained.searchsorted(_VARIANCE_KEPT * explained[-1]) + 1
    # An 8-bit matrix multiplication errs least if the vectors and the weights share each axis's
    # strength equally. The vectors keep their length, which suits the encoder's other inputs.
    left, spreads = left[:, :n_axes], numpy.sqrt(strengths[:n_axes] + 1e-12)
    spreads *= numpy.sqrt(variances.sum()) / numpy.linalg.norm(spreads)
    reduce, restore = inverse_root @ (left * spreads), (left / spreads).T @ root
    return reduce.astype("float32"), restore.astype("float32")


def refuse_compact(meta: Mapping[str, Any], name: str, option: str) -> None:
    """Raise `InputError` if the pipeline `name`, which has `meta` and was given as `option`, is
    compact. Call it where a pipeline must have its full vectors, or be able to train.
    """
    if meta.get(_META_KEY):
        raise InputError(
            f"{name} was packaged with --compact, so it can tag but cannot serve as {option}. "
            "Give the folder that it was packaged from."
        )
