"""`spacy lstm-crf convert`: an annotation file or folder to a `.spacy` file."""

from pathlib import Path

import typer

from ..corpus import ReadOptions, blank_pipeline, write_docs
from ..errors import InputError
from ..files import check_not_input, protect_inputs
from ..sources.messages import printable
from ._app import app, exit_on_bad_input
from ._reading import ALL_PROBLEMS, LANG, read_and_tell, with_read_options


@app.command("convert")
@with_read_options
def convert(
    source: Path = typer.Argument(..., metavar="IN", help="An annotation file, or a folder."),
    output: Path = typer.Argument(..., metavar="OUT.spacy", help="The file to write."),
    lang: str = LANG,
    all_problems: bool = ALL_PROBLEMS,
    *,
    options: ReadOptions,
) -> None:
    """Convert annotations to spaCy's training format. Their format is detected."""
    with exit_on_bad_input(), protect_inputs(source):
        # This also stops `convert train.txt dev.txt` from writing over the second file.
        if output.suffix != ".spacy":
            raise InputError(
                printable(f"{output} must be a file name that ends in .spacy, or spaCy skips it.")
            )
        check_not_input(output)
        corpus = read_and_tell(source, blank_pipeline(lang), options, all_problems=all_problems)
        write_docs(corpus.docs, output, inputs=corpus.files)
    print(printable(f"Wrote {output}"))
