"""`spacy lstm-crf package` and `replace`: a trained pipeline on its way to where it will run."""

from pathlib import Path

import typer

import spacy_lstm_crf

from ._app import CODE, app, exit_on_bad_input


@app.command("package")
def package(
    context: typer.Context,
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline's folder or package name."),
    output: Path = typer.Option(..., "--output", "-o", metavar="DIR", help="Where the wheels go."),
    name: str = typer.Option("lstm_crf", help="The package is called <lang>_<name>."),
    version: str = typer.Option("0.1.0", help="The package's version, in three parts."),
    prune_vectors: int = typer.Option(
        0, metavar="ROWS", help="How many rows of vectors to keep. 0 keeps them all."
    ),
    compact: bool = typer.Option(
        False,
        "--compact",
        help="Keep the vectors in 8 bits: a quarter of the size, but no token.vector or training.",
    ),
    code: Path | None = CODE,
) -> None:
    """Build the wheel of a trained pipeline, and the wheel of this plugin."""
    with exit_on_bad_input():
        spacy_lstm_crf.package(**context.params)


@app.command("replace")
def replace(
    context: typer.Context,
    pipeline: str = typer.Argument(
        ..., metavar="PIPELINE", help="A pipeline's name or folder, such as en_core_web_lg."
    ),
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline with an lstm_crf_ner."),
    output: Path = typer.Option(..., "--output", "-o", metavar="DIR", help="The folder to write."),
    keep_ner: bool = typer.Option(False, "--keep-ner", help="Keep its `ner`, and put ours before."),
    code: Path | None = CODE,
    force: bool = typer.Option(False, "--force", "-F", help="Replace our earlier output."),
) -> None:
    """Put a trained recogniser and its rules in the place of a pipeline's `ner`."""
    with exit_on_bad_input():
        spacy_lstm_crf.replace(**context.params)
