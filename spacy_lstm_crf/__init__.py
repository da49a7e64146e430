"""The BiLSTM-CRF named entity recogniser of Lample et al. (2016), as a spaCy plugin."""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .workflows import package, pretrain, replace, suggest, train

__all__ = ["package", "pretrain", "replace", "suggest", "train"]
__version__ = metadata.version("spacy-lstm-crf")


def __getattr__(name: str) -> Any:
    # spaCy imports this package in every program, and most of those never train.
    if name in __all__:
        return getattr(import_module(".workflows", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
