"""The import path that a release's project scripts use. The code is in `vectors/`."""

from ..vectors.pruning import find_similar_rows, prune_vectors

__all__ = ["find_similar_rows", "prune_vectors"]
