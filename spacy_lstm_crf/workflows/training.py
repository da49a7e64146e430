"""`train`: from whatever the user has to a calibrated pipeline and its report, in five stages.

    read -> build teachers -> annotate into a store -> fit the student -> evaluate and save

`inputs` has the first stage, `distillation` the next three, and `comparing` and `outputs` the last.
With gold data alone, `evaluation.validation` takes the place of the middle three.
"""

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
from ..evaluation.held_out import read_recall_targets, record_mean_probs, set_recall_targets
from ..evaluation.outcome import Outcome, calibrate_on, compare_on
from ..evaluation.output import check_folder
from ..evaluation.summary import closing_lines, record_score, spacy_scores
from ..evaluation.validation import ON_TEST_DATA, share_repeated, train_supervised
from ..files import find_input, protect_inputs
from ..loading import use_gpu
from ..nn import require_torch
from ..pipeline import CRFPipe, add_rules
from ..pipeline.by_label import ByLabel
from ..progress import Console
from ..teaching.labels import LabelChoice, parse_choice
from ..teaching.passages import Texts
from ..terms.gathering import Terms
from ..training.base_labels import load_base
from ..training.gold import Data, is_path
from ..training.recipe import Recipe
from ..training.trainer import Trainer
from ..training.warm_start import check_start
from ..vectors.loading import as_pipeline, load_vectors
from . import outputs
from .distillation import distil
from .inputs import (
    MAX_WORDS,
    Inputs,
    PathOrName,
    TeacherOptions,
    as_datasets,
    as_names,
    read_inputs,
    split_labels_option,
    teacher_specs,
    term_files,
)
from .label_file import read_label_file

# A few sentences recur in any corpus. Past this share, the score is no held-out score.
_MOST_REPEATED_SHARE = 0.1


