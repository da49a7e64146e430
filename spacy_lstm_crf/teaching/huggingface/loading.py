"""Reading a Hugging Face model, and refusing one that would load but give nonsense."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import InputError

_WEIGHT_FILES = "model.safetensors", "model.safetensors.index.json"


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The Hub, safetensors and each architecture have their own.
        raise InputError(
            f"The teacher {name!r} is neither a spaCy pipeline nor a Hugging Face model that "
            f"loads from safetensors, without code of its own. {error}"
        ) from error


def read_config(name: str) -> Any:
    """The settings of the model `name`, a folder or a name on the Hub. Its code is never run."""
    try:
        import transformers
    except ImportError:
        raise InputError(
            f"The teacher {name!r} is no spaCy pipeline, and a Hugging Face model needs "
            "`transformers`. Run: pip install 'spacy-lstm-crf[teacher]'"
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _explaining(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def revision(name: str) -> Path | tuple[str, str]:
    """What `files.digest` needs in order to tell this model from any other version of it."""
    from transformers.utils import cached_file

    if Path(name).is_dir():
        return Path(name)
    # The Hub's cache has a folder for each commit.
    return name, Path(str(cached_file(name, "config.json"))).parent.name


def is_tagger(config: Any) -> bool:
    """Whether the model has a trained head for tagging, or is only an encoder."""
    return any(kind.endswith("ForTokenClassification") for kind in config.architectures or ())


def tags_of(config: Any) -> list[str]:
    """The names of a classifier's outputs, in their order."""
    return [str(tag) for _, tag in sorted(config.id2label.items())]


def set_tags(config: Any, tags: Sequence[str]) -> None:
    """Name a classifier's outputs."""
    config.id2label = dict(enumerate(tags))
    config.label2id = {tag: index for index, tag in enumerate(tags)}


def read_tokenizer(name: str) -> Any:
    """The model's tokenizer. Raises `InputError` if its files are missing."""
    from transformers import AutoTokenizer

    with _explaining(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Without files, transformers makes a tokenizer of special tokens and at most a word-start mark.
    if len(tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)) <= 1:
        raise InputError(
            f"The teacher {name!r} has no tokenizer files. Save the tokenizer that it was trained "
            "with into its folder, with `tokenizer.save_pretrained`."
        )
    return tokenizer


def read_model(name: str, tags: Sequence[str] | None = None) -> Any:
    """The model with a head for tagging: its own, or one with a new classifier for `tags`.

    Raises `InputError` if a weight that should be pretrained is missing.
    """
    config = read_config(name)
    import torch
    from transformers import AutoModelForTokenClassification
    from transformers.utils import cached_file

    if tags is not None:
        set_tags(config, tags)
    with _explaining(name):
        # Otherwise transformers would ask a service on the Hub to convert the pickled weights, and
        # load them from a pull request that the model's authors have not accepted.
        if not any(
            cached_file(name, file, _raise_exceptions_for_missing_entries=False)
            for file in _WEIGHT_FILES
        ):
            raise InputError(
                f"The teacher {name!r} has no weights in safetensors. If you trust it, load it "
                "with transformers, write it and its tokenizer to a folder with `save_pretrained`, "
                "and pass that folder."
            )
        model, report = AutoModelForTokenClassification.from_pretrained(
            name,
            config=config,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            ignore_mismatched_sizes=tags is not None,
            output_loading_info=True,
        )
    needed = "" if tags is None else f"{model.base_model_prefix}."
    missing = (key for key in report["missing_keys"] if ".pooler." not in key)
    if first := min((key for key in missing if key.startswith(needed)), default=None):
        raise InputError(
            f"The teacher {name!r} lacks the weight {first!r} of a {type(model).__name__}, which "
            "would stay random. If it was saved from a class of its own, label the text with that "
            "class, and pass the result as --taught."
        )
    return model


def max_input_length(model: Any) -> int:
    """The most subwords, special tokens included, that the model has positions for."""
    embeddings = getattr(model.base_model, "embeddings", None)
    table: Any = getattr(embeddings, "position_embeddings", None)
    # RoBERTa and its relatives, such as BERTweet, count positions from after the padding's index.
    n_reserved = 0 if getattr(table, "padding_idx", None) is None else table.padding_idx + 1
    n_positions = getattr(model.config, "max_position_embeddings", None) or -1
    return n_positions - n_reserved if n_positions > 0 else sys.maxsize
