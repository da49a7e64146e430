"""The BiLSTM-CRF named entity recogniser of Lample et al. (2016), as a spaCy plugin."""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .workflows.packaging import package
    from .workflows.pretrain import pretrain
    from .workflows.replacing import replace
    from .workflows.suggest import suggest
    from .workflows.train import train

__all__ = ["package", "pretrain", "replace", "suggest", "train"]
__version__ = metadata.version("spacy-lstm-crf")


def __getattr__(name: str) -> Any:
    # spaCy imports this package in every program, and most of those never train.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"package": "packaging", "replace": "replacing"}.get(name, name)
    return getattr(import_module(f".workflows.{module}", __name__), name)
