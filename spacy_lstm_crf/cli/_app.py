"""The `spacy lstm-crf` group of commands, and how they end on bad input."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from spacy.cli import app as spacy_app

from ..errors import InputError
from ..sources.messages import printable

app = typer.Typer(
    name="lstm-crf",
    help="Prepare data for, configure, assess and run the BiLSTM-CRF entity recogniser.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
spacy_app.add_typer(app)

CODE = typer.Option(
    None, "--code", metavar="FILE", help="A Python file that registers your own components."
)


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """Turn a fault in the user's input into one message and a non-zero exit."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` will, and Typer ends quietly on this.
    except (InputError, OSError) as error:
        lines = map(printable, f"Error: {error}".split("\n"))
        print(*lines, sep="\n", file=sys.stderr)
        raise typer.Exit(1) from None
