"""What `train` keeps in its output folder."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import srsly
from spacy.language import Language

from ..errors import InputError
from ..evaluation.figures import Json
from ..evaluation.output import write_report
from ..files import check_outputs, find_input, remove_if_ours, replacing, replacing_folder
from ..pipeline import RuleMatcher, save_pipeline
from ..training.recipe import set_terms

MODEL, CONFIG, REPORT, VECTORS = "model-best", "config.cfg", "report", "vectors"
STORE, SHARDS, DISAGREEMENTS, TERMS = (
    "answers.sqlite",
    "taught",
    "sources.jsonl",
    "terms-used.jsonl",
)


class Distilled(NamedTuple):
    """What distillation leaves to save: the teacher-labelled text, and the disputed passages."""

    shards: Path | None
    disagreements: list[Json]


def teacher_folder(place: int) -> str:
    """The name of the folder for the teacher at `place`, counting from 0."""
    return f"teacher-{place + 1}" if place else "teacher"


def check_output(folder: Path, others: Sequence[str], *, force: bool) -> None:
    """Raise `InputError` unless this run may write its pipeline, its report and `others`."""
    check_outputs(folder, MODEL, CONFIG, f"{REPORT}/report.html", f"{REPORT}/report.json", *others)
    for name in (MODEL, CONFIG):
        if (folder / name).exists() and not force:
            raise InputError(f"{folder / name} exists. Pass --force to replace it.")


def save(
    nlp: Language,
    figures: Json | None,
    folder: Path,
    *,
    terms: Path | None = None,
    shards: Path | None = None,
    disagreements: Sequence[Json] = (),
) -> None:
    """Write the results of a run. If any part fails, an earlier run's files stay as they were.

    nlp, figures: The pipeline, and its report if it was scored.
    terms: The JSONL file of the term lists that it uses.
    shards: The folder of teacher-labelled text to keep.
    disagreements: The rows for `suggest`.
    """
    with ExitStack() as stack:
        save_pipeline(nlp, stack.enter_context(replacing_folder(folder / MODEL)))
        # `spacy train` starts afresh from the config, so it must be told where the lists are.
        config = nlp.config.copy()
        if terms:
            set_terms(config, folder / TERMS)
        for name, pipe in nlp.pipeline:
            if isinstance(pipe, RuleMatcher):
                path = str(folder / MODEL / name / "rules.jsonl")
                rules = {"@readers": "srsly.read_jsonl.v1", "path": path}
                config["initialize"]["components"][name] = {"rules": rules}
        config.to_disk(stack.enter_context(replacing(folder / CONFIG)), interpolate=False)
        if terms and not find_input(folder / TERMS):
            shutil.copyfile(terms, stack.enter_context(replacing(folder / TERMS)))
        if shards:
            partial = stack.enter_context(replacing_folder(folder / SHARDS))
            shutil.copytree(shards, partial, dirs_exist_ok=True)
        if disagreements:
            srsly.write_jsonl(stack.enter_context(replacing(folder / DISAGREEMENTS)), disagreements)
        if figures:
            write_report(figures, folder / REPORT)
        stale: dict[str, object] = {TERMS: terms, DISAGREEMENTS: disagreements}
        stale |= {f"{REPORT}/report.{kind}": figures for kind in ("html", "json")}
        for name in (name for name, is_written in stale.items() if not is_written):
            remove_if_ours(folder / name)
