"""A Hugging Face model that gives each of spaCy's tokens a probability for each tag."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from ...errors import InputError
from ...nn.threads import workers
from .layers import freeze, thaw

# A word's later pieces say little, and one long token must not fill a passage.
_MOST_PIECES_IN_WORD = 16
# The pieces that the model reads at once, in training and in prediction.
PASSAGE_PIECES = 128
_PASSAGES_IN_BATCH = {"cpu": 4, "cuda": 128}


class Passage(NamedTuple):
    """Some consecutive words, as the model reads them."""

    pieces: ndarray  # with the model's start and end marks
    firsts: ndarray  # where each word's first piece is
    start: int  # the first word's place in the text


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


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the Hub, safetensors and each architecture have their own
        raise InputError(
            f"The teacher {name!r} is neither a spaCy pipeline nor a Hugging Face model that "
            f"loads from safetensors, without code of its own. {error}"
        ) from error


class PretrainedTagger:
    """An encoder with a tag for each word, read from the word's first piece.

    With `tags` it gets a new, untrained head for them. Without, it keeps the head that it has.
    """

    def __init__(
        self, name: str, *, tags: Sequence[str] | None = None, gpu_id: int = -1, int8: bool = False
    ) -> None:
        config = read_config(name)
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        if tags is not None:
            config.id2label = dict(enumerate(tags))
            config.label2id = {tag: index for index, tag in enumerate(tags)}
        with _explaining(name):
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.model: Any = AutoModelForTokenClassification.from_pretrained(
                name,
                config=config,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                ignore_mismatched_sizes=tags is not None,
            )
        self.int8 = int8
        self.use_gpu(gpu_id)
        self.tags: list[str] = [config.id2label[index] for index in range(config.num_labels)]
        marked = self.tokenizer("a", return_special_tokens_mask=True)
        inner = numpy.flatnonzero(numpy.array(marked["special_tokens_mask"]) == 0)
        self._opening = marked["input_ids"][: inner[0]]
        self._closing = marked["input_ids"][inner[-1] + 1 :]
        self._pieces_of = lru_cache(100_000)(self._split_word)

    def use_gpu(self, gpu_id: int) -> None:
        """Move the model to this GPU, or to the CPU for -1."""
        self.thaw()
        self.device = torch.device("cuda", gpu_id) if gpu_id >= 0 else torch.device("cpu")
        self.model.to(self.device).eval()

    def _split_word(self, word: str) -> list[int]:
        # The space makes it a word's start. A user's "[SEP]" is text, and no mark of the model.
        pieces = self.tokenizer.encode(
            f" {word[:100]}", add_special_tokens=False, split_special_tokens=True
        )
        return pieces[:_MOST_PIECES_IN_WORD] or [self.tokenizer.unk_token_id or 0]

    def passages(
        self, words: Sequence[str], breaks: ndarray, *, first_share: float = 1.0
    ) -> Iterator[Passage]:
        """Cut a text at those `breaks`, such as sentence starts, that leave passages of one size.

        `first_share` shortens the first passage, and so moves all of the cuts.
        """
        pieces = [self._pieces_of(word) for word in words]
        offsets = numpy.cumsum([0, *map(len, pieces)])
        breaks = numpy.append(breaks, len(words))
        start = 0
        while start < len(words):
            left = offsets[-1] - offsets[start]
            end = int(offsets.searchsorted(offsets[start] + PASSAGE_PIECES, side="right")) - 1
            if end < len(words):
                fitting = breaks[breaks.searchsorted(start + 1) : breaks.searchsorted(end + 1)]
                size = left / -(-left // PASSAGE_PIECES) * (1.0 if start else first_share)
                if len(fitting):
                    end = int(fitting[abs(offsets[fitting] - offsets[start] - size).argmin()])
            joined = [piece for word in pieces[start:end] for piece in word]
            firsts = offsets[start:end] - offsets[start] + len(self._opening)
            yield Passage(numpy.array(self._opening + joined + self._closing), firsts, start)
            start = end

    def logits(self, passages: Sequence[Passage]) -> Tensor:
        """(the passages' words, tags)."""
        shape = len(passages), max(len(passage.pieces) for passage in passages)
        pieces = numpy.full(shape, self.tokenizer.pad_token_id or 0)
        is_piece = numpy.zeros(shape, "int64")
        for row, passage in enumerate(passages):
            pieces[row, : len(passage.pieces)] = passage.pieces
            is_piece[row, : len(passage.pieces)] = 1
        firsts = [row * shape[1] + passage.firsts for row, passage in enumerate(passages)]
        ids, mask, places = (
            torch.as_tensor(array, device=self.device)
            for array in (pieces, is_piece, numpy.concatenate(firsts))
        )
        return self.model(input_ids=ids, attention_mask=mask).logits.flatten(0, 1)[places]

    def predict(self, passages: Sequence[Passage], *, threads: int = 1) -> list[ndarray]:
        """For each passage, the probabilities (words, tags)."""
        if not self._is_frozen:
            freeze(self.model.base_model, int8=self.int8)
            self._is_frozen = True

        def run(batch: ndarray) -> list[ndarray]:
            with torch.no_grad():
                probs = self.logits([passages[index] for index in batch]).softmax(dim=1)
            ends = numpy.cumsum([len(passages[index].firsts) for index in batch])
            return numpy.split(probs.cpu().numpy(), ends[:-1])

        order = numpy.argsort([-len(passage.pieces) for passage in passages], kind="stable")
        size = _PASSAGES_IN_BATCH[self.device.type]
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        with workers(threads if self.device.type == "cpu" else 1) as pool:
            results = [probs for batch in pool.map(run, batches) for probs in batch]
        return [results[place] for place in order.argsort()]

    def thaw(self) -> None:
        """Give the model back its ordinary layers, which `predict` replaces with packed ones."""
        thaw(self.model.base_model)
        self._is_frozen = False

    def save(self, folder: Path) -> None:
        """Write an ordinary Hugging Face tagger, in safetensors."""
        self.thaw()
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
