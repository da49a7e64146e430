"""`suggest`: the texts most worth labelling, or the annotations most worth checking."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...corpus import ReadOptions
from ...errors import InputError
from ...files import protect_inputs
from ...loading import Pipeline, import_code, load_pipeline
from ...pipeline import CRFPipe, entity_labels
from ...progress import Console
from ...sources.messages import count
from ...teaching.passages import Texts
from ...training.gold import Data, is_path
from .annotation_tools import Suggestion, check_destination, write_labelling_config, write_tasks
from .inputs import find_fields, read_excluded, read_with_fields
from .mistakes import find_likely_mistakes
from .selection import find_worth_labelling


def suggest(
    model: Pipeline,
    texts: Texts | Data,
    output: str | os.PathLike | None = None,
    *,
    n: int = 100,
    format: str = "prodigy",
    exclude: Sequence[str | os.PathLike] | None = None,
    text_field: str | None = None,
    mistakes: bool = False,
    code: str | os.PathLike | None = None,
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
    code: A Python file that registers the pipeline's own components or functions.
    cores, overrides: For the training that `mistakes` takes, as for `train`.
    quiet: Whether to print nothing.
    reading: The fields of `ReadOptions` but `format`, such as `encoding`.

    Returns the texts with their spans, the most worthwhile first. Raises `InputError` on bad input.
    """
    console, options = Console(quiet), ReadOptions(**reading)
    given: Any = [exclude] if is_path(exclude) else exclude or []
    excluded_paths = [Path(path).expanduser() for path in given]
    if n < 1 or (cores is not None and cores < 1):
        raise InputError("--n and --cores must be at least 1.")
    if overrides and not mistakes:
        raise InputError(f"--{min(overrides)} is for training, which only --mistakes does.")
    path = None if output is None else Path(output).expanduser()
    with protect_inputs(model, texts, code, *excluded_paths):
        check_destination(format, path)
    import_code(code)
    nlp = load_pipeline(model)
    if not any(isinstance(pipe, CRFPipe) for _, pipe in nlp.pipeline):
        raise InputError(
            f"The model needs lstm_crf_ner or lstm_crf_spans. It has {nlp.pipe_names}."
        )
    excluded = read_excluded(excluded_paths, nlp, options, text_field)
    source: Any = texts
    if mistakes:
        found = find_likely_mistakes(source, nlp, options, n, excluded, console, cores, overrides)
        fields = find_fields({one.text for one in found}, source, text_field, options.encoding)
        found = [replace(one, fields=fields.get(one.text, {})) for one in found]
    else:
        rows = read_with_fields(source, text_field, options.encoding)
        found = find_worth_labelling(console.counted(rows, "text"), nlp, n, excluded)
        if len(found) < n:
            console.say("Any other text is excluded, is a near duplicate or cannot be tokenized.")
    if path is not None:
        write_tasks(found, format, path)
        console.say(f"Wrote {count(len(found), 'text')} to {path}")
        if format == "label-studio":
            labels = {*entity_labels(nlp), *(span.label for one in found for span in one.spans)}
            console.say(write_labelling_config(path, sorted(labels)))
    return found
