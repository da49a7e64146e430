"""A Hugging Face model that gives each of spaCy's tokens a probability for each tag."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from ...nn.threads import workers
from .layers import freeze, thaw
from .loading import max_input_length, read_model, read_tokenizer, set_tags, tags_of

# A word's later subwords say little, and one long token must not fill a passage.
_MAX_SUBWORDS_IN_WORD = 16
# The subwords that the model reads at once, in training and in prediction, if it has room for them.
PASSAGE_SUBWORDS = 128
_PASSAGES_IN_BATCH = {"cpu": 4, "cuda": 128}


class Passage(NamedTuple):
    """Some consecutive words, as the model reads them."""

    subwords: ndarray  # Their ids, with the model's special tokens at either end.
    firsts: ndarray  # The index of each word's first subword.
    start: int  # The index of the first word in the text.


class PretrainedTagger:
    """An encoder with a tag for each word, read from the word's first subword.

    name: A folder, or a name on the Hub.
    tags: The tags of a new, untrained classifier. Without them, the model keeps its own.
    gpu_id: The GPU to run on, or -1 for the CPU.
    int8: Whether `predict` multiplies in 8 bits on a CPU.
    """

    def __init__(
        self, name: str, *, tags: Sequence[str] | None = None, gpu_id: int = -1, int8: bool = False
    ) -> None:
        self.model, self.tokenizer = read_model(name, tags), read_tokenizer(name)
        self.int8 = int8
        self._is_frozen = False
        self.use_gpu(gpu_id)
        marked = self.tokenizer("a", return_special_tokens_mask=True)
        inner = numpy.flatnonzero(numpy.array(marked["special_tokens_mask"]) == 0)
        self._opening = marked["input_ids"][: inner[0]]
        self._closing = marked["input_ids"][inner[-1] + 1 :]
        room = max_input_length(self.model) - len(self._opening) - len(self._closing)
        self._passage_size = min(PASSAGE_SUBWORDS, room)
        self._subwords_of = lru_cache(100_000)(self._split_word)

    @property
    def tags(self) -> list[str]:
        """The name of each of the classifier's outputs."""
        return tags_of(self.model.config)

    @tags.setter
    def tags(self, tags: Sequence[str]) -> None:
        set_tags(self.model.config, tags)

    def use_gpu(self, gpu_id: int) -> None:
        """Move the model to this GPU, or to the CPU for -1."""
        self.thaw()
        self.device = torch.device("cuda", gpu_id) if gpu_id >= 0 else torch.device("cpu")
        self.model.to(self.device).eval()

    def _split_word(self, word: str) -> list[int]:
        # The space makes it a word's start. A user's "[SEP]" is text, not a special token.
        subwords = self.tokenizer.encode(
            f" {word[:100]}", add_special_tokens=False, split_special_tokens=True
        )
        return subwords[: min(_MAX_SUBWORDS_IN_WORD, self._passage_size)] or [
            self.tokenizer.unk_token_id or 0
        ]

    def passages(
        self, words: Sequence[str], breaks: ndarray, *, first_share: float = 1.0
    ) -> Iterator[Passage]:
        """Cut a text at those `breaks`, such as sentence starts, that leave passages of one size.

        `first_share` shortens the first passage, and so moves all of the cuts.
        """
        subwords = [self._subwords_of(word) for word in words]
        offsets = numpy.cumsum([0, *map(len, subwords)])
        breaks = numpy.append(breaks, len(words))
        start = 0
        while start < len(words):
            left = offsets[-1] - offsets[start]
            end = int(offsets.searchsorted(offsets[start] + self._passage_size, side="right")) - 1
            if end < len(words):
                fitting = breaks[breaks.searchsorted(start + 1) : breaks.searchsorted(end + 1)]
                size = left / -(-left // self._passage_size) * (1.0 if start else first_share)
                if len(fitting):
                    end = int(fitting[abs(offsets[fitting] - offsets[start] - size).argmin()])
            joined = [subword for word in subwords[start:end] for subword in word]
            firsts = offsets[start:end] - offsets[start] + len(self._opening)
            yield Passage(numpy.array(self._opening + joined + self._closing), firsts, start)
            start = end

    def _run(self, passages: Sequence[Passage], **options: bool) -> tuple[Any, Tensor]:
        """The model's padded output, and where each word is among its flattened subwords."""
        shape = len(passages), max(len(passage.subwords) for passage in passages)
        subwords = numpy.full(shape, self.tokenizer.pad_token_id or 0)
        is_subword = numpy.zeros(shape, "int64")
        for row, passage in enumerate(passages):
            subwords[row, : len(passage.subwords)] = passage.subwords
            is_subword[row, : len(passage.subwords)] = 1
        firsts = [row * shape[1] + passage.firsts for row, passage in enumerate(passages)]
        ids, mask, places = (
            torch.as_tensor(array, device=self.device)
            for array in (subwords, is_subword, numpy.concatenate(firsts))
        )
        return self.model(input_ids=ids, attention_mask=mask, **options), places

    def logits(self, passages: Sequence[Passage]) -> Tensor:
        """The score of each tag for each word, with the shape (words of all passages, tags)."""
        output, places = self._run(passages)
        return output.logits.flatten(0, 1)[places]

    def predict(self, passages: Sequence[Passage], *, threads: int = 1) -> list[ndarray]:
        """For each passage, the probabilities (words, tags)."""
        return self._map(lambda batch: self.logits(batch).softmax(dim=1), passages, threads)

    def states(self, passages: Sequence[Passage], layer: int, *, threads: int = 1) -> list[ndarray]:
        """For each passage, the states of `layer` beside the logits: (words, width + tags)."""

        def read(batch: Sequence[Passage]) -> Tensor:
            output, places = self._run(batch, output_hidden_states=True)
            joined = torch.cat([output.hidden_states[layer], output.logits], dim=2)
            return joined.flatten(0, 1)[places]

        return self._map(read, passages, threads)

    def _map(
        self, read: Callable[[Sequence[Passage]], Tensor], passages: Sequence[Passage], threads: int
    ) -> list[ndarray]:
        """Call `read` on batches of passages of similar length, and give each passage its rows."""
        if not self._is_frozen:
            freeze(self.model.base_model, int8=self.int8)
            self._is_frozen = True

        def run(batch: ndarray) -> list[ndarray]:
            with torch.no_grad():
                rows = read([passages[index] for index in batch])
            ends = numpy.cumsum([len(passages[index].firsts) for index in batch])
            return numpy.split(rows.cpu().numpy(), ends[:-1])

        order = numpy.argsort([-len(passage.subwords) for passage in passages], kind="stable")
        size = _PASSAGES_IN_BATCH[self.device.type]
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        with workers(threads if self.device.type == "cpu" else 1) as pool:
            results = [rows for batch in pool.map(run, batches) for rows in batch]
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
