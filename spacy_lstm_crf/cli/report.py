"""`spacy lstm-crf report`: what a pipeline gets right and wrong on annotated data."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from spacy.language import Language

from ..corpus import Corpus, ReadOptions
from ..corpus.problems import NoAnnotation
from ..errors import InputError
from ..files import protect_inputs
from ..progress import Console
from ..sources.messages import printable
from ._app import CODE, app, exit_on_bad_input
from ._reading import read_and_tell, with_read_options

if TYPE_CHECKING:
    from ..evaluation.comparison import Comparison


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
    from ..evaluation.figures import gather_figures
    from ..evaluation.page import check_report_folder, write_report
    from ..evaluation.versions import compare_versions, find_disagreements
    from ..loading import import_code, load_pipeline, use_gpu
    from ..sources import read_texts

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
            comparisons = _predict(nlp, corpus, raw)
            figures |= {
                "train": str(train) if train else None,
                "raw": raw,
                "data_problems": len(corpus.problems),
                **gather_figures(comparisons, known.docs if known else None),
            }
            if old:
                changes = compare_versions(comparisons, _predict(old, corpus, raw))
                figures["against"] = {"model": against, **changes}
        elif against:
            texts = read_texts(data, text_field=text_field, encoding=options.encoding)
            progress = Console().counted(texts, "text")
            found = find_disagreements(BatchTagger(nlp), BatchTagger(against), progress)
            figures["against"] = {"model": against, **found}
        with ExitStack() as stack:
            write_report(figures, output, stack)
    if corpus:
        _print_totals(figures)
    if corpus and against:
        _print_changes(figures["against"])
    elif against:
        _print_disagreements(figures["against"])
    print(printable(f"Wrote {output / 'report.html'} and {output / 'report.json'}"))


def _read_gold(data: Path, nlp: Language, options: ReadOptions, may_be_raw: bool) -> Corpus | None:
    """Read the annotated data, or return `None` if it may be raw text and it is."""
    try:
        corpus = read_and_tell(data, nlp, options)
    except NoAnnotation:
        if not may_be_raw:
            raise
        print(printable(f"{data}: found no labels, so it is read as raw text."))
        return None
    if not any(token.ent_iob for doc in corpus.docs for token in doc):
        raise InputError(printable(f"{data} has no entity annotation to score against."))
    return corpus


def _predict(nlp: Language, corpus: Corpus, raw: bool) -> list["Comparison"]:
    from ..evaluation.comparison import predict_and_compare

    predictions = predict_and_compare(nlp, corpus.docs, raw=raw)
    return list(Console().counted(predictions, "doc"))


def _print_changes(against: dict[str, Any]) -> None:
    def change(row: dict[str, Any]) -> str:
        before, after = 100 * row["before"]["f1"], 100 * row["after"]["f1"]
        return f"F1 {before:.2f} to {after:.2f}, a change of {after - before:+.2f}"

    line = f"Against {against['model']}: {change(against['total'])}"
    if interval := against["interval"]:
        low, high = interval["f1"]
        line += f" ({interval['level']:.0%} paired interval {100 * low:+.2f} to {100 * high:+.2f})"
    print(printable(line))
    for label, row in against["labels"].items():
        print(printable(f"  {label}: {change(row)}"))
    print(
        f"Errors fixed: {len(against['fixed_errors']):,}. New errors: "
        f"{len(against['new_errors']):,}. Wrong in both: {against['remaining_errors']:,}."
    )


def _print_disagreements(against: dict[str, Any]) -> None:
    total, size = against["total"], against["size"]
    print(
        f"Texts: {size['texts']:,}. Entities: {total['old']:,} from the old model, "
        f"{total['new']:,} from the new, and {total['both']:,} from both. "
        f"Disagreements: {against['n_disagreements']:,}."
    )
    if size["skipped"]:
        print(f"Texts left out because a model cannot tag them: {size['skipped']:,}.")


def _print_totals(figures: dict[str, Any]) -> None:
    total, interval, size = figures["total"], figures["interval"], figures["size"]
    precision, recall, f1 = (100 * total[name] for name in ("precision", "recall", "f1"))
    line = f"Precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}"
    if interval:
        low, high = interval["f1"]
        line += f" ({interval['level']:.0%} interval {100 * low:.2f} to {100 * high:.2f})"
    print(line)
    print(f"Gold entities with every character covered: {100 * total['coverage']:.2f}%")
    if size["unknown_tokens"]:
        print(
            f"Tokens with an unknown gold tag: {size['unknown_tokens']:,}. "
            f"Predictions on them, which are not scored: {size['unscored_predictions']:,}."
        )
