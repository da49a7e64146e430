"""Hugging Face encoders and taggers as teachers.

spaCy imports `component` in every program, for its factory. So this module and that one import
PyTorch and transformers only inside functions.
"""

from typing import TYPE_CHECKING, Any

from spacy.language import Language

if TYPE_CHECKING:
    from ..protocol import Learner, Teacher, TeacherContext

# The packages whose PyTorch models spacy-curated-transformers and spacy-transformers wrap.
_TRANSFORMER_PACKAGES = {"curated_transformers", "transformers"}
# With more windows at once, the activations no longer fit in the processor's cache.
_WINDOWS_IN_BATCH = 4


def build_teacher(name: str, context: "TeacherContext") -> "Teacher | Learner":
    """Build the teacher for `name`, a model's folder or its name on the Hub.

    Returns a `Teacher` for a ready tagger, and a `Learner` for an encoder that must be fine-tuned
    first. Neither loads the weights until it needs them, and both save the teacher as a spaCy
    pipeline in `context.folder`. Raises `InputError` if the model cannot be used.
    """
    from .teacher import teacher_or_learner

    return teacher_or_learner(name, context)


def speed_up(nlp: Language) -> None:
    """Make the transformer of a loaded pipeline, such as `en_core_web_trf`, multiply in 8 bits.

    The pipeline can then predict, but can no longer be trained or saved. A pipeline without a
    PyTorch transformer is left as it is.
    """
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
