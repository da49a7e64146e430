"""`spacy lstm-crf init-config`."""

import shlex
import sys
from pathlib import Path

import typer

from ..errors import InputError
from ..files import protect_inputs, replacing
from ._app import app, exit_on_bad_input


@app.command("init-config")
def init_config(
    output: Path = typer.Argument(..., help="The config file to write, or - to print it"),
    lang: str | None = typer.Option(
        None, "--lang", "-l", help="The language's code  [default: en]"
    ),
    preset: str | None = typer.Option(
        None, "--preset", "-p", help="default, fast, accurate, paper or transformer"
    ),
    vectors: str | None = typer.Option(None, help="A pipeline with word vectors: name or path"),
    base: str | None = typer.Option(None, help="A pipeline to fine-tune: name or path"),
    vary_case: bool | None = typer.Option(
        None,
        help="Also train for text in lower case and in capitals  [default: on, but for paper]",
        show_default=False,
    ),
    nested: bool = typer.Option(False, "--nested", help="Learn spans that overlap"),
    force: bool = typer.Option(False, "--force", "-F", help="Replace the file if it exists"),
) -> None:
    """Write a full config for `spacy train`."""
    from ..training.presets import choose_config

    with exit_on_bad_input(), protect_inputs(vectors, base):
        if output.exists() and not force:
            raise InputError(f"{output} exists. Pass --force to replace it.")
        config = choose_config(
            preset, lang=lang, vectors=vectors, base=base, vary_case=vary_case, nested=nested
        )
        if str(output) == "-":
            sys.stdout.write(config.to_str(interpolate=False) + "\n")
            return
        with replacing(output) as partial:
            config.to_disk(partial, interpolate=False)
    print(f"Wrote {output}. Train with:")
    print(
        f"python -m spacy train {shlex.quote(str(output))} --output training"
        " --paths.train train.spacy --paths.dev dev.spacy"
    )
