"""`spacy lstm-crf check`: what in the data will hurt training, or inflate its scores."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from spacy.language import Language
from wasabi import table

from ..corpus import ReadOptions, blank_pipeline
from ..corpus.audit import Corpora, audit, count_labels, vector_coverage
from ..corpus.problems import list_items
from ..errors import InputError
from ..models.term_list import TermList
from ..progress import Console
from ..sources.messages import printable, quote
from ..terms.gathering import gather_terms, show_matches
from ..vectors.loading import as_pipeline, load_vectors
from ._app import app, exit_on_bad_input
from ._reading import (
    ALL_PROBLEMS,
    LANG,
    PROBLEMS_SHOWN,
    TERM_COLUMNS,
    read_and_tell,
    with_read_options,
)


@app.command("check")
@with_read_options
def check(
    train: Path | None = typer.Argument(
        None, metavar="TRAIN", help="The training data, in any format."
    ),
    dev: list[Path] | None = typer.Argument(None, metavar="DEV", help="Data to be scored on."),
    lang: str = LANG,
    vectors: list[str] | None = typer.Option(
        None,
        metavar="NAME_OR_PATH",
        help="The pipeline or the file of vectors that you train with.",
    ),
    terms: list[str] | None = typer.Option(
        None,
        metavar="[LABEL=]FILE",
        help="A term list, to show how it is read and what it matches.",
    ),
    term_columns: str | None = TERM_COLUMNS,
    all_problems: bool = ALL_PROBLEMS,
    *,
    options: ReadOptions,
) -> None:
    """Count labels, and list what will hurt training or inflate the scores."""
    with exit_on_bad_input():
        if not (train or terms):
            raise InputError("Give the data to check, or a term list with --terms.")
        nlp = blank_pipeline(lang)
        if vectors:
            with TemporaryDirectory() as scratch:
                load_vectors(nlp, as_pipeline(vectors, lang, Path(scratch, "vectors")))
        paths = [train, *(dev or [])] if train else []
        corpora = {
            name: read_and_tell(path, nlp, options, all_problems=all_problems).docs
            for name, path in zip(_names(paths), paths, strict=True)
        }
        if terms:
            docs = next(iter(corpora.values()), [])
            patterns = gather_terms(
                terms,
                count_labels(docs),
                Console(),
                columns=term_columns,
                encoding=options.encoding,
            )
            term_list = TermList().extended(patterns, nlp.vocab)
            if docs:
                show_matches(term_list, docs, Console())
    if not corpora:
        return
    _print_labels(corpora)
    if vectors:
        _print_coverage(corpora, nlp)
    findings = audit(corpora, nlp)
    for finding in findings:
        print(printable(f"{finding.title} ({len(finding.items):,})"))
        print(*list_items(finding.items, None if all_problems else PROBLEMS_SHOWN), sep="\n")
        if finding.advice:
            print(f"  {finding.advice}")
        print()
    if not findings:
        print("Nothing else to report.")


def _names(paths: list[Path]) -> list[str]:
    """The files' names, or if those do not tell them apart, their numbered paths."""
    names = [path.name for path in paths]
    if all(names) and len(set(names)) == len(names):
        return names
    return [f"{path} ({number})" for number, path in enumerate(paths, 1)]


def _print_labels(corpora: Corpora) -> None:
    counts = [count_labels(docs) for docs in corpora.values()]
    labels = sorted(set().union(*counts), key=lambda label: (-counts[0][label], label))
    rows = [[printable(label), *(f"{found[label]:,}" for found in counts)] for label in labels]
    header = ["Label", *map(printable, corpora)]
    print(table(rows, header=header, divider=True, aligns=["l", *"r" * len(counts)]))


def _print_coverage(corpora: Corpora, nlp: Language) -> None:
    print("Vector coverage")
    for name, docs in corpora.items():
        tokens, in_entities, missing = vector_coverage(docs, nlp.vocab)
        line = f"{name}: {tokens:.1%} of tokens"
        if in_entities is not None:
            line += f", {in_entities:.1%} of those in entities"
        if missing:
            line += f"; most often without: {', '.join(map(quote, missing))}"
        print(f"  {printable(line)}")
    print()
