"""`spacy lstm-crf pretrain`."""

from pathlib import Path

import typer

import spacy_lstm_crf

from ._app import app, exit_on_bad_input


@app.command("pretrain")
def pretrain(
    context: typer.Context,
    text: Path = typer.Argument(..., metavar="TEXT", help="Raw text, as `tag` reads it."),
    teacher: str = typer.Option(..., metavar="ENCODER", help="A Hugging Face encoder or tagger."),
    output: Path = typer.Option(..., "--output", "-o", metavar="DIR", help="It serves as --init."),
    vectors: str | None = typer.Option(None, metavar="NAME_OR_PATH", help="Word vectors."),
    lang: str | None = typer.Option(
        None, "--lang", "-l", metavar="CODE", help="The language.  [default: the vectors', or en]"
    ),
    preset: str = typer.Option("default", "--preset", "-p", metavar="NAME", help="The sizes."),
    layer: int | None = typer.Option(
        None, metavar="N", help="The teacher's layer to predict.  [default: at 2/3 of its depth]"
    ),
    max_words: int = typer.Option(3_000_000, metavar="N", help="How many words to use."),
    steps: int | None = typer.Option(None, metavar="N", help="[default: as suits the text]"),
    text_field: str | None = typer.Option(None, metavar="NAME", help="The text's field or column."),
    encoding: str | None = typer.Option(None, metavar="NAME", help="The text's encoding."),
    cores: int | None = typer.Option(None, metavar="N", help="The cores to use.  [default: all]"),
    gpu_id: int = typer.Option(-1, "--gpu-id", "-g", help="A GPU to use, or -1 for the CPU."),
    force: bool = typer.Option(False, "--force", "-F", help="Replace a pipeline that is in DIR."),
) -> None:
    """Pretrain an encoder on a transformer's hidden states, from raw text and no labels."""
    with exit_on_bad_input():
        spacy_lstm_crf.pretrain(**context.params)
