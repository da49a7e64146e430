"""`spacy lstm-crf package` and `replace`: a trained pipeline on its way to where it will run."""

from pathlib import Path

import typer

from ..corpus.problems import printable
from ._app import app, exit_on_bad_input


@app.command("package")
def package(
    model: Path = typer.Argument(..., metavar="MODEL", help="A trained pipeline's folder."),
    output: Path = typer.Option(..., "--output", "-o", metavar="DIR", help="Where the wheels go."),
    name: str = typer.Option("lstm_crf", help="The package is called <lang>_<name>."),
    version: str = typer.Option("0.1.0", help="The package's version, in three parts."),
    prune_vectors: int = typer.Option(
        0, metavar="ROWS", help="How many rows of vectors to keep. 0 keeps them all."
    ),
    compact: bool = typer.Option(
        False,
        "--compact",
        help="Keep the vectors in 8 bits, memory-mapped. The pipeline is then a quarter of the "
        "size and loads faster, but has no token.vector and cannot be trained further.",
    ),
) -> None:
    """Build the wheel of a trained pipeline, and the wheel of this plugin."""
    from .. import workflows

    with exit_on_bad_input():
        workflows.package(
            model, output, name=name, version=version, prune_vectors=prune_vectors, compact=compact
        )


@app.command("replace")
def replace(
    pipeline: str = typer.Argument(
        ..., metavar="PIPELINE", help="A pipeline's name or folder, such as en_core_web_lg."
    ),
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline with an lstm_crf_ner."),
    output: Path = typer.Option(..., "--output", "-o", metavar="DIR", help="The folder to write."),
    force: bool = typer.Option(False, "--force", "-F", help="Replace our earlier output."),
) -> None:
    """Put a trained recogniser and its rules in the place of a pipeline's `ner`."""
    from .. import workflows

    with exit_on_bad_input():
        nlp = workflows.replace(pipeline, model, output, force=force)
    print(printable(f"Wrote {output}, with the components {', '.join(nlp.pipe_names)}"))
