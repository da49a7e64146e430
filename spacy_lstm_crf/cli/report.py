"""`spacy lstm-crf report`: what a pipeline gets right and wrong on annotated data."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer
from spacy.language import Language

from ..corpus import Corpus, ReadOptions
from ..corpus.problems import NoAnnotation
from ..errors import InputError
from ..files import protect_inputs
from ..progress import Console
from ._app import CODE, app, exit_on_bad_input
from ._reading import read_and_tell, with_read_options


@app.command("report")
@with_read_options
def report(
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline's folder or package name."),
    data: Path = typer.Argument(..., metavar="DATA", help="An annotation file, or a folder."),
    output: Path = typer.Option(
        ..., "--output", "-o", metavar="DIR", help="The folder for report.html and report.json."
    ),
    train: Path | None = typer.Option(
        None, "--train", metavar="PATH", help="The training data, to score unseen entities apart."
    ),
    raw: bool = typer.Option(
        False, "--raw", help="Predict from the text alone, without the data's tokens and sentences."
    ),
    against: str | None = typer.Option(
        None,
        metavar="OLD_MODEL",
        help="An earlier pipeline to compare with. DATA may then be text with no labels.",
    ),
    text_field: str | None = typer.Option(
        None, help="With --against: take DATA as text with no labels, in this field or column."
    ),
    code: Path | None = CODE,
    gpu_id: int = typer.Option(-1, "--gpu-id", "-g", help="A GPU to use, or -1 for the CPU."),
    *,
    options: ReadOptions,
) -> None:
    """Score a pipeline's entities, and write a page that shows its errors."""
    from ..bulk import BatchTagger
    from ..evaluation.comparison import Comparison, predict_and_compare
    from ..evaluation.figures import gather_figures
    from ..evaluation.page import check_report_folder, write_report
    from ..evaluation.versions import compare_versions, find_disagreements
    from ..loading import import_code, load_pipeline, use_gpu
    from ..sources import read_texts

    console = Console()

    def predict(nlp: Language, corpus: Corpus) -> list[Comparison]:
        return list(console.counted(predict_and_compare(nlp, corpus.docs, raw=raw), "doc"))

    with exit_on_bad_input(), protect_inputs(model, data, train, against, code):
        if text_field and not against:
            raise InputError("--text-field is for text with no labels, which needs --against.")
        check_report_folder(output, [data, train] if train else [data])
        import_code(code)
        use_gpu(gpu_id)
        nlp = load_pipeline(model)
        figures: dict[str, Any] = {"model": model, "lang": nlp.lang, "data": str(data)}
        corpus = None if text_field else _read_gold(data, nlp, options, may_be_raw=bool(against))
        if corpus:
            old = load_pipeline(against) if against else None
            known = read_and_tell(train, nlp, options) if train else None
            comparisons = predict(nlp, corpus)
            figures |= {
                "train": str(train) if train else None,
                "raw": raw,
                "data_problems": len(corpus.problems),
                **gather_figures(comparisons, known.docs if known else None),
            }
            if old:
                changes = compare_versions(comparisons, predict(old, corpus))
                figures["against"] = {"model": against, **changes}
        elif against:
            texts = read_texts(data, text_field=text_field, encoding=options.encoding)
            progress = console.counted(texts, "text")
            found = find_disagreements(BatchTagger(nlp), BatchTagger(against), progress)
            figures["against"] = {"model": against, **found}
        with ExitStack() as stack:
            write_report(figures, output, stack)
    for line in _summarise(figures):
        console.say(line)
    console.say(f"Wrote {output / 'report.html'} and {output / 'report.json'}")


def _read_gold(data: Path, nlp: Language, options: ReadOptions, may_be_raw: bool) -> Corpus | None:
    """Read the annotated data, or return `None` if it may be raw text and it is."""
    try:
        corpus = read_and_tell(data, nlp, options)
    except NoAnnotation:
        if not may_be_raw:
            raise
        Console().say(f"{data}: found no labels, so it is read as raw text.")
        return None
    if not any(token.ent_iob for doc in corpus.docs for token in doc):
        raise InputError(f"{data} has no entity annotation to score against.")
    return corpus


def _summarise(figures: dict[str, Any]) -> Iterator[str]:
    """The main figures. The page has the rest."""
    from ..evaluation.summary import format_f1

    against = figures.get("against", {})
    if "disagreements" in against:
        yield f"Texts: {against['size']['texts']:,}. Disagreements: {against['n_disagreements']:,}."
        return
    total = figures["total"]
    f1 = format_f1(total["f1"], figures["interval"])
    yield f"Precision {100 * total['precision']:.1f}, recall {100 * total['recall']:.1f}, F1 {f1}"
    if n_unscored := figures["size"]["unscored_predictions"]:
        yield f"Predictions that are not scored, as their gold tags are unknown: {n_unscored:,}."
    if against:
        change = format_f1(against["f1_change"], against["interval"])
        yield f"Change in F1 from {against['model']}: {change}"
        n_fixed, n_new = len(against["fixed_errors"]), len(against["new_errors"])
        yield f"Errors fixed: {n_fixed:,}. New errors: {n_new:,}."
