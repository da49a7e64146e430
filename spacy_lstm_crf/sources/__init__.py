"""Reading a path or a stream as lines, tables or records. This layer knows no annotation."""

from .rows import read_texts

__all__ = ["read_texts"]
