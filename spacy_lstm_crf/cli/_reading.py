"""The flags and messages of every command that reads annotation files.

@app.command()
@with_read_options
def command(path: Path, options: ReadOptions) -> None:
    with exit_on_bad_input():
        corpus = read_and_tell(path, nlp, options)
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import typer
from spacy.language import Language

from ..corpus import Corpus, ReadOptions, read_corpus
from ..corpus.options import ENDS, FORMATS, OFFSET_UNITS, SCHEMES
from ..corpus.problems import describe_problems
from ..sources.csv_tables import SEPARATORS
from ._app import exit_on_bad_input

PROBLEMS_SHOWN = 5  # of each kind

LANG = typer.Option("en", "--lang", "-l", help="The language of the text, as spaCy's code.")
ALL_PROBLEMS = typer.Option(
    False, "--all-problems", help=f"List every problem, not the first {PROBLEMS_SHOWN} of a kind."
)
TERM_COLUMNS = typer.Option(
    None,
    "--term-columns",
    metavar="NAMES",
    help="A term list's columns, by name or number: that of the terms, any of synonyms, and that "
    'of the labels, as in "Common name,Synonyms,label=Type".',
)


def _text_flag(flag: str, metavar: str, help: str, choices: Iterable[str] = ()) -> tuple[Any, Any]:
    listed = f"{help}: {', '.join(choices)}." if choices else help
    return str | None, typer.Option(None, flag, metavar=metavar, help=listed)


_FLAGS = {
    "format": _text_flag("--format", "NAME", "The format, if not the one detected", FORMATS),
    "encoding": _text_flag(
        "--encoding", "NAME", "The encoding, such as utf-8, cp1252 or shift-jis."
    ),
    "separator": _text_flag("--separator", "NAME", "What separates columns", SEPARATORS),
    "word_column": _text_flag(
        "--word-column",
        "COLUMN",
        "Where the words are: a number from 1, or a column or field name.",
    ),
    "tag_column": _text_flag("--tag-column", "COLUMN", "Where the tags or spans are."),
    "sentence_column": _text_flag("--sentence-column", "COLUMN", "Where the sentence ids are."),
    "scheme": _text_flag("--scheme", "NAME", "The tag scheme", SCHEMES),
    "labels": _text_flag(
        "--labels",
        "LIST",
        "Names for integer tags, from 0 up: O,B-PER,I-PER. `train` also takes a labels.yml here, "
        "which describes each label.",
    ),
    "offsets": _text_flag("--offsets", "UNIT", "What offsets count", OFFSET_UNITS),
    "ends": _text_flag("--ends", "KIND", "Whether a span's end is past it or in it", ENDS),
    "outside": _text_flag("--outside", "TAG", "The tag for a token in no entity, if it is not O."),
    "sentences_per_doc": (
        int,
        typer.Option(
            ReadOptions.sentences_per_doc,
            "--sentences-per-doc",
            help="Sentences to a document, in a token file that marks no documents.",
        ),
    ),
    "strict": (
        bool,
        typer.Option(False, "--strict", help="Stop if anything cannot be kept as it is written."),
    ),
    "trust": (
        bool,
        typer.Option(False, "--trust", help="Take the data as written, however unlikely it looks."),
    ),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's flags in place of its parameter `options: ReadOptions`.

    A flag of the command's own keeps its name, and the reader's of that name is left out.
    """
    own = inspect.signature(command, eval_str=True).parameters
    flags = {name: flag for name, flag in _FLAGS.items() if name not in own}

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {name: arguments.pop(name) for name in flags}
        if (labels := values["labels"]) is not None:
            is_file = labels.lower().endswith((".yml", ".yaml"))
            values["labels"] = [labels] if is_file else [name.strip() for name in labels.split(",")]
        for name in flags.keys() & {"format", "separator", "scheme", "offsets", "ends"}:
            values[name] = values[name] and values[name].lower()
        with exit_on_bad_input():
            options = ReadOptions(**values)
        command(**arguments, options=options)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [each.replace(kind=keyword) for each in own.values() if each.name != "options"]
    for name, (annotation, option) in flags.items():
        parameters.append(inspect.Parameter(name, keyword, default=option, annotation=annotation))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def read_and_tell(
    path: Path, nlp: Language, options: ReadOptions, *, all_problems: bool = False
) -> Corpus:
    """Read a corpus, and print what was detected and what could not be kept."""
    corpus = read_corpus(path, nlp, options)
    print(corpus.detected, flush=True)
    for line in describe_problems(corpus.problems, None if all_problems else PROBLEMS_SHOWN):
        print(line, file=sys.stderr)
    return corpus
