"""Loading a user's pipeline and the code that it needs, on the CPU or a GPU."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from .errors import InputError

# A loaded pipeline, the name of an installed one, or a folder.
Pipeline = Language | str | os.PathLike


def locate_pipeline(name: str | os.PathLike) -> str:
    """Return what `spacy.load` takes for `name`. A run's output folder stands for its model."""
    path = os.path.expanduser(name)
    best = os.path.join(path, "model-best")
    if os.path.isdir(best) and not os.path.exists(os.path.join(path, "meta.json")):
        return best
    return path


def load_pipeline(pipeline: Pipeline, **settings: Any) -> Language:
    """Return the pipeline, or raise an `InputError` that says why it does not load.

    pipeline: A name or a folder to load, or a `Language`, which is returned as it is.
    settings: Further arguments of `spacy.load`.
    """
    if isinstance(pipeline, Language):
        return pipeline
    try:
        return spacy.load(locate_pipeline(pipeline), **settings)
    except (OSError, ValueError, ImportError) as error:
        raise explain_failure(f"{pipeline} is not a pipeline that loads", error) from error


def lacks_code(error: BaseException) -> bool:
    """Whether the error is spaCy's for a factory or a function that nobody has registered."""
    return "[E002]" in str(error) or "[E893]" in str(error)


def explain_failure(what: str, error: Exception) -> InputError:
    """Return an error that says `what` failed and why, and names --code if that would help."""
    message = f"{what}. {str(error).strip()}"
    if lacks_code(error):
        message += "\nIf it needs code of your own, name that file with --code."
    return InputError(message)


def import_code(code: str | os.PathLike | None) -> None:
    """Run the Python file `code`, if there is one, so that spaCy knows what it registers."""
    if code is None:
        return
    path = Path(code).expanduser()
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"--code takes a Python file, and {code} is not one.")
    _import_once(path.resolve())


@cache  # Code that sets an extension attribute fails if it is run twice.
def _import_once(path: Path) -> None:
    spacy.util.import_file("python_code", path)


def use_gpu(gpu_id: int) -> None:
    """Put the pipelines that are made from now on on this GPU, unless it is -1."""
    try:
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
    except ValueError as error:
        raise InputError(f"--gpu-id needs a GPU, and CuPy for its CUDA. {error}") from error
