"""The encoder's settings, and the weights that they call for."""

from dataclasses import dataclass
from typing import Literal

from ..errors import InputError

Cell = Literal["paper", "coupled", "standard"]
WordDropout = Literal["frequency", "singletons", "none"]
# The shape of each named array. None is a size that depends on the data.
Shapes = dict[str, tuple[int | None, ...]]


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    """The arguments of `spacy_lstm_crf.BiLSTMEncoder.v1`, which docs/reference.md describes."""

    width: int
    lstm_width: int
    depth: int
    cell: Cell
    include_context: bool
    include_chars: bool
    char_embed_width: int
    char_width: int
    word_width: int
    max_words: int
    shape_width: int
    include_static_vectors: bool
    tune_vectors: bool
    word_dropout: WordDropout
    state_dropout_ratio: float
    whitening_power: float
    normalize_unicode: bool
    cased_words: bool
    project_vectors: bool
    dropout_per_token: bool
    use_int8: bool
    embed_rare_words: bool

    def __post_init__(self) -> None:
        for name in ("lstm_width", "char_width"):
            if (value := getattr(self, name)) < 2 or value % 2:
                raise InputError(f"{name} covers two directions, so it must be even, not {value}.")
        for name in ("depth", "char_embed_width", "max_words", "width", "word_width"):
            if (value := getattr(self, name)) < 1:
                raise InputError(f"{name} must be at least 1, not {value}.")
        if not abs(self.whitening_power) <= 1:
            raise InputError(f"whitening_power must be from -1 to 1, not {self.whitening_power}.")
        if not self.project_vectors and not self.tune_vectors:
            raise InputError("project_vectors = false has a meaning only with tune_vectors = true.")

    @property
    def input_width(self) -> int:
        """Of the learned part of a word's input to the BiLSTM."""
        return self.word_width + self.shape_width + self.char_width * self.include_chars

    def shapes(self) -> Shapes:
        """What `Encoder(self).state_dict()` holds, so that weights are checked without PyTorch."""
        shapes: Shapes = {
            "words.vector_mean": (None,),
            "words.whitening": (None, None),
            "words.vector_projection": (None, self.word_width),
            "vector_weight": (None, count_gates(self.cell) * self.lstm_width),
            "context.weight": (self.lstm_width, (1 + self.include_context) * self.width),
            "context.bias": (self.width,),
        }
        tables = {"words.embed": self.word_width, "words.shapes": self.shape_width}
        layers = {"lstm": (self.input_width, self.lstm_width // 2)}
        for level in range(self.depth - 1):
            layers[f"upper.{level}"] = self.lstm_width, self.lstm_width // 2
        if self.include_chars:
            tables["words.chars.embed"] = self.char_embed_width
            layers["words.chars.lstm"] = self.char_embed_width, self.char_width // 2
        for name, width in tables.items():
            shapes |= {f"{name}.weight": (None, width), f"{name}._extra_state": (2, None)}
        for name, (input_width, hidden) in layers.items():
            gates = count_gates(self.cell) * hidden
            shapes[f"{name}.weight"] = input_width, 2 * gates
            shapes[f"{name}.bias"] = (2 * gates,)
            shapes[f"{name}.recurrent"] = 2, hidden, gates
            shapes[f"{name}.peepholes"] = 2, hidden, 2 * hidden * (self.cell == "paper")
        return shapes


def count_gates(cell: Cell) -> int:
    """The candidate counts as one."""
    return 4 if cell == "standard" else 3
