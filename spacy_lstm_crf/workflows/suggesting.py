"""`suggest`: the texts most worth labelling, or the annotations most worth checking."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus import ReadOptions, read_corpus
from ..corpus.repeats import NearDuplicates
from ..corpus.split import deal_folds
from ..errors import InputError
from ..evaluation.comparison import predictions_of
from ..evaluation.mistakes import describe, find_suspects, locate_mistakes
from ..files import check_not_input, protect_inputs
from ..nn import require_torch
from ..pipeline import spans_key_of
from ..progress import Console
from ..sources import read_texts
from ..sources.messages import count
from .alone import CROSS_VALIDATE_BELOW, N_FOLDS, fold_tasks
from .annotation_tools import Suggestion, paths_for, write_tasks
from .data import Data, is_path, read_labelled
from .lesson import Texts, each_text
from .loading import load_pipeline
from .recipe import Recipe
from .scoring import calibrate_on, compare_on
from .selection import Doubted, choose, find_doubts, find_pipe
from .trainer import Trainer, count_tokens

# With much data, a model of half of it is good enough, and far sooner trained.
_FOLDS_FOR_MUCH_DATA = 2
_MISTAKES_SHOWN = 10


def suggest(
    model: str | os.PathLike | Language,
    texts: Texts | Data,
    output: str | os.PathLike | None = None,
    *,
    n: int = 100,
    format: str = "prodigy",
    exclude: Sequence[str | os.PathLike] = (),
    text_field: str | None = None,
    mistakes: bool = False,
    cores: int | None = None,
    quiet: bool = False,
    overrides: Mapping[str, Any] | None = None,
    **reading: Any,
) -> list[Suggestion]:
    """Choose what to label or check next, as `spacy lstm-crf suggest` does.

    model: A pipeline that has one of our components, or its name or folder.
    texts: Raw text as a path, strings or `Doc`s. With `mistakes`, labelled data as for `train`.
    output, format: The file to write, if any, for "prodigy", "label-studio" or "doccano".
    n: How many texts to choose or, with `mistakes`, how many annotations.
    exclude: Files, labelled or not, whose texts are not to be chosen.
    text_field: The field or column that has the raw text.
    mistakes: Rank the annotations most likely to be wrong, by cross-validation.
    cores, overrides: For the training that `mistakes` takes, as for `train`.
    quiet: Whether to print nothing.
    reading: The fields of `ReadOptions` but `format`, such as `encoding`.

    Returns the texts with their spans, the most worthwhile first. Raises `InputError` on bad input.
    """
    console, options = Console(quiet), ReadOptions(**reading)
    given: Any = [exclude] if is_path(exclude) else exclude
    excluded = [Path(path).expanduser() for path in given]
    if n < 1 or (cores is not None and cores < 1):
        raise InputError("--n and --cores must be at least 1.")
    if overrides and not mistakes:
        raise InputError(f"--{min(overrides)} is for training, which only --mistakes does.")
    paths = paths_for(format, Path("tasks" if output is None else output).expanduser())
    source: Any = texts
    with protect_inputs(model, texts, *excluded):
        for path in paths if output is not None else ():
            check_not_input(path)
    nlp = model if isinstance(model, Language) else load_pipeline(model)
    labels = set(find_pipe(nlp).labels)
    known = _read_excluded(excluded, nlp, options, text_field)
    if mistakes:
        with TemporaryDirectory() as scratch:
            recipe = _recipe_like(nlp, Path(scratch), overrides or {})
            cores = cores or joblib.cpu_count(only_physical_cores=True)
            trainer = Trainer(recipe, nlp.vocab, Path(scratch), cores, -1, console)
            found = _likely_mistakes(source, nlp, options, trainer, n, known)
    else:
        each = each_text(source, text_field=text_field, encoding=options.encoding)
        found = _worth_labelling(each, nlp, n, known, console)
    if output is not None:
        labels |= {span.label for one in found for span in one.spans}
        write_tasks(found, format, paths[0], sorted(labels))
        console.say(f"Wrote {count(len(found), 'text')} to {paths[0]}")
        for config in paths[1:]:
            console.say(f"Give the Label Studio project the labelling config in {config}")
    return found


def _read_excluded(
    paths: Sequence[Path], nlp: Language, options: ReadOptions, text_field: str | None
) -> NearDuplicates:
    """Each is read both ways, as an export also has texts that nobody has labelled yet."""
    known = NearDuplicates()
    for path in paths:
        texts, errors = [], []
        try:
            for doc in read_corpus(path, nlp, replace(options, trust=True)).docs:
                texts.append(doc.text)
                if doc.has_annotation("SENT_START"):
                    texts += (sentence.text for sentence in doc.sents)
        except InputError as error:
            errors.append(error)
        for field in dict.fromkeys([None, text_field]):
            try:
                texts += list(read_texts(path, text_field=field, encoding=options.encoding))
            except InputError as error:
                errors.append(error)
        if errors and not texts:
            raise InputError(f"--exclude reads as neither annotation nor text. {errors[-1]}")
        for text in dict.fromkeys(texts):
            known.add(text)
    return known


def _worth_labelling(
    texts: Iterable[str], nlp: Language, n: int, excluded: NearDuplicates, console: Console
) -> list[Suggestion]:
    n_read = n_refused = 0

    def usable() -> Iterator[Doubted]:
        nonlocal n_read, n_refused
        for one in console.counted(find_doubts(nlp, filter(str.strip, texts)), "text"):
            n_read += 1
            n_refused += one is None
            yield from filter(None, [one])

    chosen = choose(usable(), n, excluded)
    if n_refused:
        console.say(f"Passed over, as the tokenizer cannot take them: {count(n_refused, 'text')}.")
    if not chosen:
        raise InputError(f"There is nothing to suggest: of {count(n_read, 'text')}, none is new.")
    why = ". The others are excluded, or nearly repeat these" * (len(chosen) < min(n, n_read))
    console.say(f"Chose {len(chosen):,} of {count(n_read, 'text')}{why}.")
    return [
        Suggestion(doc.text, _token_offsets(doc), sorted(predictions_of(doc, spans_key_of(nlp))))
        for doc in nlp.pipe(one.text for one in chosen)
    ]


def _recipe_like(nlp: Language, scratch: Path, overrides: Mapping[str, Any]) -> Recipe:
    """A fresh model of `nlp`'s language, vectors and kind. `nlp` may have seen the mistakes."""
    require_torch()
    vectors = None
    if nlp.vocab.vectors.size:
        nlp.to_disk(vectors := str(scratch / "vectors"))
    nested = bool(spans_key_of(nlp))
    recipe = Recipe(nlp.lang, vectors=vectors, vary_case=False, nested=nested, overrides=overrides)
    recipe.check()
    return recipe


