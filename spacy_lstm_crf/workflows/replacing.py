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
from ..pipeline.factory import require_plugin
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
    copied = [n for n in source.pipe_names if n == ours or _factory(source, n) in _RULE_FACTORIES]
    if left_out := set(source.pipe_names) - {*copied, *encoders, *nlp.pipe_names}:
        console.say(f"These components of the model are left out: {', '.join(sorted(left_out))}.")
    ner = _insert(nlp, source, copied, ours, keep_ner)
    _rewrite_meta(nlp, source, ner, keep_ner)


def _insert(nlp: Language, source: Language, names: list[str], ours: str, keep_ner: bool) -> str:
    """Copy these components, in order, to where `nlp`'s recogniser is. Returns `ours`' new name."""
    old = [name for name in nlp.component_names if _factory(nlp, name) in _RECOGNIZERS]
    place, ner = len(nlp.components), "ner"
    if old and keep_ner:
        place, ner = nlp.component_names.index(old[0]), "lstm_crf_ner"
    elif old:
        ner = "ner" if "ner" in old else old[0]
        place = nlp.component_names.index(ner)
        nlp.remove_pipe(ner)
    ner = _free_name(nlp, ner)
    for name in names:
        # Our rules split tokens, which the other components should see.
        goes_first = _factory(source, name) == "lstm_crf_rules" and ner not in nlp.component_names
        if name == ours:
            _copy(source, name, nlp, ner, place)
        elif name in nlp.pipe_names and _to_bytes(nlp, name) == _to_bytes(source, name):
            continue  # The pipeline has these rules already.
        else:
            _copy(source, name, nlp, _free_name(nlp, name), 0 if goes_first else place)
        place += 1
    return ner


def _factory(nlp: Language, name: str) -> str:
    return nlp.get_pipe_meta(name).factory


def _free_name(nlp: Language, name: str) -> str:
    while name in nlp.component_names:
        name += "_lstm_crf"
    return name


def _to_bytes(nlp: Language, name: str) -> bytes:
    return cast(Any, nlp.get_pipe(name)).to_bytes(exclude=["vocab"])


def _copy(source: Language, name: str, nlp: Language, new_name: str, place: int) -> None:
    """Copy the component `name`. `add_pipe(source=...)` would leave it on the other vocabulary."""
    config = dict(source.config.interpolate()["components"][name])
    before = place if place < len(nlp.components) else None
    pipe: Any = nlp.add_pipe(config.pop("factory"), new_name, config=config, before=before)
    pipe.from_bytes(_to_bytes(source, name), exclude=["vocab"])


def _share_vectors(nlp: Language, source: Language) -> None:
    vectors = source.vocab.vectors
    if vectors.size and not nlp.vocab.vectors.size:  # Then none of its components use any.
        nlp.vocab.vectors = vectors
        for word in source.vocab.strings:
            nlp.vocab.strings.add(word)
    elif vectors.size:  # The fingerprint is taken afresh, since a model of format 1 has none.
        check_vectors(nlp.vocab, vectors.shape[1], take_fingerprint(source.vocab))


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
