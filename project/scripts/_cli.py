"""What the scripts share: how they start, and how they call spaCy's commands."""

from collections.abc import Callable
from pathlib import Path

import typer
from spacy.cli import app as spacy_app

from spacy_lstm_crf.cli._app import exit_on_bad_input

CHECKOUT = Path(__file__).resolve().parents[2]
PARTS = ("train", "dev", "test")
SAMPLE = {part: CHECKOUT / "project" / "data" / f"{part}.conll" for part in PARTS}


def is_sample(train: str | Path) -> bool:
    return Path(train).expanduser().resolve() == SAMPLE["train"]


def run_script(main: Callable[..., None]) -> None:
    """Call `main` with the command line's arguments. Bad input ends in one message."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(exit_on_bad_input()(main))
    app()


def run_spacy(*args: str | Path) -> None:
    """Run `spacy ARGS` in this process, which saves importing PyTorch again. Exit if it fails."""
    try:
        typer.main.get_command(spacy_app)([str(arg) for arg in args], prog_name="spacy")
    except SystemExit as end:
        if end.code:
            raise
