"""`spacy lstm-crf train`."""

from dataclasses import asdict
from pathlib import Path

import typer

import spacy_lstm_crf

from ..corpus import ReadOptions
from ._app import CODE, app, exit_on_bad_input
from ._overrides import TakesOverrides, overrides_of
from ._reading import TERM_COLUMNS, with_read_options


@app.command("train", cls=TakesOverrides)
@with_read_options
def train(
    context: typer.Context,
    data: Path | None = typer.Argument(
        None, metavar="[DATA]", help="Labelled data in any format: a file or a folder."
    ),
    output: Path = typer.Option(
        ..., "--output", "-o", metavar="DIR", help="For model-best, report and config.cfg."
    ),
    dev: Path | None = typer.Option(None, metavar="PATH", help="Data to choose and calibrate on."),
    test: Path | None = typer.Option(None, metavar="PATH", help="Data to score on."),
    lang: str | None = typer.Option(
        None, "--lang", "-l", metavar="CODE", help="The language, as spaCy's code.  [default: en]"
    ),
    preset: str | None = typer.Option(
        None,
        "--preset",
        "-p",
        metavar="NAME",
        help="default, fast, accurate, paper or transformer.",
    ),
    vectors: list[str] | None = typer.Option(
        None,
        metavar="NAME_OR_PATH",
        help="Word vectors: a spaCy pipeline, or a GloVe, word2vec or fastText text file. "
        "Repeat it to join several.",
    ),
    base: str | None = typer.Option(None, metavar="PIPELINE", help="A pipeline to fine-tune."),
    init: str | None = typer.Option(
        None, metavar="PIPELINE", help="A pipeline whose encoder to start from, or none."
    ),
    config: Path | None = typer.Option(
        None, metavar="FILE", help="A training config of your own, in the place of a preset."
    ),
    code: Path | None = CODE,
    seed: int | None = typer.Option(
        None, metavar="N", help="The seed for training. It does not affect the folds.  [default: 0]"
    ),
    vary_case: bool | None = typer.Option(
        None,
        help="Also train for lower case and capitals.  [default: as suits the data]",
        show_default=False,
    ),
    nested: bool = typer.Option(False, "--nested", help="Learn spans that overlap."),
    text: Path | None = typer.Option(
        None, metavar="PATH", help="Raw text for a teacher to label, in any form that `tag` reads."
    ),
    text_field: str | None = typer.Option(None, metavar="NAME", help="The text's field or column."),
    teacher: list[str] | None = typer.Option(
        None,
        metavar="NAME_OR_PATH",
        help="What labels the text: self, a spaCy pipeline, a Hugging Face encoder or tagger, "
        "llm:MODEL or gliner:MODEL. It can be repeated.  [default: self]",
    ),
    llm_url: str | None = typer.Option(
        None,
        metavar="URL",
        help="The LLM's OpenAI-compatible server. Without it, OPENAI_BASE_URL must be set.",
    ),
    llm_texts: int | None = typer.Option(
        None, metavar="N", help="The most texts to send to the LLM.  [default: 300]"
    ),
    teacher_labels: str | None = typer.Option(
        None, metavar="LIST", help="The teacher's labels to keep or rename: PER=PERSON,ORG."
    ),
    taught: list[Path] | None = typer.Option(
        None,
        metavar="PATH",
        help="Text that a teacher has labelled elsewhere, such as the output of `tag`. It can be "
        "repeated. Include the gold texts, unless that teacher was trained on them.",
    ),
    terms: list[str] | None = typer.Option(
        None,
        metavar="[LABEL=]FILE",
        help="A list of terms, as evidence or, with no DATA, as labels. It can be repeated.",
    ),
    term_columns: str | None = TERM_COLUMNS,
    recall: list[str] | None = typer.Option(
        None,
        metavar="LABEL=SHARE",
        help="A recall to reach, such as PERSON=0.98, at a cost in precision. It can be repeated.",
    ),
    max_words: int | None = typer.Option(
        None, metavar="N", help="How many words of the text to use.  [default: 300000]"
    ),
    curve: bool = typer.Option(True, help="Also train on parts of the data, for a learning curve."),
    cores: int | None = typer.Option(None, metavar="N", help="The cores to use.  [default: all]"),
    gpu_id: int = typer.Option(-1, "--gpu-id", "-g", help="A GPU to use, or -1 for the CPU."),
    force: bool = typer.Option(False, "--force", "-F", help="Replace a pipeline that is in DIR."),
    *,
    options: ReadOptions,
) -> None:
    """Train, calibrate and score a pipeline, from gold data, teachers, term lists and rules.

    Any setting of the config can be given too, as in --training.max_steps 500.
    """
    # Each flag is the keyword of the same name, and one that was not given keeps its default.
    flags = context.params | asdict(options)
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    with exit_on_bad_input():
        spacy_lstm_crf.train(**given, overrides=overrides_of(context))
