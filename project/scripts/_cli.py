"""What the scripts share: how they start, and how they call spaCy's commands."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import typer
from spacy.cli import app as spacy_app
from weasel.util import commands as weasel_commands

from spacy_lstm_crf.cli._app import exit_on_bad_input

CHECKOUT = Path(__file__).resolve().parents[2]
PARTS = ("train", "dev", "test")
SIZE_FILE = "train.size"  # in words; it decides how many steps to train for
SAMPLE = {part: CHECKOUT / "project" / "data" / f"{part}.conll" for part in PARTS}


def is_sample(train: str | Path) -> bool:
    return Path(train).expanduser().resolve() == SAMPLE["train"]


def run_script(main: Callable[..., None]) -> None:
    """Call `main` with the command line's arguments. Bad input ends in one message."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(exit_on_bad_input()(main))
    app(script_arguments(sys.argv[1:]))


def script_arguments(arguments: list[str]) -> list[str]:
    """The arguments as project.yml meant them.

    On Windows weasel leaves the quotes around each value. And on any system it fails on a value
    with a backslash or a dollar, so a path may come in an environment variable instead.
    """
    if weasel_commands.is_windows:
        arguments = [each[1:-1] if each[:1] == each[-1:] == '"' else each for each in arguments]
    for name in (*PARTS, "vectors"):
        if (value := os.environ.get(f"LSTM_CRF_{name.upper()}")) and f"--{name}" in arguments:
            arguments[arguments.index(f"--{name}") + 1] = value
    return arguments


def run_spacy(*args: str | Path) -> None:
    """Run `spacy ARGS` in this process, which saves importing PyTorch again. Exit if it fails."""
    try:
        typer.main.get_command(spacy_app)([str(arg) for arg in args], prog_name="spacy")
    except SystemExit as end:
        if end.code:
            raise
