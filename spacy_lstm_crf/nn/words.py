"""A word's input to the BiLSTM: characters, a learned embedding, its shape and its vector."""

import numpy
import torch
from numpy import ndarray
from torch import Tensor, nn

from .bilstm import BiLSTM, uniform
from .dropout import keep_rows
from .embedding import GrowingEmbedding
from .inputs import Words, final_states
from .matmul import multiply
from .settings import Cell, EncoderSettings

_MAX_CHARS = 20_000
_MAX_SHAPES = 5_000
# How often training hides a character, a shape or a vector, to prepare for unknown ones.
_HIDE_CHAR = 0.01
_HIDE_SHAPE = 0.02
_HIDE_VECTOR = 0.05


class CharEncoder(nn.Module):
    """The final states of a BiLSTM over each word's characters."""

    def __init__(self, *, embed_width: int, hidden_width: int, cell: Cell) -> None:
        super().__init__()
        self.embed = GrowingEmbedding(width=embed_width, max_rows=_MAX_CHARS, init_scale=1.0)
        self.lstm = BiLSTM(input_width=embed_width, hidden_width=hidden_width, cell=cell)

    def forward(self, words: Words, *, train: bool) -> Tensor:
        rows = self.embed.find(words.chars)
        if train:
            rows = rows * keep_rows(rows, _HIDE_CHAR)
        distinct, places = rows.unique(return_inverse=True)
        gates = self.lstm.preactivations(self.embed(distinct)).index_select(0, places)
        states = self.lstm.states(gates, words.char_lengths)
        finals = torch.as_tensor(final_states(words.char_lengths), device=states.device)
        return states.view(2 * len(states), -1).index_select(0, finals).view(len(words.keys), -1)


class WordEncoder(nn.Module):
    """Gives each word the learned part of its input, and its whitened static vector.

    With `tune_vectors` the vector is not whitened, but projected, if at all, and added to the
    embedding, which makes the embedding a learned offset to it.
    """

    vector_mean: Tensor
    whitening: Tensor

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.embed = GrowingEmbedding(
            width=settings.word_width, max_rows=settings.max_words, init_scale=0.05
        )
        self.shapes = GrowingEmbedding(
            width=settings.shape_width, max_rows=_MAX_SHAPES, init_scale=0.3
        )
        self.chars: CharEncoder | None = None
        if settings.include_chars:
            self.chars = CharEncoder(
                embed_width=settings.char_embed_width,
                hidden_width=settings.char_width // 2,
                cell=settings.cell,
            )
        self.tune_vectors = settings.tune_vectors
        self.project_vectors = settings.project_vectors
        self.word_dropout = settings.word_dropout
        self.register_buffer("vector_mean", torch.zeros(0))
        self.register_buffer("whitening", torch.zeros(0, 0))
        self.vector_projection = nn.Parameter(torch.zeros(0, settings.word_width))

    def initialize(self, mean: ndarray, whitening: ndarray) -> None:
        for table in self.modules():
            if isinstance(table, GrowingEmbedding):
                table.learn_keys(numpy.zeros(0, "int64"))  # makes the row for unknown keys
        self.vector_mean = torch.as_tensor(mean).to(self.vector_mean)
        self.whitening = torch.as_tensor(whitening).to(self.whitening)
        if self.tune_vectors:
            projection = self.vector_projection
            shape = len(mean), projection.shape[1]
            start = uniform(*shape, fan_in=len(mean)) if self._projects else torch.eye(*shape)
            projection.data = start.to(projection)

    @property
    def _projects(self) -> bool:
        return self.project_vectors or len(self.vector_mean) != self.vector_projection.shape[1]

    def learn_keys(self, words: Words) -> None:
        """Give rows to a batch's new shapes and characters, and to its words but the rare ones."""
        self.embed.learn_keys(words.keys if words.is_rare is None else words.keys[~words.is_rare])
        self.shapes.learn_keys(words.shapes)
        if self.chars:
            self.chars.embed.learn_keys(words.chars)

    def _unknown_probs(self, words: Words) -> Tensor:
        """How often each word's embedding is replaced by that of an unknown word."""
        if self.word_dropout == "none":
            return torch.zeros(len(words.keys))
        if words.counts is None:
            return torch.full(words.keys.shape, 0.35 if self.word_dropout == "frequency" else 0.05)
        counts = torch.from_numpy(words.counts)
        if self.word_dropout == "singletons":
            return 0.5 * (counts == 1)
        return 0.25 + 0.75 / (1 + 0.5 * counts)

    def forward(self, words: Words, *, train: bool) -> tuple[Tensor, Tensor]:
        """(words, the settings' input_width) and (words, the vectors' width or 0)."""
        rows, shapes = self.embed.find(words.keys), self.shapes.find(words.shapes)
        vectors = torch.as_tensor(words.vectors).to(self.whitening)
        if vectors.numel() and not self.tune_vectors:
            vectors = multiply(vectors, self.whitening)
        if train:
            rows = rows * keep_rows(rows, self._unknown_probs(words).to(rows.device))
            shapes = shapes * keep_rows(shapes, _HIDE_SHAPE)
            if self.word_dropout != "none":
                vectors = vectors * keep_rows(vectors, _HIDE_VECTOR)[:, None]
        embedded = self.embed(rows)
        if words.is_rare is not None:
            # A pretrained row that had changed would show that its word was in the training data.
            is_fixed = torch.as_tensor(words.is_rare, device=rows.device) & (rows != 0)
            embedded = torch.where(is_fixed[:, None], embedded.detach(), embedded)
        parts = [embedded, self.shapes(shapes)]
        if self.tune_vectors:
            parts[0] = parts[0] + (vectors @ self.vector_projection if self._projects else vectors)
            vectors = vectors[:, :0]
        if self.chars:
            parts.append(self.chars(words, train=train))
        return torch.cat(parts, dim=1), vectors
