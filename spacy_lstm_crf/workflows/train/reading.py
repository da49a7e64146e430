"""Reading all that `train` was given, but for the raw text, which is streamed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import srsly
from spacy.language import Language

from ...corpus.repeats import WORD
from ...errors import InputError
from ...evaluation.recall import read_recall_targets
from ...loading import locate_pipeline
from ...models.term_list import Pattern, TermList
from ...pipeline import save_pipeline
from ...progress import Console
from ...terms.gathering import gather_terms, show_matches
from ...training.gold import Gold, read_gold
from ...training.recipe import Recipe
from ...training.warm_start import NO_INIT
from ...vectors.loading import as_pipeline
from ...writing_systems import UNSPACED
from .options import TrainOptions, as_list
from .outputs import TERMS, VECTORS


@dataclass(frozen=True)
class Inputs:
    """What has been read.

    recipe: How to build and train the student.
    nlp: A pipeline with the student's tokenizer and word vectors.
    patterns, terms: All the term lists, as they were read and ready for matching.
    """

    recipe: Recipe
    nlp: Language
    gold: Gold
    patterns: list[Pattern]
    terms: TermList | None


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
    gold = read_gold(
        parts,
        nlp,
        options.reading,
        console,
        nested=recipe.is_nested,
        check=lambda docs: check_language(options, recipe, (doc.text for doc in docs)),
    )
    labels = {*gold.all_labels, *options.label_specs}
    patterns = _read_terms(options, labels, console)
    terms = None
    if patterns:
        terms = TermList().extended(patterns, nlp.vocab)
        if gold.train:
            show_matches(terms, gold.train, console)
        srsly.write_jsonl(scratch / TERMS, patterns)
        recipe = replace(recipe, terms=scratch / TERMS)

    # A pattern that backtracks, or a misspelt label, should stop the run before any training.
    for rule in options.rules:
        for doc in [*gold.train, *gold.dev, *gold.test]:
            rule.find(doc.text, lang=nlp.lang)
    if not recipe.is_fine_tuning:
        renamed = (options.label_choice or {}).values()
        read_recall_targets(options.recall_targets, {*labels, *renamed})
    if not recipe.has_vectors and not options.is_rules_only:
        console.say("Note: there are no word vectors. --vectors is worth several points of F1.")
    return Inputs(recipe, nlp, gold, patterns, terms)


def check_language(options: TrainOptions, recipe: Recipe, texts: Iterable[str]) -> None:
    """Raise `InputError` if English was only assumed, and its tokenizer cannot split the texts."""
    if options.lang is not None or recipe.language != "en":
        return
    text = " ".join(texts)
    if 2 * len(re.findall(f"[{UNSPACED}]", text)) > len(WORD.findall(text)):
        raise InputError(
            "Most of the text is in a script with no spaces between words, but the language is "
            "taken to be English. Give --lang, such as --lang ja, --lang zh or --lang th."
        )


def _make_recipe(options: TrainOptions, folder: Path, scratch: Path) -> Recipe:
    def on_disk(flag: str, given: object) -> list[str]:
        """A config names pipelines by their folders, so one in memory is saved first."""
        names = []
        for number, pipeline in enumerate(as_list(given), start=1):  # type: ignore[arg-type]
            if isinstance(pipeline, Language):
                save_pipeline(pipeline, scratch / f"{flag}-{number}")
                names.append(str(scratch / f"{flag}-{number}"))
            else:
                names.append(pipeline if pipeline == NO_INIT else locate_pipeline(pipeline))
        return names

    recipe = Recipe(
        lang=options.lang,
        preset=options.preset,
        base=on_disk("base", options.base)[0] if options.base else None,
        init=on_disk("init", options.init)[0] if options.init else None,
        config_file=Path(options.config).expanduser() if options.config else None,
        vary_case=options.vary_case,
        nested=options.nested,
        seed=options.seed,
        overrides=options.overrides or {},
    )
    if vectors := on_disk("vectors", options.vectors):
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
        for pattern in gather_terms(each, labels, console, columns=options.term_columns)
    ]
