"""A path or a stream as lines or records, for every reader above. Nothing here knows annotation."""

from .texts import read_texts

__all__ = ["read_texts"]
