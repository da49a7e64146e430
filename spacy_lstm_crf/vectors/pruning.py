"""Shrink a pipeline's table of word vectors, at a cost that does not grow with the rows kept."""

import math

import numpy as np
from spacy.language import Language
from spacy.util import OOV_RANK
from spacy.vectors import Vectors

from ..errors import InputError

N_GROUPS = 512
N_CANDIDATES = 2048
BATCH_ROWS = 4096


def prune_vectors(nlp: Language, n_rows: int) -> bool:
    """Keep `n_rows` vectors, and point every other word at a similar one of those.

    The rows kept are those of the first keys, as spaCy lists the most frequent words first. The
    order of the rows says nothing: `Vocab.deduplicate_vectors` sorts them by value. Returns
    False, and changes nothing, if `n_rows` is 0 or the table is no longer than that.
    """
    vectors = nlp.vocab.vectors
    if n_rows < 0:
        raise InputError(f"Cannot keep {n_rows} vectors. Give a number of rows, or 0 for all.")
    if not 0 < n_rows < vectors.shape[0]:
        return False
    if vectors.mode != "default":
        raise InputError(f"These are {vectors.mode} vectors, which cannot be pruned. Keep all (0).")
    order = list(dict.fromkeys([*vectors.key2row.values(), *range(vectors.shape[0])]))
    table = np.asarray(vectors.data)
    kept = table[order[:n_rows]]
    similar = find_similar_rows(table[order[n_rows:]], kept).tolist()
    new_rows = dict(zip(order, [*range(n_rows), *similar], strict=True))
    pruned = Vectors(data=kept, name=vectors.name, attr=vectors.attr)
    pruned.key2row = {key: new_rows[row] for key, row in vectors.key2row.items()}
    nlp.vocab.vectors = pruned
    for lexeme in nlp.vocab:
        if lexeme.rank != OOV_RANK:
            lexeme.rank = new_rows[lexeme.rank]
    return True


def find_similar_rows(dropped: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """For each row of `dropped`, the index of a row of `kept` that is close to it by cosine.

    `Vocab.prune_vectors` compares every pair, which takes minutes. Here the dropped rows are
    grouped around N_GROUPS of their own, and a group is compared only with the N_CANDIDATES
    kept rows nearest its mean. With no more kept rows than that, the search is exact.
    """
    centre = kept.mean(axis=0)
    kept = _unit_length(kept - centre)
    dropped = _unit_length(dropped - centre)
    groups = _nearest(dropped, dropped[:: math.ceil(len(dropped) / N_GROUPS)])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    means = np.stack([dropped[rows].mean(axis=0) for rows in members])
    found = np.empty(len(dropped), dtype=np.intp)
    for rows, similarities in zip(members, means @ kept.T, strict=True):
        candidates = np.argsort(similarities)[-N_CANDIDATES:]
        found[rows] = candidates[_nearest(dropped[rows], kept[candidates])]
    return found


def _nearest(queries: np.ndarray, table: np.ndarray) -> np.ndarray:
    starts = range(0, len(queries), BATCH_ROWS)
    return np.concatenate([(queries[i : i + BATCH_ROWS] @ table.T).argmax(axis=1) for i in starts])


def _unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
