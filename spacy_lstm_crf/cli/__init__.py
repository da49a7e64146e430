"""Argument parsing and printing. Importing a command's module registers it.

spaCy imports this package for every command it runs, so a command imports what it needs
when it is called.
"""

from . import (  # noqa: F401
    check,
    convert,
    init_config,
    package,
    pretrain,
    report,
    serve,
    split,
    suggest,
    tag,
    train,
)
from ._app import app

__all__ = ["app"]
