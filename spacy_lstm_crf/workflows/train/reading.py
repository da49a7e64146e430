"""Reading all that `train` was given, but for the raw text, which is streamed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import mkdtemp

import joblib
import srsly
from spacy.language import Language

from ...corpus.audit import count_labels
from ...corpus.repeats import WORD
from ...errors import InputError
from ...evaluation.recall import read_recall_targets
from ...loading import Pipeline, locate_pipeline
from ...models.term_list import Pattern, TermList
from ...pipeline import save_pipeline
from ...progress import Console
from ...terms.gathering import gather_terms, show_matches
from ...training.gold import Gold, read_gold
from ...training.recipe import Recipe
from ...training.trainer import Trainer
from ...training.warm_start import NO_INIT
from ...vectors.loading import as_pipeline
from ...writing_systems import UNSPACED
from .options import TrainOptions, as_list
from .outputs import TERMS, VECTORS


@dataclass(frozen=True)
class Inputs:
    """What the stages of a run work from.

    folder: The output folder, which is a temporary one if the user wants none.
    nlp: A pipeline with the student's tokenizer and word vectors.
    patterns, terms: All the term lists, as they were read and ready for matching.
    """

    options: TrainOptions
    folder: Path
    nlp: Language
    gold: Gold
    patterns: list[Pattern]
    terms: TermList | None
    trainer: Trainer


def read_inputs(options: TrainOptions, folder: Path, scratch: Path, console: Console) -> Inputs:
    """Read the vectors, the gold data and the term lists, and say what was found.

    folder, scratch: The output folder, where converted vectors are kept, and a temporary one.
    """
    recipe = _make_recipe(options, folder, scratch)
    recipe.check()
    nlp = recipe.untrained()
    for note in recipe.notes:
        console.say(note)
    parts = {"train": options.data, "dev": options.dev, "test": options.test}
    check = partial(check_language, options, nlp)
    gold = read_gold(parts, nlp, options.reading, console, nested=recipe.is_nested, check=check)
    labels = {*gold.labels, *count_labels(gold.docs), *options.label_specs}
    terms = None
    if patterns := _read_terms(options, labels, console):
        terms = TermList().extended(patterns, nlp.vocab)
        if gold.train:
            show_matches(terms, gold.train, console)
        srsly.write_jsonl(scratch / TERMS, patterns)
        recipe = replace(recipe, terms=scratch / TERMS)

    # A pattern that backtracks, or a misspelt label, should stop the run before any training.
    for rule, doc in product(options.rules, gold.docs):
        rule.find(doc.text, lang=nlp.lang)
    if not recipe.is_fine_tuning:
        renamed = (options.label_choice or {}).values()
        read_recall_targets(options.recall_targets, {*labels, *renamed})
    if not recipe.has_vectors and not options.is_rules_only:
        console.say(
            "Note: word vectors are worth several points of F1. Give --vectors, such as "
            "en_core_web_lg for English after `spacy download en_core_web_lg`."
        )
    cores = options.cores or joblib.cpu_count(only_physical_cores=True)
    trainer = Trainer(recipe, nlp.vocab, scratch, cores, options.gpu_id, console, options.code)
    return Inputs(options, folder, nlp, gold, patterns, terms, trainer)


def check_language(options: TrainOptions, nlp: Language, texts: Iterable[str]) -> None:
    """Raise `InputError` if English was only assumed, and its tokenizer cannot split the texts."""
    if options.lang is not None or nlp.lang != "en":
        return
    text = " ".join(texts)
    if 2 * len(re.findall(f"[{UNSPACED}]", text)) > len(WORD.findall(text)):
        raise InputError(
            "Most of the text is in a script with no spaces between words, but the language is "
            "taken to be English. Give --lang, such as --lang ja, --lang zh or --lang th."
        )


def _make_recipe(options: TrainOptions, folder: Path, scratch: Path) -> Recipe:
    def on_disk(pipeline: Pipeline) -> str:
        """A config names pipelines by their folders, so one in memory is saved first."""
        if not isinstance(pipeline, Language):
            return NO_INIT if pipeline == NO_INIT else locate_pipeline(pipeline)
        copy = Path(mkdtemp(dir=scratch), "pipeline")
        save_pipeline(pipeline, copy)
        return str(copy)

    recipe = Recipe(
        lang=options.lang,
        preset=options.preset,
        base=on_disk(options.base) if options.base else None,
        init=on_disk(options.init) if options.init else None,
        config_file=Path(options.config).expanduser() if options.config else None,
        vary_case=options.vary_case,
        nested=options.nested,
        seed=options.seed,
        overrides=options.overrides or {},
    )
    if vectors := list(map(on_disk, as_list(options.vectors))):
        lang = recipe.language if options.config else options.lang or "en"
        recipe = replace(recipe, vectors=as_pipeline(vectors, lang, folder / VECTORS))
    return recipe


def _read_terms(options: TrainOptions, labels: set[str], console: Console) -> list[Pattern]:
    specs = options.label_specs
    lists: list = [{label: path} for label, spec in specs.items() for path in spec.terms]
    if options.terms:
        lists.append(options.terms)
    return [
        pattern
        for each in lists
        for pattern in gather_terms(
            each, labels, console, columns=options.term_columns, encoding=options.reading.encoding
        )
    ]
