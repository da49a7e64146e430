"""Argument parsing and printing. Importing a command's module registers it.

spaCy imports this package for every command it runs, so a command imports what it needs
when it is called.
"""

from . import check, convert, init_config, package, report, serve, split, suggest, tag, train  # noqa: F401
from ._app import app

__all__ = ["app"]
