"""What `train` keeps in its output folder."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import srsly
from spacy.language import Language
from thinc.api import Config

from ...errors import InputError
from ...evaluation.figures import Json
from ...evaluation.page import REPORT_FILES, check_report_folder, write_report
from ...files import (
    check_outputs,
    find_input,
    is_ours,
    remove_if_ours,
    replacing,
    replacing_folder,
)
from ...pipeline import RuleMatcher, save_pipeline
from ...training.gold import is_path
from ...training.recipe import Recipe, set_terms
from .options import TrainOptions
from .splits import Trained

MODEL, CONFIG, REPORT, VECTORS = "model-best", "config.cfg", "report", "vectors"
STORE, SHARDS = "answers.sqlite", "taught"
DISAGREEMENTS, TERMS = "sources.jsonl", "terms-used.jsonl"
_KIND = "train"


def teacher_folders(options: TrainOptions) -> list[str]:
    """The name of each teacher's folder. Hugging Face teachers, which use one, come first."""
    kinds = options.teacher_kinds
    order = sorted(range(len(kinds)), key=lambda place: kinds[place] != "huggingface")
    numbers = (order.index(place) + 1 for place in range(len(kinds)))
    return ["teacher" if number == 1 else f"teacher-{number}" for number in numbers]


def check_output(options: TrainOptions, folder: Path) -> None:
    """Raise `InputError`, before any work is done, unless the run may write all its results."""
    names = [MODEL, CONFIG, DISAGREEMENTS]
    # An earlier run's term lists may be given again, and then stay as they are.
    if not (find_input(folder / TERMS) and is_ours(folder / TERMS, _KIND)):
        names.append(TERMS)
    if options.text is not None:
        names.append(SHARDS)
    for name, kind in zip(teacher_folders(options), options.teacher_kinds, strict=True):
        if kind == "huggingface":
            names.append(name)
    check_outputs(folder, *names, kind=_KIND)
    data = [Path(path).expanduser() for path in options.data_sets if is_path(path)]
    check_report_folder(folder / REPORT, data)
    for name in (MODEL, CONFIG):
        if (folder / name).exists() and not options.force:
            raise InputError(f"{folder / name} exists. Pass --force to replace it.")


def save(trained: Trained, figures: Json, recipe: Recipe, folder: Path) -> None:
    """Write the results of a run. If any part cannot be written, an earlier run's files stay.

    figures: The report, which is empty if the pipeline was not scored.
    """
    # Nothing takes its place until all is written, and then the last does so first. That is the
    # pipeline, so no other file ever describes one that could not be saved.
    with ExitStack() as stack:

        def file(name: str) -> Path:
            return stack.enter_context(replacing(folder / name, kind=_KIND))

        if trained.shards:
            shards = replacing_folder(folder / SHARDS, stale=["[0-9]" * 5 + ".spacy"])
            shutil.copytree(trained.shards, stack.enter_context(shards), dirs_exist_ok=True)
        if trained.disagreements:
            srsly.write_jsonl(file(DISAGREEMENTS), trained.disagreements)
        if recipe.terms and not find_input(folder / TERMS):
            shutil.copyfile(recipe.terms, file(TERMS))
        if figures:
            write_report(figures, folder / REPORT, stack)
        _config_to_retrain(trained.nlp, recipe, folder).to_disk(file(CONFIG), interpolate=False)
        nlp = recipe.before_saving(trained.nlp)
        save_pipeline(nlp, stack.enter_context(replacing_folder(folder / MODEL)))
    if not recipe.terms:
        remove_if_ours(folder / TERMS, _KIND)
    if not trained.disagreements:
        remove_if_ours(folder / DISAGREEMENTS, _KIND)
    if not figures:
        for name in REPORT_FILES:
            remove_if_ours(folder / REPORT / name, REPORT)


def _config_to_retrain(nlp: Language, recipe: Recipe, folder: Path) -> Config:
    """`spacy train` starts afresh from a config, so it is told where the terms and rules are."""
    config = nlp.config.copy()
    if recipe.terms:
        set_terms(config, folder / TERMS)
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, RuleMatcher):
            path = str(folder / MODEL / name / "rules.jsonl")
            rules = {"@readers": "srsly.read_jsonl.v1", "path": path}
            config["initialize"]["components"][name] = {"rules": rules}
    return config
