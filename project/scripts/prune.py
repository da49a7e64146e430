"""The names that the first release had here."""

from spacy_lstm_crf.vectors.pruning import find_similar_rows, prune_vectors

__all__ = ["find_similar_rows", "prune_vectors"]
