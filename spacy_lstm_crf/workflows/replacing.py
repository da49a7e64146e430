"""`replace`: a whole spaCy pipeline, with our recogniser where its `ner` was."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from spacy.language import Language

from ..errors import InputError
from ..files import check_outputs, protect_inputs, replacing_folder
from ..loading import Pipeline, import_code
from ..models.fingerprint import check_vectors, take_fingerprint
from ..pipeline import LSTMCRFRecognizer, entity_labels
from ..pipeline.requirement import require_plugin
from ..progress import Console
from .packaging import load_copy, save_with_licences

_RECOGNIZERS = ("ner", "beam_ner", "lstm_crf_ner")
_RULE_FACTORIES = ("lstm_crf_rules", "entity_ruler", "future_entity_ruler", "span_ruler")


def replace(
    pipeline: Pipeline,
    model: Pipeline,
    output: str | os.PathLike,
    *,
    keep_ner: bool = False,
    code: str | os.PathLike | None = None,
    force: bool = False,
    quiet: bool = False,
) -> Language:
    """Put the recogniser of `model` in the place of `pipeline`'s, and save the result.

    pipeline: A pipeline, or its name or folder. With no `ner`, ours is added at its end.
    model: A pipeline that has one `lstm_crf_ner`. Its rules and its `entity_ruler` come along.
    output: The folder to write.
    keep_ner: Put ours before `pipeline`'s recogniser, which then labels the tokens that are left.
    code: A Python file that registers the pipelines' own components or functions.
    force: Whether to replace a pipeline of ours that is in `output`. An input is never replaced.
    quiet: Whether to print nothing.

    Returns the new pipeline, and changes neither of the two. Raises `InputError` if their
    languages or their vectors differ.
    """
    console, folder = Console(quiet), Path(output).expanduser()
    with protect_inputs(pipeline, model, code), TemporaryDirectory() as scratch:
        check_outputs(folder.parent, folder.name)
        if (folder / "meta.json").exists() and not force:
            raise InputError(f"{folder} holds a pipeline. Pass --force to replace it.")
        import_code(code)
        nlp = load_copy(pipeline, Path(scratch, "pipeline"))
        labels = set(entity_labels(nlp))
        _combine(nlp, load_copy(model, Path(scratch, "model")), keep_ner, console)
        with replacing_folder(folder) as partial:
            save_with_licences(nlp, partial)
    if dropped := sorted(labels - set(entity_labels(nlp))):
        console.say(f"It no longer finds {', '.join(dropped)}. To keep them, pass --keep-ner.")
    console.say(f"Wrote {output}, with the components {', '.join(nlp.pipe_names)}")
    return nlp


def _combine(nlp: Language, source: Language, keep_ner: bool, console: Console) -> None:
    """Give `nlp` the recogniser and the rules of `source`."""
    found = [name for name, pipe in source.pipeline if isinstance(pipe, LSTMCRFRecognizer)]
    if len(found) != 1:
        raise InputError(f"The model must have one lstm_crf_ner, but has {source.pipe_names}.")
    if nlp.lang != source.lang:
        raise InputError(f"The pipeline is for {nlp.lang!r}, but the model is for {source.lang!r}.")
    _share_vectors(nlp, source)
    (ours,) = found
    encoders = [
        name for name, pipe in source.pipeline if ours in getattr(pipe, "listening_components", ())
    ]
    for encoder in encoders:
        source.replace_listeners(encoder, ours, ["model.tok2vec"])
    name = _copy_recognizer(nlp, source, ours, keep_ner)
    rules = _copy_rules(nlp, name, source, ours)
    if left_out := set(source.pipe_names) - {ours, *encoders, *rules, *nlp.pipe_names}:
        console.say(f"These components of the model are left out: {', '.join(sorted(left_out))}.")
    _rewrite_meta(nlp, source, name, keep_ner)


def _copy_recognizer(nlp: Language, source: Language, ours: str, keep_ner: bool) -> str:
    """Copy the component `ours` of `source` to its place in `nlp`, and return its name there."""
    factory, config = _factory_and_config(source, ours)
    old = [name for name in nlp.component_names if nlp.get_pipe_meta(name).factory in _RECOGNIZERS]
    if not old:
        name = _free_name(nlp, "ner")
        nlp.add_pipe(factory, name, config=config)
    elif keep_ner:
        name = _free_name(nlp, factory)
        nlp.add_pipe(factory, name, config=config, before=old[0])
    else:
        name = "ner" if "ner" in old else old[0]
        nlp.replace_pipe(name, factory, config=config)
    weights = cast(Any, source.get_pipe(ours)).to_bytes(exclude=["vocab"])
    cast(Any, nlp.get_pipe(name)).from_bytes(weights, exclude=["vocab"])
    return name


def _free_name(nlp: Language, name: str) -> str:
    while name in nlp.component_names:
        name += "_lstm_crf"
    return name


def _factory_and_config(nlp: Language, name: str) -> tuple[str, dict[str, Any]]:
    config = dict(nlp.config.interpolate()["components"][name])
    return config.pop("factory"), config


def _copy_rules(nlp: Language, ner: str, source: Language, source_ner: str) -> list[str]:
    """Copy the rule components of `source`, each on its side of the recogniser.

    `ner` and `source_ner` name the recogniser in the two. Returns the names of those copied.
    """
    copied, last = [], ner
    for place, name in enumerate(source.pipe_names):
        factory, config = _factory_and_config(source, name)
        if factory not in _RULE_FACTORIES:
            continue
        copied.append(name)
        rules = cast(Any, source.get_pipe(name)).to_bytes()
        new_name = _free_name(nlp, name)
        if name in nlp.pipe_names and cast(Any, nlp.get_pipe(name)).to_bytes() == rules:
            continue
        if place > source.pipe_names.index(source_ner):
            where: dict[str, Any] = {"after": last}
            last = new_name
        elif factory == "lstm_crf_rules":
            where = {"first": True}  # It splits tokens, which the other components should see.
        else:
            where = {"before": ner}
        cast(Any, nlp.add_pipe(factory, new_name, config=config, **where)).from_bytes(rules)
    return copied


def _share_vectors(nlp: Language, source: Language) -> None:
    vectors = source.vocab.vectors
    if vectors.size and not nlp.vocab.vectors.size:  # Then none of its components use any.
        nlp.vocab.vectors = vectors
        for word in source.vocab.strings:
            nlp.vocab.strings.add(word)
    elif vectors.size:
        try:
            # Taken afresh, since a model of format 1 has none of its own.
            check_vectors(nlp.vocab, vectors.shape[1], take_fingerprint(source.vocab))
        except InputError as error:
            cause = str(error).partition(". ")[0]
            raise InputError(
                f"The pipeline does not have the model's vectors. {cause}. Train again with the "
                "pipeline as --vectors."
            ) from error


def _rewrite_meta(nlp: Language, source: Language, name: str, keep_ner: bool) -> None:
    """The old scores, name and author are no longer true of the whole."""
    meta = nlp.meta
    origin = f"{nlp.lang}_{meta['name']} {meta['version']}"
    credit = {key: meta.get(key) or "" for key in ("author", "url", "license")}
    meta["sources"] = [*meta.get("sources", ()), {"name": origin, **credit}]
    meta |= {
        "name": f"{meta['name'].removesuffix('_lstm_crf')}_lstm_crf",
        "description": f"{origin}, with a BiLSTM-CRF entity recogniser as its `{name}`.",
        "notes": source.meta.get("notes", ""),
        "held_out": True,
        **dict.fromkeys(("author", "email", "url"), ""),
    }
    scores = meta.get("performance", {})
    meta["performance"] = {
        key: value
        for key, value in scores.items()
        if not key.startswith("ents_") and key not in ("speed", f"{name}_loss")
    }
    if source.meta.get("held_out") and not keep_ner:
        meta["performance"] |= source.meta["performance"]
    require_plugin(nlp)
