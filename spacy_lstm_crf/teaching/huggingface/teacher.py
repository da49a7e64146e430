"""The `Teacher` for a ready Hugging Face tagger, and the `Learner` that fine-tunes an encoder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ...errors import InputError
from ...files import check_outputs, digest, replacing_folder
from ...loading import load_pipeline
from ..pipeline_teacher import PipelineTeacher
from ..protocol import LazyTeacher, Learner, Teacher, TeacherContext
from .component import HubTeacher
from .loading import is_tagger, read_config, read_tokenizer, revision, tags_of
from .tags import fit_adjacency_penalty, iob_tags, labels_of, split_tag, standard_tags

if TYPE_CHECKING:
    from .tagger import PretrainedTagger

_COMPONENT = "lstm_crf_teacher"
# The packages whose PyTorch models spacy-curated-transformers and spacy-transformers wrap.
_TRANSFORMER_PACKAGES = {"curated_transformers", "transformers"}
# With more windows at once, the activations no longer fit in the processor's cache.
_WINDOWS_IN_BATCH = 4


def build_teacher(name: str, context: TeacherContext) -> Teacher | Learner:
    """Build the teacher for `name`, a model's folder or its name on the Hub.

    Returns a `Teacher` for a ready tagger, and a `Learner` for an encoder that must be fine-tuned
    first. Neither loads the weights until it needs them, and both save the teacher as a spaCy
    pipeline in `context.folder`. Raises `InputError` if the model cannot be used.
    """
    config = read_config(name)
    read_tokenizer(name)
    if is_tagger(config):
        return _ready_teacher(name, tags_of(config), context)
    return EncoderLearner(name, getattr(config, "hidden_size", 0), context)


def _ready_teacher(name: str, own_tags: list[str], context: TeacherContext) -> Teacher:
    tags = standard_tags(own_tags)
    is_unnamed = "LABEL_0" in own_tags or all(map(str.isdigit, own_tags))
    if is_unnamed or not labels_of(tags) or "O" not in tags:
        raise InputError(
            f"The teacher {name!r} has the tags {', '.join(own_tags[:10])}. Name them in "
            "`id2label` in its config.json, like B-PER and I-PER, and O outside entities."
        )
    # The standard tags are a part of the key only where they change how the model's are read.
    is_renamed = list(map(split_tag, tags)) != list(map(split_tag, own_tags))
    renamed = [tags] if is_renamed else []
    key = digest(revision(name), context.lang, *renamed)

    def save_and_load() -> Teacher:
        from .tagger import PretrainedTagger

        if not _is_saved(key, context.folder):
            tagger = PretrainedTagger(name)
            tagger.tags = tags
            _save(tagger, key, context, strict=False)
        return _load(key, context)

    return LazyTeacher(key, labels_of(tags), save_and_load)


class EncoderLearner:
    """A pretrained encoder, which becomes a teacher by fine-tuning."""

    def __init__(self, name: str, width: int, context: TeacherContext) -> None:
        self._name, self._width, self._context = name, width, context

    def fit(self, docs: Sequence[Doc]) -> Teacher:
        """Fine-tune the encoder on `docs`, save it in the context's folder, and return it.

        A teacher that is already there, and was made from the same inputs, is used as it is. A
        run that was killed continues from its checkpoint.
        """
        import torch

        from .fine_tuning import FineTuning, TaggedText, fine_tune
        from .tagger import PretrainedTagger

        name, context, folder = self._name, self._context, self._context.folder
        tags = iob_tags(sorted({ent.label_ for doc in docs for ent in doc.ents}))
        if not labels_of(tags):
            raise InputError(f"The teacher {name!r} has no entities to learn from.")
        texts = [TaggedText.of(doc, tags) for doc in docs]
        examples = [(text.words, text.breaks.tolist(), text.tags.tolist()) for text in texts]
        recipe, seed = FineTuning.for_width(self._width), context.seed
        key = digest(revision(name), context.lang, tags, examples, recipe, seed)
        if _is_saved(key, folder):
            context.console.say(f"The teacher in {folder} has already learned from these labels.")
        else:
            check_outputs(folder.parent, folder.name)
            torch.manual_seed(seed)  # Loading draws the head's layers that the files lack.
            tagger = PretrainedTagger(name, tags=tags, gpu_id=context.gpu_id)
            path = folder.with_name(f"{folder.name}-{key}.checkpoint")
            steps = fine_tune(
                tagger, texts, path, recipe=recipe, seed=seed, threads=context.threads
            )
            with context.console.progress("Fine-tuning the teacher") as update:
                for done, total in steps:
                    update(done / total)
            _save(tagger, key, context, strict=True, adjacency_penalty=fit_adjacency_penalty(docs))
            for finished in folder.parent.glob(path.name.replace(key, "[0-9a-f]" * len(key))):
                finished.unlink()
        return LazyTeacher(key, labels_of(tags), partial(_load, key, context))


def _is_saved(key: str, folder: Path) -> bool:
    meta = folder / "meta.json"
    return meta.is_file() and spacy.util.load_meta(meta).get("teacher_key") == key


def _save(tagger: "PretrainedTagger", key: str, context: TeacherContext, **settings: Any) -> None:
    nlp = spacy.blank(context.lang, meta={"name": "teacher", "teacher_key": key})
    component = nlp.add_pipe(_COMPONENT, config={"int8": True, **settings})
    cast(HubTeacher, component).tagger = tagger
    with replacing_folder(context.folder) as partial_folder:
        nlp.to_disk(partial_folder)


def _load(key: str, context: TeacherContext) -> Teacher:
    nlp = load_pipeline(context.folder)
    component: Any = nlp.get_pipe(_COMPONENT)
    component.threads = context.threads
    component.tagger.use_gpu(context.gpu_id)
    return PipelineTeacher(nlp, key)


def speed_up(nlp: Language, threads: int) -> None:
    """Make the transformer of a loaded pipeline, such as `en_core_web_trf`, multiply in 8 bits.

    The pipeline can then predict, but can no longer be trained or saved. A teacher that `train`
    saved gets `threads` threads, and any other pipeline is left as it is.
    """
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, HubTeacher):
            pipe.threads = threads
    models: list[Any] = [getattr(pipe, "model", None) for _, pipe in nlp.pipeline]
    for node in (node for model in models if hasattr(model, "walk") for node in model.walk()):
        if node.name == "with_strided_spans" and node.ops.device_type == "cpu":
            node.attrs["batch_size"] = _WINDOWS_IN_BATCH
        for shim in node.shims:
            module: Any = getattr(shim, "_model", None)
            parts = module.modules() if hasattr(module, "modules") else ()
            if any(type(part).__module__.split(".")[0] in _TRANSFORMER_PACKAGES for part in parts):
                from .layers import freeze

                freeze(module, int8=True)
