"""`spacy lstm-crf init-config`."""

import shlex
from pathlib import Path

import typer

from ..errors import InputError
from ..files import protect_inputs, replacing
from ..progress import Console
from ._app import app, exit_on_bad_input


@app.command("init-config")
def init_config(
    output: Path = typer.Argument(..., help="The config file to write, or - to print it."),
    old: Path | None = typer.Option(
        None, "--from", metavar="OLD.cfg", help="Your own config, whose `ner` becomes ours."
    ),
    lang: str | None = typer.Option(None, "--lang", "-l", help="The language.  [default: en]"),
    preset: str | None = typer.Option(
        None, "--preset", "-p", help="default, fast, accurate, paper or transformer."
    ),
    vectors: str | None = typer.Option(None, help="A pipeline or a text file with word vectors."),
    base: str | None = typer.Option(None, help="A pipeline to fine-tune."),
    init: str | None = typer.Option(
        None, metavar="PIPELINE", help="A pipeline whose encoder to start from, or none."
    ),
    train: Path | None = typer.Option(
        None, metavar="PATH", help="The training data, to choose the steps that suit its size."
    ),
    vary_case: bool | None = typer.Option(
        None, help="Also train for lower case and capitals.  [default: on, but for paper]"
    ),
    nested: bool = typer.Option(False, "--nested", help="Learn spans that overlap."),
    force: bool = typer.Option(False, "--force", "-F", help="Replace the file if it exists."),
) -> None:
    """Write a config for `spacy train`, from a preset or from your own."""
    from ..workflows.init_config import config_from_file, config_from_preset

    console = Console(to_stderr=str(output) == "-")
    with exit_on_bad_input(), protect_inputs(old, vectors or None, base, train, init):
        if output.exists() and not force:
            raise InputError(f"{output} exists. Pass --force to replace it.")
        if old is None:
            config, notes = config_from_preset(
                output.parent,
                preset=preset,
                lang=lang,
                vectors=vectors,
                base=base,
                vary_case=vary_case,
                nested=nested,
                train=train,
                init=init,
            )
        elif lang or preset or base or train or nested or vary_case is not None:
            raise InputError("--from keeps your settings, so only --vectors and --init go with it.")
        else:
            config, notes = config_from_file(old, output.parent, vectors=vectors, init=init)
        for note in notes:
            console.say(note)
        if str(output) == "-":
            print(config.to_str(interpolate=False))
            return
        with replacing(output) as partial:
            config.to_disk(partial, interpolate=False)
    console.say(f"Wrote {output}. Train with:")
    console.say(
        f"python -m spacy train {shlex.quote(str(output))} --output training"
        " --paths.train train.spacy --paths.dev dev.spacy"
    )
