"""Users' annotation files as `Doc`s, and what is wrong with them."""

from .docbin import write_docs
from .language import blank_pipeline
from .options import ReadOptions
from .problems import Problem
from .read import Corpus, read_corpus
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