def _likely_mistakes(
    source: Data,
    nlp: Language,
    options: ReadOptions,
    trainer: Trainer,
    n: int,
    excluded: NearDuplicates,
) -> list[Suggestion]:
    console, recipe = trainer.console, trainer.recipe
    data = read_labelled({"train": source}, nlp, options, console, nested=recipe.nested)
    is_little = count_tokens(data.train) < CROSS_VALIDATE_BELOW
    folds = deal_folds(data.train, N_FOLDS if is_little else _FOLDS_FOR_MUCH_DATA)
    models = trainer.train(f"Training {len(folds)} folds", fold_tasks(folds, data))
    held_out = list(zip(models, folds, strict=True))
    calibrate_on(models[0], held_out, recipe)
    docs = [doc for fold in folds for doc in fold]
    comparisons = compare_on(held_out, data.labels)
    is_excluded = [bool(excluded.find(one.text)) for one in comparisons]
    ranked = find_suspects(locate_mistakes(comparisons), comparisons)
    suspects = [pair for pair in ranked if not is_excluded[pair[0]]][:n]
    notes: dict[int, list[str]] = {}
    for rank, (place, mistake) in enumerate(suspects):
        notes.setdefault(place, []).append(describe(mistake, comparisons[place]))
        if rank < _MISTAKES_SHOWN:
            console.say(f"{rank + 1:>2}. {notes[place][-1]}")
    console.say(f"To check: {count(len(suspects), 'annotation')} in {count(len(notes), 'text')}.")
    return [
        Suggestion(
            comparisons[place].text,
            _token_offsets(docs[place]),
            sorted(replace(span, prob=None) for span in comparisons[place].gold),
            "\n".join(own),
            [(mistake.start, mistake.end) for at, mistake in suspects if at == place],
        )
        for place, own in notes.items()
    ]


def _token_offsets(doc: Doc) -> list[tuple[int, int]]:
    return [(token.idx, token.idx + len(token)) for token in doc]
