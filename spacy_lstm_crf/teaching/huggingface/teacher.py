"""The `Teacher` for a ready Hugging Face tagger, and the `Learner` that fine-tunes an encoder."""

from collections.abc import Callable, Sequence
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
from .loading import read_config, read_tokenizer, revision, tags_of
from .tags import gold_tags, iob_tags, labels_of, split_tag, standard_tags, visible_words

if TYPE_CHECKING:
    from .fine_tuning import TaggedText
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
    if any(kind.endswith("ForTokenClassification") for kind in config.architectures or ()):
        return _ready_teacher(name, tags_of(config), context)
    return EncoderLearner(name, context)


def _ready_teacher(name: str, own_tags: list[str], context: TeacherContext) -> Teacher:
    tags = standard_tags(own_tags)
    if not labels_of(tags) or "LABEL_0" in own_tags or all(map(str.isdigit, own_tags)):
        raise InputError(f"The teacher {name!r} does not name its tags in `id2label`.")
    if "O" not in tags:
        raise InputError(
            f"The teacher {name!r} has no tag for words outside entities, among "
            f"{', '.join(own_tags[:10])}. Name that tag O in `id2label`, in its config.json."
        )
    # The standard tags are a part of the key only where they change how the model's are read.
    is_renamed = list(map(split_tag, tags)) != list(map(split_tag, own_tags))
    renamed = [tags] if is_renamed else []
    key = digest(revision(name), context.lang, *renamed)

    def save() -> None:
        from .tagger import PretrainedTagger

        tagger = PretrainedTagger(name)
        tagger.tags = tags
        _save(tagger, key, context, strict=False)

    return LazyTeacher(key, labels_of(tags), partial(_load, key, context, save))


class EncoderLearner:
    """A pretrained encoder, which becomes a teacher by fine-tuning."""

    def __init__(self, name: str, context: TeacherContext) -> None:
        self._name, self._context = name, context

    def fit(self, docs: Sequence[Doc]) -> Teacher:
        """Fine-tune the encoder on `docs`, save it in the context's folder, and return it.

        A teacher that is already there, and was made from the same inputs, is used as it is. A
        run that was killed continues from its checkpoint.
        """
        from .fine_tuning import UNKNOWN_TAG, Recipe, TaggedText

        context = self._context
        tags = iob_tags(sorted({ent.label_ for doc in docs for ent in doc.ents}))
        if not labels_of(tags):
            raise InputError(f"The teacher {self._name!r} has no entities to learn from.")
        texts = []
        for doc in docs:
            places, words, breaks = visible_words(doc)
            texts.append(TaggedText(words, breaks, gold_tags(doc, tags, UNKNOWN_TAG)[places]))
        examples = [(text.words, text.breaks.tolist(), text.tags.tolist()) for text in texts]
        key = digest(revision(self._name), context.lang, tags, examples, Recipe(), context.seed)
        train = partial(self._train, texts, tags, key)
        if _saved_key(context.folder) == key:
            context.console.say(
                f"The teacher in {context.folder} has already learned from these labels."
            )
        else:
            train()
        return LazyTeacher(key, labels_of(tags), partial(_load, key, context, train))

    def _train(self, texts: Sequence["TaggedText"], tags: Sequence[str], key: str) -> None:
        import torch

        from .fine_tuning import Recipe, fine_tune
        from .tagger import PretrainedTagger

        context = self._context
        folder, console = context.folder, context.console
        check_outputs(folder.parent, folder.name)
        torch.manual_seed(context.seed)  # Loading draws the head's layers that the files lack.
        tagger = PretrainedTagger(self._name, tags=tags, gpu_id=context.gpu_id)
        checkpoint = folder.with_name(f"{folder.name}-{key}.checkpoint")
        if checkpoint.exists():
            console.say("Fine-tuning continues from where the last run stopped.")
        with console.progress("Fine-tuning the teacher") as update:
            for done, total in fine_tune(
                tagger,
                texts,
                checkpoint,
                recipe=Recipe(),
                seed=context.seed,
                threads=context.threads,
            ):
                update(done / total)
        _save(tagger, key, context, strict=True)
        for finished in folder.parent.glob(f"{folder.name}-{'[0-9a-f]' * len(key)}.checkpoint"):
            finished.unlink()


def _load(key: str, context: TeacherContext, save: Callable[[], None]) -> Teacher:
    """The teacher with this `key` from the context's folder. If it is not there, `save` it."""
    if _saved_key(context.folder) != key:
        save()
    nlp = load_pipeline(context.folder)
    component = cast(HubTeacher, nlp.get_pipe(_COMPONENT))
    component.threads = context.threads
    component.tagger.use_gpu(context.gpu_id)
    return PipelineTeacher(nlp, key)


def _saved_key(folder: Path) -> str | None:
    meta = folder / "meta.json"
    return spacy.util.load_meta(meta).get("teacher_key") if meta.is_file() else None


def _save(tagger: "PretrainedTagger", key: str, context: TeacherContext, *, strict: bool) -> None:
    nlp = spacy.blank(context.lang, meta={"name": "teacher", "teacher_key": key})
    component = nlp.add_pipe(_COMPONENT, config={"strict": strict, "int8": True})
    cast(HubTeacher, component).tagger = tagger
    with replacing_folder(context.folder) as partial_folder:
        nlp.to_disk(partial_folder)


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
