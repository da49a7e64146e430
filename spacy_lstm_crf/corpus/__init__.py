"""Users' annotation files as `Doc`s, and what is wrong with them."""

from .language import blank_pipeline
from .options import ReadOptions
from .problems import Problem
from .read import Corpus, read_corpus, write_docs
from .split import split_docs

__all__ = [
    "Corpus",
    "Problem",
    "ReadOptions",
    "blank_pipeline",
    "read_corpus",
    "split_docs",
    "write_docs",
]
