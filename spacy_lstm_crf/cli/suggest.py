"""`spacy lstm-crf suggest`."""

from dataclasses import asdict
from pathlib import Path

import typer

import spacy_lstm_crf

from ..corpus import ReadOptions
from ._app import CODE, app, exit_on_bad_input
from ._overrides import TakesOverrides, overrides_of
from ._reading import with_read_options


@app.command("suggest", cls=TakesOverrides)
@with_read_options
def suggest(
    context: typer.Context,
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline's folder or package name."),
    texts: Path = typer.Argument(
        ..., metavar="TEXTS", help="Whatever `tag` reads or, with --mistakes, labelled data."
    ),
    output: Path = typer.Argument(..., metavar="OUT", help="The file for the tool to import."),
    n: int = typer.Option(100, "--n", "-n", help="How many texts, or mistakes, to choose."),
    format: str = typer.Option("prodigy", metavar="TOOL", help="prodigy, label-studio or doccano."),
    exclude: list[Path] | None = typer.Option(
        None, metavar="PATH", help="Texts not to choose, labelled or not. It can be repeated."
    ),
    text_field: str | None = typer.Option(None, metavar="NAME", help="The text's field or column."),
    mistakes: bool = typer.Option(
        False, "--mistakes", help="Rank the annotations in TEXTS most likely to be wrong."
    ),
    code: Path | None = CODE,
    cores: int | None = typer.Option(
        None, metavar="N", help="The cores for --mistakes to train on.  [default: all]"
    ),
    *,
    options: ReadOptions,
) -> None:
    """Choose the texts most worth labelling, and pre-annotate them for an annotation tool."""
    # Each flag is the keyword of the same name. --format names the tool, and is not the reader's.
    flags = context.params | asdict(options)
    flags["format"] = format.lower()
    with exit_on_bad_input():
        spacy_lstm_crf.suggest(**flags, overrides=overrides_of(context))
