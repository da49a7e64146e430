"""`train`: from whatever the user has to a calibrated pipeline and its report."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import srsly
from spacy.language import Language

from ..corpus import ReadOptions, blank_pipeline
from ..errors import InputError
from ..evaluation.figures import Json, gather_figures
from ..evaluation.output import check_folder, write_report
from ..files import replacing, replacing_folder
from ..models.term_list import TermList
from ..nn import require_torch
from ..progress import Console
from ..teaching.labels import LabelChoice, parse_choice
from ..training.base_labels import load_base
from ..vectors.loading import as_pipeline, load_vectors
from .alone import train_alone
from .data import Data, is_path, read_labelled
from .lesson import MAX_WORDS, Lesson, Texts
from .loading import use_gpu
from .recipe import Recipe, set_terms
from .scoring import Outcome
from .summary import closing_lines, record_score, spacy_scores, vectors_advice
from .taught import train_taught
from .terms import Terms, gather_terms, show_matches
from .trainer import Trainer

PathOrName = str | os.PathLike
_TERMS_FILE = "terms-used.jsonl"


@dataclass(frozen=True)
class Result:
    """What `train` gives: the pipeline, its held-out scores, and all that `report.json` holds.

    `scores` has spaCy's keys `ents_p`, `ents_r`, `ents_f` and `ents_per_type`, and F1's
    `interval`. With no labelled data it has `agreement` and `interval` only.
    """

    nlp: Language
    scores: dict[str, Any]
    report: dict[str, Any]


def train(
    data: Data | None = None,
    output: PathOrName | None = None,
    *,
    dev: Data | None = None,
    test: Data | None = None,
    lang: str | None = None,
    preset: str | None = None,
    vectors: PathOrName | Sequence[PathOrName] | None = None,
    base: PathOrName | None = None,
    seed: int = 0,
    vary_case: bool | None = None,
    nested: bool = False,
    text: Texts | None = None,
    text_field: str | None = None,
    teacher: PathOrName | None = None,
    teacher_labels: LabelChoice | None = None,
    taught: Data | None = None,
    terms: Terms | None = None,
    max_words: int = MAX_WORDS,
    curve: bool = True,
    cores: int | None = None,
    gpu_id: int = -1,
    force: bool = False,
    quiet: bool = False,
    overrides: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Result:
    """Train, calibrate and score a pipeline, as `spacy lstm-crf train` does.

    data, dev, test: Labelled data, as a path, `Doc`s, or `(text, [(start, end, label)])` pairs.
    output: The folder for `model-best`, `report` and `config.cfg`. With None, nothing is kept.
    lang, preset, base, seed, vary_case, nested: The model, as for `init-config`.
    vectors: A spaCy pipeline or a text file of word vectors, or a list of those to join.
    text, text_field: Raw text to teach with, as a path, strings or `Doc`s, and a file's field.
    teacher: "self", a spaCy pipeline, or a Hugging Face encoder or tagger, by name or folder.
    teacher_labels: The teacher's labels to keep, with their new names: `{"PER": "PERSON"}`.
    taught: Text that a teacher has labelled elsewhere, in place of `text` and `teacher`.
    terms: Term lists, as `"[LABEL=]FILE"`, a list of such, or `{label: file or strings}`.
    max_words: How many words of the text to use.
    curve: Whether to train on smaller parts of the data too, for a learning curve.
    cores, gpu_id: How many cores to use, all by default, or which GPU.
    force: Whether to replace a pipeline that is in `output`.
    quiet: Whether to print nothing.
    overrides: Settings of the config, such as `{"training.max_steps": 500}`.
    reading: The fields of `ReadOptions`, such as `encoding`, for the labelled files.

    Returns a `Result`. Raises `InputError`, and leaves an earlier pipeline whole, on bad input.
    """
    console, options = Console(quiet), ReadOptions(**reading)
    chosen = None if teacher_labels is None else parse_choice(teacher_labels)
    lesson = Lesson(text, _name(teacher), taught, chosen, max_words, text_field)
    if lesson.is_wanted:
        lesson.check(has_labels=data is not None or bool(terms), nested=nested)
    elif data is None:
        raise InputError(
            "There is nothing to learn from. Give DATA, or --text with a --teacher or --terms."
        )
    if terms and base:
        raise InputError("--base keeps its model as it is built: drop --terms, or see `add_terms`.")
    if cores is not None and cores < 1:
        raise InputError(f"--cores must be at least 1, not {cores}.")
    require_torch()
    use_gpu(gpu_id)

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "output") if output is None else Path(output).expanduser()
        _check_output(folder, [data, dev, test, text], force=force)
        sets = [vectors] if isinstance(vectors, PathOrName) else vectors or []
        names = [name for name in map(_name, sets) if name]
        vectors = as_pipeline(names, lang or "en", folder / "vectors") if names else None
        recipe = Recipe(
            lang, preset, vectors, _name(base), vary_case, nested, seed, overrides or {}
        )
        recipe.check()
        nlp = load_base(recipe.base)[0] if recipe.base else blank_pipeline(recipe.language)
        if vectors:
            load_vectors(nlp, vectors)
        has_vectors = bool(recipe.base or vectors) or not recipe.is_cheap
        parts = {"train": data, "dev": dev, "test": test}
        labelled = read_labelled(parts, nlp, options, console, nested=nested)
        if not has_vectors:
            console.say(f"Note: you could {vectors_advice(recipe.language)}")

        patterns = gather_terms(terms, labelled.all_labels, console) if terms else []
        if patterns:
            recipe = replace(recipe, terms=Path(scratch, _TERMS_FILE))
            srsly.write_jsonl(Path(scratch, _TERMS_FILE), patterns)
            if labelled.train:
                show_matches(TermList().extended(patterns, nlp.vocab), labelled.train, console)

        cores = cores or joblib.cpu_count(only_physical_cores=True)
        trainer = Trainer(recipe, nlp.vocab, Path(scratch), cores, gpu_id, console)
        if lesson.is_wanted:
            outcome = train_taught(labelled, lesson, patterns, trainer, nlp, folder)
        else:
            outcome = train_alone(labelled, trainer, curve=curve)

        scored = next(part for part in (test, data, dev, text, taught) if part is not None)
        figures = {
            "model": str(folder / "model-best") if output is not None else "the trained pipeline",
            "lang": nlp.lang,
            "data": str(scored) if is_path(scored) else "the given data",
            "train": str(data) if is_path(data) else "the training data",
            "raw": False,
            "data_problems": labelled.n_problems,
            **_measure(outcome, lesson),
        }
        record_score(outcome.nlp.meta, figures)
        if output is not None:
            _save(outcome.nlp, figures, folder, recipe.terms)
    console.say()
    for line in closing_lines(
        figures, folder if output else None, has_vectors=has_vectors, nested=nested
    ):
        console.say(line)
    scores = (
        {"agreement": figures["total"]["f1"]} if outcome.is_agreement else spacy_scores(figures)
    )
    interval = figures["interval"] and tuple(figures["interval"]["f1"])
    return Result(outcome.nlp, scores | {"interval": interval}, figures)


def _name(value: PathOrName | None) -> str | None:
    return os.path.expanduser(os.fspath(value)) if value else None


def _check_output(folder: Path, inputs: list[Any], *, force: bool) -> None:
    check_folder(folder, [Path(path).expanduser() for path in inputs if is_path(path)])
    for name in ("model-best", "config.cfg"):
        if (folder / name).exists() and not force:
            raise InputError(f"{folder / name} exists. Pass --force to replace it.")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Give --output another folder.")


def _measure(outcome: Outcome, lesson: Lesson) -> Json:
    figures = gather_figures(outcome.comparisons, outcome.trained_on, n_folds=outcome.n_folds)
    notices = list(outcome.notices)
    if outcome.is_agreement:
        figures["probabilities"] = None
        notices.append(
            "With no labelled data, the accuracy is unknown and the probabilities are not "
            "calibrated. The student repeats the teacher's mistakes."
        )
    elif figures["interval"] is None or figures["interval"]["is_wide"]:
        notices.append("There is too little held-out data for this score to mean much.")
    teacher = lesson.teacher_name if lesson.text is not None else None
    return figures | {
        "training": {
            "method": outcome.method,
            "is_agreement": outcome.is_agreement,
            "teacher": teacher,
            "models": outcome.models,
            "curve": outcome.curve,
            "notices": notices,
        }
    }


def _save(nlp: Language, figures: Json, folder: Path, terms: Path | None) -> None:
    with (
        replacing_folder(folder / "model-best") as model,
        replacing(folder / "config.cfg") as config,
    ):
        nlp.to_disk(model)
        if terms:  # so that `spacy train` can start afresh from the config
            with replacing(folder / _TERMS_FILE) as partial:
                shutil.copyfile(terms, partial)
            set_terms(nlp.config, folder / _TERMS_FILE)
        nlp.config.to_disk(config, interpolate=False)
        write_report(figures, folder / "report")
