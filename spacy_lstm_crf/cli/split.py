"""`spacy lstm-crf split`: one, two or three annotation files to train, dev and test."""

from pathlib import Path

import typer

from ..corpus import ReadOptions, blank_pipeline, split_docs, write_docs
from ..errors import InputError
from ..files import check_outputs, protect_inputs, replacing
from ..progress import Console
from ._app import app, exit_on_bad_input
from ._reading import LANG, read_and_tell, with_read_options

_PARTS = ("train", "dev", "test")


@app.command("split")
@with_read_options
def split(
    source: str = typer.Argument(..., metavar="IN", help="An annotation file, or a folder."),
    output: Path = typer.Argument(..., metavar="DIR", help="The folder for the three files."),
    dev: str = typer.Option("", metavar="PATH", help="The dev data, if not a tenth of IN."),
    test: str = typer.Option("", metavar="PATH", help="The test data, if not a tenth of IN."),
    lang: str = LANG,
    *,
    options: ReadOptions,
) -> None:
    """Convert annotations to train.spacy, dev.spacy and test.spacy, for `spacy train`."""
    # A project's variable that is not set arrives as an empty string.
    given = zip(_PARTS, (source, dev, test), strict=True)
    paths = {part: Path(name).expanduser() for part, name in given if name}
    console = Console()
    with exit_on_bad_input(), protect_inputs(*paths.values()):
        if not source:
            raise InputError("IN is empty. Name a file or a folder of annotations.")
        if any(output.resolve().is_relative_to(path.resolve()) for path in paths.values()):
            raise InputError(f"{output} is in a folder that is read. Keep your data elsewhere.")
        check_outputs(output, *(f"{part}.spacy" for part in _PARTS), kind="corpus")
        nlp = blank_pipeline(lang)
        docs = {part: read_and_tell(path, nlp, options).docs for part, path in paths.items()}
        if missing := [part for part in _PARTS if part not in docs]:
            console.say(f"Splitting a tenth off {source} for {', and for '.join(missing)}.")
            shares = dict(zip(_PARTS, split_docs(docs["train"]), strict=True))
            docs["train"] = [doc for part in _PARTS if part not in missing for doc in shares[part]]
            docs |= {part: shares[part] for part in missing}
        for part in _PARTS:
            with replacing(output / f"{part}.spacy", kind="corpus") as partial:
                write_docs(docs[part], partial)
            n_ents = sum(len(doc.ents) for doc in docs[part])
            console.say(f"{output / part}.spacy: {len(docs[part]):,} docs, {n_ents:,} entities")