@dataclass(frozen=True)
class Result:
    """What `train` gives: the pipeline, its held-out scores, and all that `report.json` holds.

    `scores` has spaCy's keys `ents_p`, `ents_r`, `ents_f` and `ents_per_type`, and F1's
    `interval`. With no labelled data it has `agreement` and `interval` only. A pipeline of
    rules alone has neither scores nor a report, unless there is data to score it on.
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
    teacher: PathOrName | Sequence[PathOrName] | None = None,
    teacher_labels: LabelChoice | None = None,
    taught: Data | Sequence[PathOrName] | None = None,
    terms: Terms | None = None,
    max_words: int = MAX_WORDS,
    curve: bool = True,
    cores: int | None = None,
    gpu_id: int = -1,
    force: bool = False,
    quiet: bool = False,
    overrides: Mapping[str, Any] | None = None,
    labels: PathOrName | Sequence[str] | None = None,
    init: PathOrName | None = None,
    llm_url: str | None = None,
    llm_texts: int | None = None,
    term_columns: str | None = None,
    recall: ByLabel | Sequence[str] | None = None,
    **reading: Any,
) -> Result:
    """Train, calibrate and score a pipeline, as `spacy lstm-crf train` does.

    data, dev, test: Gold data, as a path, `Doc`s, or `(text, [(start, end, label)])` pairs.
    output: The folder for `model-best`, `report` and `config.cfg`. With None, nothing is kept.
    labels: The path of a `labels.yml`. A list gives the names of integer tags in the gold files.
    lang, preset, base, seed, vary_case, nested: The model, as for `init-config`.
    init: A trained pipeline whose encoder to start from, whatever its labels.
    vectors: A spaCy pipeline or a text file of word vectors, or a list of those to join.
    text, text_field: Raw text to distil from, as a path, strings or `Doc`s, and a file's field.
    teacher: "self", a spaCy pipeline, a Hugging Face encoder or tagger, "llm:MODEL" or
        "gliner:MODEL", or a list of those.
    teacher_labels: The teachers' labels to keep, with their new names: `{"PER": "PERSON"}`.
    llm_url, llm_texts: The LLM's server, and the most texts to send to it.
    taught: Text that a teacher has labelled elsewhere, in any form of `data`, or a list of paths.
    terms: Term lists, as `"[LABEL=]FILE"`, a list of such, or `{label: file or strings}`.
    term_columns: The columns of a term list to take, as in `"Name,Synonyms,label=Type"`.
    recall: The recall to reach for each label, such as `{"PERSON": 0.98}`.
    max_words: How many words of the text to use.
    curve: Whether to train on smaller parts of the data too, for a learning curve.
    cores, gpu_id: How many cores to use, all by default, or which GPU.
    force: Whether to replace a pipeline that is in `output`.
    quiet: Whether to print nothing.
    overrides: Settings of the config, such as `{"training.max_steps": 500}`.
    reading: The fields of `ReadOptions`, such as `encoding`, for the labelled files.

    Returns a `Result`. Raises `InputError`, and leaves an earlier pipeline whole, on bad input.
    """
    console = Console(quiet)
    label_file, tag_names = split_labels_option(labels)
    read_options = ReadOptions(labels=tag_names, **reading)
    label_specs = read_label_file(label_file) if label_file else {}
    options = TeacherOptions(
        text,
        text_field,
        teacher_specs(teacher, text),
        as_datasets(taught),
        None if teacher_labels is None else parse_choice(teacher_labels),
        max_words,
        llm_url,
        llm_texts,
    )
    options.check()
    recall_targets = read_recall_targets(recall)
    has_terms = bool(terms) or any(spec.terms for spec in label_specs.values())
    is_rules_only = bool(label_specs) and all(spec.rules for spec in label_specs.values())
    is_rules_only &= data is None and not (teacher or options.taught or has_terms or base)
    if data is None and not options.has_text and not is_rules_only:
        raise InputError(
            "There is nothing to learn from. Give DATA, or --text with a --teacher or --terms."
        )
    if has_terms and base:
        raise InputError("--base keeps its model as it is built: drop --terms, or see `add_terms`.")
    if recall_targets and (is_rules_only or data is None and dev is None):
        raise InputError("--recall is chosen for a model on gold data. Give DATA or --dev.")
    if cores is not None and cores < 1:
        raise InputError(f"--cores must be at least 1, not {cores}.")
    if not is_rules_only:
        require_torch()
    use_gpu(gpu_id)

    vector_sets = as_names(vectors)
    given: list[object] = [
        data,
        dev,
        test,
        text,
        base,
        init,
        label_file,
        *vector_sets,
        *options.taught,
    ]
    given += [*options.teachers, *term_files(terms, label_specs)]
    with TemporaryDirectory() as scratch, protect_inputs(*given):
        folder = Path(scratch, "output") if output is None else Path(output).expanduser()
        read_whole = (data, dev, test, text, *options.taught)
        check_folder(folder, [Path(path).expanduser() for path in read_whole if is_path(path)])
        outputs.check_output(folder, _other_outputs(options, has_terms, folder), force=force)

        # Stage 1: read.
        converted = (
            as_pipeline(vector_sets, lang or "en", folder / outputs.VECTORS)
            if vector_sets
            else None
        )
        base, init = (next(iter(as_names(name)), None) for name in (base, init))
        recipe = Recipe(
            lang, preset, converted, base, vary_case, nested, seed, overrides or {}, init=init
        )
        recipe.check()
        nlp = _blank_student(recipe)
        parts = {"train": data, "dev": dev, "test": test}
        inputs = read_inputs(
            parts,
            label_specs,
            terms,
            nlp,
            read_options,
            console,
            nested=nested,
            term_columns=term_columns,
        )
        if not base:  # A misspelt label should stop the run before any training.
            renamed = (options.labels or {}).values()
            read_recall_targets(recall_targets, {*inputs.gold.all_labels, *label_specs, *renamed})
        has_vectors = bool(recipe.base or recipe.vectors_source) or not recipe.is_cheap
        if not has_vectors and not is_rules_only:
            console.say("Note: there are no word vectors. --vectors is worth several points of F1.")
        if inputs.patterns:
            recipe = replace(recipe, terms=Path(scratch, outputs.TERMS))
            srsly.write_jsonl(Path(scratch, outputs.TERMS), inputs.patterns)

        # Stages 2 to 4: build teachers, annotate, and fit.
        cores = cores or joblib.cpu_count(only_physical_cores=True)
        trainer = Trainer(recipe, nlp.vocab, Path(scratch), cores, gpu_id, console)
        distilled = outputs.Distilled(None, [])
        if is_rules_only:
            outcome = _rules_alone(inputs)
        elif options.has_text:
            outcome, distilled = distil(inputs, options, trainer, folder)
        else:
            outcome = train_supervised(inputs.gold, trainer, curve=curve)
            outcome.notices += _unlearned_label_notices(inputs)

        # Stage 5: evaluate and save.
        figures: Json = {}
        for pipeline in {outcome.nlp, *(each for each, _ in [*outcome.held_out, *outcome.scored])}:
            add_rules(pipeline, inputs.rules)
        if outcome.scored:
            scored = next(part for part in (test, data, dev, text, taught) if part is not None)
            figures = {
                "model": str(folder / outputs.MODEL) if output else "the trained pipeline",
                "lang": nlp.lang,
                "data": str(scored) if is_path(scored) else "the given data",
                "train": str(data) if is_path(data) else "the training data",
                "raw": False,
                "data_problems": inputs.gold.n_problems,
                **_evaluate(outcome, inputs, recipe, recall_targets, console),
            }
            figures["training"]["teacher"] = ", ".join(options.teachers) or None
            record_score(outcome.nlp.meta, figures)
        if output is not None:
            outputs.save(
                outcome.nlp,
                figures,
                folder,
                terms=recipe.terms,
                shards=None if text is None else distilled.shards,
                disagreements=distilled.disagreements,
            )
    console.say()
    for line in closing_lines(
        figures, folder if output else None, has_vectors=has_vectors, nested=nested
    ):
        console.say(line)
    return Result(outcome.nlp, _scores(figures), figures)


def _other_outputs(options: TeacherOptions, has_terms: bool, folder: Path) -> list[str]:
    """What this run will write in `folder` besides the pipeline and its report."""
    pairs = zip(options.folders, options.kinds, strict=True)
    names = [name for name, kind in pairs if kind == "huggingface"]
    names += [outputs.STORE, outputs.DISAGREEMENTS] * options.has_text
    names += [outputs.SHARDS] * (options.text is not None)
    return names + [outputs.TERMS] * (has_terms and not find_input(folder / outputs.TERMS))


def _blank_student(recipe: Recipe) -> Language:
    """A pipeline with the tokenizer and the word vectors that the student will have."""
    if recipe.base:
        return load_base(recipe.base)[0]
    nlp = blank_pipeline(recipe.language)
    if recipe.vectors_source:
        load_vectors(nlp, recipe.vectors_source)
    if recipe.init:
        check_start(recipe.init, nlp)
    return nlp


def _rules_alone(inputs: Inputs) -> Outcome:
    nlp, gold = blank_pipeline(str(inputs.nlp.lang)), inputs.gold
    scored = [(nlp, docs)] if (docs := gold.test or gold.dev) else []
    return Outcome(nlp, [], scored, ON_TEST_DATA if gold.test else "on your dev data")


def _unlearned_label_notices(inputs: Inputs) -> list[str]:
    """Without raw text, a label is learned only from gold data. Say which others were named."""
    named = {*inputs.label_specs, *(pattern["label"] for pattern in inputs.patterns)}
    lacking = sorted(named - set(inputs.gold.labels) - {rule.label for rule in inputs.rules})
    return [
        f"The gold data has no {', '.join(lacking)}, so the pipeline will not find any. To learn a "
        "label from a term list or a teacher, name it in --labels and give --text."
    ][: len(lacking)]


def _evaluate(
    outcome: Outcome, inputs: Inputs, recipe: Recipe, recall: dict[str, float], console: Console
) -> Json:
    """Calibrate the pipeline, set its recall targets, and return the report's figures."""
    nlp, gold, notices = outcome.nlp, inputs.gold, list(outcome.notices)
    extra: Json = {}
    if any(docs for _, docs in outcome.held_out):
        calibrate_on(nlp, outcome.held_out, recipe)
    if recall:
        labels = {
            name for _, pipe in nlp.pipeline if isinstance(pipe, CRFPipe) for name in pipe.labels
        }
        targets = set_recall_targets(nlp, outcome.held_out, read_recall_targets(recall, labels))
        extra["recall"] = targets.figures
        notices += [*targets.lines, *targets.notices]
    comparisons = compare_on(outcome.scored, gold.labels)
    figures = gather_figures(comparisons, outcome.trained_on, n_folds=len(outcome.scored)) | extra
    method, is_held_out = outcome.method, True
    if outcome.is_agreement:
        figures["probabilities"] = None
        notices.append(
            "With no labelled data, the accuracy is unknown and the probabilities are not "
            "calibrated. The student repeats the teacher's mistakes."
        )
    else:
        record_mean_probs(nlp, comparisons)
        if figures["interval"] is None or figures["interval"]["is_wide"]:
            notices.append("There is too little held-out data for this score to mean much.")
    if (docs := outcome.scored[0][1]) is gold.test or docs is gold.dev:
        share = share_repeated(docs, [*gold.train, *(gold.dev if docs is gold.test else ())])
        if share > _MOST_REPEATED_SHARE:
            method = f"on data of which {share:.0%} was also used in training, so it is too high"
            is_held_out = False
    return figures | {
        "training": {
            "method": method,
            "is_held_out": is_held_out,
            "is_agreement": outcome.is_agreement,
            "models": outcome.models,
            "sources": outcome.sources,
            "curve": outcome.curve,
            "notices": notices,
        }
    }


def _scores(figures: Json) -> dict[str, Any]:
    if not figures:
        return {}
    is_agreement = figures["training"]["is_agreement"]
    scores = {"agreement": figures["total"]["f1"]} if is_agreement else spacy_scores(figures)
    return scores | {"interval": figures["interval"] and tuple(figures["interval"]["f1"])}
