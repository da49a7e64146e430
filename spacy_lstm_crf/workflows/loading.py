"""Loading a user's pipeline, on the CPU or a GPU."""

import os

import spacy
from spacy.language import Language

from ..errors import InputError


def load_pipeline(name: str | os.PathLike) -> Language:
    """`spacy.load`, with an `InputError` that names the cause."""
    try:
        return spacy.load(os.path.expanduser(name))
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"{name} is not a pipeline that loads. {error}") from error


def use_gpu(gpu_id: int) -> None:
    """Put the pipelines that are made from now on on this GPU, unless it is -1."""
    try:
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
    except ValueError as error:
        raise InputError(f"--gpu-id needs a GPU, and CuPy for its CUDA. {error}") from error
