"""`spacy lstm-crf report`: what a pipeline gets right and wrong on annotated data."""

from pathlib import Path
from typing import Any

import spacy
import typer
from tqdm import tqdm

from ..corpus import ReadOptions
from ..corpus.problems import printable
from ..errors import InputError
from ._app import app, exit_on_bad_input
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
    gpu_id: int = typer.Option(-1, "--gpu-id", "-g", help="A GPU to use, or -1 for the CPU."),
    *,
    options: ReadOptions,
) -> None:
    """Score a pipeline's entities, and write a page that shows its errors."""
    from ..evaluation.comparison import predict_and_compare
    from ..evaluation.figures import gather_figures
    from ..evaluation.output import check_folder, write_report
    from ..workflows.loading import use_gpu

    with exit_on_bad_input():
        check_folder(output, [data, train] if train else [data])
        use_gpu(gpu_id)
        try:
            nlp = spacy.load(model)
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"MODEL {model!r} is not a pipeline that loads. {error}") from error
        corpus = read_and_tell(data, nlp, options)
        if not any(token.ent_iob for doc in corpus.docs for token in doc):
            raise InputError(printable(f"{data} has no entity annotation to score against."))
        known = read_and_tell(train, nlp, options) if train else None
        predictions = predict_and_compare(nlp, corpus.docs, raw=raw)
        progress = tqdm(predictions, total=len(corpus.docs), unit="doc", leave=False, disable=None)
        figures = {
            "model": model,
            "lang": nlp.lang,
            "data": str(data),
            "train": str(train) if train else None,
            "raw": raw,
            "data_problems": len(corpus.problems),
            **gather_figures(list(progress), known.docs if known else None),
        }
        write_report(figures, output, inputs=corpus.files + (known.files if known else []))
    _print_totals(figures)
    print(printable(f"Wrote {output / 'report.html'} and {output / 'report.json'}"))


def _print_totals(figures: dict[str, Any]) -> None:
    total, interval, size = figures["total"], figures["interval"], figures["size"]
    precision, recall, f1 = (100 * total[name] for name in ("precision", "recall", "f1"))
    line = f"Precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}"
    if interval:
        low, high = interval["f1"]
        line += f" ({interval['level']:.0%} interval {100 * low:.2f} to {100 * high:.2f})"
    print(line)
    if size["unknown_tokens"]:
        print(
            f"Tokens with an unknown gold tag: {size['unknown_tokens']:,}. "
            f"Predictions on them, which are not scored: {size['unscored_predictions']:,}."
        )
