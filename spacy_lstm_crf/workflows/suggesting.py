"""`suggest`: the texts most worth labelling, or the annotations most worth checking."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import tee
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
from ..evaluation.outcome import calibrate_on, compare_on
from ..evaluation.validation import CROSS_VALIDATE_BELOW, N_FOLDS, fold_tasks
from ..files import is_ours, is_stream, protect_inputs
from ..loading import load_pipeline
from ..nn import require_torch
from ..pipeline import RuleMatcher, spans_key_of
from ..progress import Console
from ..sources import read_texts
from ..sources.inputs import InputOptions
from ..sources.messages import FileError, count
from ..sources.texts import read_rows
from ..teaching.passages import Texts, cut_passages, each_text
from ..teaching.store import text_key
from ..training.gold import Data, is_path, read_gold
from ..training.recipe import Recipe
from ..training.trainer import Trainer, count_tokens
from ..vectors.compacting import refuse_compact
from .annotation_tools import (
    LABEL_STUDIO,
    Suggestion,
    check_destination,
    write_labelling_config,
    write_tasks,
)
from .selection import Candidate, choose, find_doubts, find_pipe

# With much data, a model trained on half of it is good enough, and takes far less time.
_FOLDS_FOR_MUCH_DATA = 2
_MISTAKES_SHOWN = 10
# `train` writes it beside the model: how far its sources of labels disagree on each passage.
_DISAGREEMENT_FILE = "sources.jsonl"

# A text, and the other fields of its row.
Row = tuple[str, dict[str, Any]]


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

    model: A pipeline that has one of our components, or its name or folder. If `train` left a
        `sources.jsonl` beside it, the texts on which its sources disagree come first.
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
    path = None if output is None else Path(output).expanduser()
    source: Any = texts
    with protect_inputs(model, texts, *excluded):
        check_destination(format, path)
    nlp = model if isinstance(model, Language) else load_pipeline(model)
    labels = set(find_pipe(nlp).labels)
    labels.update(*(pipe.labels for _, pipe in nlp.pipeline if isinstance(pipe, RuleMatcher)))
    known = _read_excluded(excluded, nlp, options, text_field)
    if mistakes:
        refuse_compact(nlp.meta, str(nlp.path or "The model"), "the model for --mistakes")
        with TemporaryDirectory() as scratch:
            recipe = _recipe_like(nlp, Path(scratch), overrides or {})
            cores = cores or joblib.cpu_count(only_physical_cores=True)
            trainer = Trainer(recipe, nlp.vocab, Path(scratch), cores, -1, console)
            found = _likely_mistakes(source, nlp, options, trainer, n, known)
        found = _with_fields(found, source, text_field, options.encoding)
    else:
        rows = _read_rows(source, text_field, options.encoding)
        found = _worth_labelling(rows, nlp, n, known, console)
    if path is not None:
        write_tasks(found, format, path)
        console.say(f"Wrote {count(len(found), 'text')} to {path}")
        if format == LABEL_STUDIO:
            labels |= {span.label for one in found for span in one.spans}
            console.say(write_labelling_config(path, sorted(labels)))
    return found


def _read_rows(source: Any, text_field: str | None, encoding: str | None) -> Iterator[Row]:
    """Each text that is not blank, with the other fields of its row if it comes from a file."""
    if not is_path(source):
        yield from ((text, {}) for text in each_text(source, text_field=None) if text.strip())
        return
    for row in read_rows(Path(source).expanduser(), InputOptions(text_field, None, encoding)):
        fields, data = row.fields, row.fields.get("data")
        if isinstance(data, dict) and row.text in data.values():  # a Label Studio task
            fields = data
        yield row.text, {name: value for name, value in fields.items() if value != row.text}


def _with_fields(
    found: list[Suggestion], source: Any, text_field: str | None, encoding: str | None
) -> list[Suggestion]:
    """Add the other fields of each text's row, if the labelled data is a file of rows."""
    wanted, fields = {one.text for one in found}, {}
    if is_path(source) and str(source) != "-" and not is_stream(Path(source)):
        with suppress(InputError):
            rows = _read_rows(source, text_field, encoding)
            fields = {text: own for text, own in rows if text in wanted}
    return [replace(one, fields=fields.get(one.text, {})) for one in found]


def _read_disagreement(path: Path) -> dict[str, float]:
    """For each passage's `text_key`, how far the sources disagree. Empty with no such file."""
    if not path.is_file() or not is_ours(path):
        return {}
    try:
        rows = map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))
        return {row["key"]: float(row["disagreement"]) for row in rows}
    except (ValueError, LookupError, TypeError) as error:
        raise FileError(
            path, None, f"it is damaged ({error}). Delete it, or train again."
        ) from None


def _read_excluded(
    paths: Sequence[Path], nlp: Language, options: ReadOptions, text_field: str | None
) -> NearDuplicates:
    """Read each path as annotation and as raw text, since an export has unlabelled texts too."""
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
    rows: Iterable[Row], nlp: Language, n: int, excluded: NearDuplicates, console: Console
) -> list[Suggestion]:
    beside = nlp.path and Path(os.path.abspath(nlp.path)).with_name(_DISAGREEMENT_FILE)
    by_passage = _read_disagreement(beside) if beside else {}
    n_read = n_refused = 0

    def candidates() -> Iterator[Candidate]:
        nonlocal n_read, n_refused
        ahead, behind = tee(rows)
        scored = console.counted(find_doubts(nlp, (text for text, _ in ahead)), "text")
        for one, (text, fields) in zip(scored, behind, strict=True):
            n_read += 1
            if one is None:
                n_refused += 1
                continue
            keys = map(text_key, cut_passages([text])) if by_passage else ()
            disagreement = max((by_passage.get(key, 0.0) for key in keys), default=0.0)
            yield replace(one, disagreement=disagreement, fields=fields)

    chosen = choose(candidates(), n, excluded)
    if n_refused:
        console.say(f"Passed over, as the tokenizer cannot take them: {count(n_refused, 'text')}.")
    if not chosen:
        raise InputError(f"There is nothing to suggest: of {count(n_read, 'text')}, none is new.")
    why = ". The others are excluded, or nearly repeat these" * (len(chosen) < min(n, n_read))
    console.say(f"Chose {len(chosen):,} of {count(n_read, 'text')}{why}.")
    if by_passage:
        n_disputed = sum(one.disagreement > 0 for one in chosen)
        console.say(
            f"Texts on which the sources disagree, according to {beside}: {n_disputed:,}. They "
            "come first, and then those that the model is least sure of."
        )
    docs, spans_key = nlp.pipe(one.text for one in chosen), spans_key_of(nlp)
    return [
        Suggestion(
            doc.text, _token_offsets(doc), sorted(predictions_of(doc, spans_key)), fields=one.fields
        )
        for one, doc in zip(chosen, docs, strict=True)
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
    data = read_gold({"train": source}, nlp, options, console, nested=recipe.nested)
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
