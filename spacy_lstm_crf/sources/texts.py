"""Being replaced by `rows`."""

from .rows import read_rows, read_texts  # noqa: F401
