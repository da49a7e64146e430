"""`replace`: a whole spaCy pipeline, with our recogniser where its `ner` was."""

import os
import shutil
import warnings
from pathlib import Path
from typing import Any, cast

from spacy.language import Language

from ..errors import InputError
from ..files import check_outputs, protect_inputs, replacing_folder
from ..loading import load_pipeline
from ..models.fingerprint import check_vectors, take_fingerprint
from ..pipeline import LSTMCRFRecognizer, save_pipeline
from ..pipeline.requirement import require_plugin

_RECOGNIZERS = ("ner", "beam_ner", "lstm_crf_ner")
_RULE_FACTORIES = ("lstm_crf_rules", "entity_ruler", "future_entity_ruler", "span_ruler")


def replace(
    pipeline: str | os.PathLike,
    model: str | os.PathLike,
    output: str | os.PathLike,
    *,
    force: bool = False,
) -> Language:
    """Put the recogniser of `model` in the place of `pipeline`'s, and save the result.

    pipeline: A name or folder, such as "en_core_web_lg". With no `ner`, ours is added at its end.
    model: A pipeline that `train` made. Its rules and its `entity_ruler` come along.
    output: The folder to write.
    force: Whether to replace a pipeline of ours that is in `output`. An input is never replaced.

    Returns the new pipeline. Raises `InputError` if the languages or the vectors differ.
    """
    folder = Path(output).expanduser()
    is_taken = folder.exists() and (folder.is_file() or any(folder.iterdir()))
    if is_taken and not (folder / "meta.json").is_file():
        raise InputError(f"{folder} exists, and is no pipeline. Give --output a new folder.")
    with protect_inputs(pipeline, model):
        check_outputs(folder.parent, folder.name)
        if is_taken and not force:
            raise InputError(f"{folder} holds a pipeline. Pass --force to replace it.")
        nlp = _combine(pipeline, model)
        with replacing_folder(folder) as partial:
            save_pipeline(nlp, partial)
            for licence in Path(nlp.path).glob("LICENSE*"):
                shutil.copy(licence, partial)
    return nlp


def _combine(pipeline: str | os.PathLike, model: str | os.PathLike) -> Language:
    nlp, source = load_pipeline(pipeline), load_pipeline(model)
    ours = [name for name, pipe in source.pipeline if isinstance(pipe, LSTMCRFRecognizer)]
    if len(ours) != 1:
        raise InputError(f"{model} must have one lstm_crf_ner, but has {source.pipe_names}.")
    if nlp.lang != source.lang:
        raise InputError(f"{pipeline} is for {nlp.lang!r}, but {model} is for {source.lang!r}.")
    _share_vectors(nlp, source, f"{pipeline} does not have the vectors of {model}")
    encoders = [
        name
        for name, pipe in source.pipeline
        if ours[0] in getattr(pipe, "listening_components", ())
    ]
    for encoder in encoders:
        source.replace_listeners(encoder, ours[0], ["model.tok2vec"])

    factory, config = _factory_and_config(source, ours[0])
    old = [name for name in nlp.component_names if nlp.get_pipe_meta(name).factory in _RECOGNIZERS]
    name = old[0] if old and "ner" not in old else "ner"
    added = nlp.replace_pipe(name, factory, config=config) if old else None
    ner = cast(LSTMCRFRecognizer, added or nlp.add_pipe(factory, name=name, config=config))
    weights = cast(LSTMCRFRecognizer, source.get_pipe(ours[0])).to_bytes(exclude=["vocab"])
    ner.from_bytes(weights, exclude=["vocab"])
    copied = _copy_rules(nlp, name, source, ours[0])
    if left_out := set(source.pipe_names) - {*ours, *encoders, *copied, *nlp.pipe_names}:
        warnings.warn(
            f"Only the recogniser and the rules of {model} are copied. These components are left "
            f"out: {', '.join(sorted(left_out))}.",
            stacklevel=3,
        )
    _rewrite_meta(nlp, source, name)
    return nlp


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
        new_name = name
        while new_name in nlp.component_names:
            new_name += "_lstm_crf"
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


def _share_vectors(nlp: Language, source: Language, fault: str) -> None:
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
            raise InputError(f"{fault}. {cause}. Train again with it as --vectors.") from error


def _rewrite_meta(nlp: Language, source: Language, name: str) -> None:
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
    if source.meta.get("held_out"):
        meta["performance"] |= source.meta["performance"]
    require_plugin(nlp)
