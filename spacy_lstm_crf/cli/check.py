"""`spacy lstm-crf check`: what in the data will hurt training, or flatter its scores."""

from pathlib import Path

import typer
from spacy.language import Language
from wasabi import table

from ..corpus import ReadOptions, blank_pipeline
from ..corpus.audit import Corpora, Finding, audit, count_labels, vector_coverage
from ..corpus.problems import printable, quote
from ..errors import InputError
from ._app import app, exit_on_bad_input
from ._reading import ALL_PROBLEMS, LANG, PROBLEMS_SHOWN, read_and_tell, with_read_options


@app.command("check")
@with_read_options
def check(
    train: Path = typer.Argument(..., metavar="TRAIN", help="The training data, in any format."),
    dev: list[Path] | None = typer.Argument(None, metavar="DEV", help="Data to be scored on."),
    lang: str = LANG,
    vectors: str | None = typer.Option(
        None, "--vectors", metavar="NAME_OR_PATH", help="A pipeline whose vectors you train with."
    ),
    all_problems: bool = ALL_PROBLEMS,
    *,
    options: ReadOptions,
) -> None:
    """Count labels, and list what will hurt training or flatter the scores."""
    with exit_on_bad_input():
        nlp = blank_pipeline(lang)
        if vectors:
            _load_vectors(nlp, vectors)
        paths = [train, *(dev or [])]
        corpora = {
            name: read_and_tell(path, nlp, options, all_problems=all_problems).docs
            for name, path in zip(_names(paths), paths, strict=True)
        }
    _print_labels(corpora)
    if vectors:
        _print_coverage(corpora, nlp)
    findings = audit(corpora, nlp)
    print_findings(findings, all_problems=all_problems)
    if not findings:
        print("Nothing else to report.")


def print_findings(findings: list[Finding], *, all_problems: bool = False) -> None:
    """Print each of `audit`'s findings, with its first few items or with all."""
    for finding in findings:
        print(printable(f"{finding.title} ({len(finding.items):,})"))
        shown = finding.items if all_problems else finding.items[:PROBLEMS_SHOWN]
        for item in shown:
            print(f"  {printable(item)}")
        if len(shown) < len(finding.items):
            print(f"  and {len(finding.items) - len(shown):,} more; --all-problems lists them")
        print()


def _names(paths: list[Path]) -> list[str]:
    """Short names that tell the files apart."""
    for names in ([path.name for path in paths], [str(path) for path in paths]):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, 1)]


def _load_vectors(nlp: Language, name: str) -> None:
    from spacy.training.initialize import load_vectors_into_model

    try:
        load_vectors_into_model(nlp, name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"--vectors {quote(name, 200)} cannot be loaded: {error}") from None
    if not nlp.vocab.vectors.size:
        raise InputError(f"--vectors {quote(name, 200)} has no vectors. Try an md or lg pipeline.")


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
