"""`spacy_lstm_crf.BiLSTMEncoder.v1`: the BiLSTM as an ordinary tok2vec."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import InputError
from ..nn.inputs import Text
from ..nn.settings import Cell, EncoderSettings, WordDropout
from .compact_vectors import CompactVectors, Layout
from .cuts import CutText, chunks, cut
from .features import WordReader, mention_keys, shared_vocab
from .fingerprint import Fingerprint, check_vectors, take_fingerprint
from .rare_words import RareWords
from .vectors import fit_vectors, vector_width, vectors_state
from .weights import Arrays, Weights

if TYPE_CHECKING:
    from .frozen import FrozenEncoder

# Tokens whose words are looked up at once when predicting.
_CPU_CHUNK = 16384
_GPU_CHUNK = 32768
_LAYOUT = "compact_vectors.layout"


@registry.architectures("spacy_lstm_crf.BiLSTMEncoder.v1")
def build_bilstm_encoder(
    *,
    width: int = 128,
    lstm_width: int = 256,
    depth: int = 1,
    cell: Cell = "coupled",
    include_context: bool = True,
    include_chars: bool = True,
    char_embed_width: int = 32,
    char_width: int = 96,
    word_width: int = 32,
    max_words: int = 50_000,
    shape_width: int = 16,
    include_static_vectors: bool = True,
    tune_vectors: bool = False,
    word_dropout: WordDropout = "frequency",
    state_dropout_ratio: float = 0.6,
    whitening_power: float = -0.35,
    normalize_unicode: bool = False,
    cased_words: bool = False,
    project_vectors: bool = True,
    dropout_per_token: bool = False,
    use_int8: bool = False,
    embed_rare_words: bool = False,
) -> Model[list[Doc], list[Floats2d]]:
    """A tok2vec that encodes each token in `width` values. docs/reference.md has the settings."""
    settings = EncoderSettings(**locals())
    return Model(
        "bilstm_encoder",
        _forward,
        init=_init,
        dims={"nO": width},
        # Thinc's `set_dropout_rate` sets the first of these.
        attrs={"dropout_rate": 0.0, "resize_output": refuse_parser},
        shims=[EncoderWeights(settings)],
    )


def refuse_parser(model: Model, n_moves: int) -> None:
    """spaCy's `ner` and `parser` call their model's `resize_output` before anything else."""
    raise InputError(
        'This architecture needs factory = "lstm_crf_ner", without the settings moves and '
        "update_with_oracle_cut_size. To convert a config, run: "
        "spacy lstm-crf init-config NEW.cfg --from OLD.cfg"
    )


class EncoderWeights(Weights["FrozenEncoder"]):
    """The encoder's weights, with what else it knows of its training data and vectors."""

    sized_by_data = "words.embed.weight"

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings.shapes())
        self.settings = settings
        self._counts: dict[int, int] = {}
        self._rare_words = RareWords()
        self._was_given_vectors = False
        self._set_vectors(numpy.zeros(0, "float32"), Fingerprint())

    def _set_vectors(
        self, mean: numpy.ndarray, fingerprint: Fingerprint, layout: Layout | None = None
    ) -> None:
        self._fingerprint = fingerprint
        self.compact_layout = layout  # of the compact vectors that the weights are for, if any
        self._reader = WordReader(self.settings, mean, fingerprint.attr.item())
        self._accepted_vectors: tuple | None = None

    @property
    def vector_attr(self) -> int:
        """The attribute of a word that its vector is filed under."""
        return self._reader.vector_attr

    @property
    def reads_vocab_vectors(self) -> bool:
        return bool(len(self._reader.vector_mean)) and not self.compact_layout

    def require_compact_vectors(self) -> CompactVectors:
        """The vectors of `compact_layout`. The component saves them apart from the weights."""
        if not self._reader.compact_vectors:
            raise InputError(
                "These weights are from a compact pipeline, and were loaded without its vectors. "
                "Load the whole component."
            )
        return self._reader.compact_vectors

    def read_compact_vectors(self, source: Path | bytes, what: str) -> None:
        """Load them, after the weights. `what` names `source` in errors."""
        vectors = CompactVectors.read(source, cast(Layout, self.compact_layout), what)
        self._reader = self._reader._replace(compact_vectors=vectors)

    def make_compact(self, vectors: CompactVectors, restore: numpy.ndarray) -> None:
        """Use `vectors` from now on. Times `restore`, each approximates a centred vector."""
        mean, whitening = numpy.zeros(len(restore), "float32"), self.arrays["words.whitening"]
        changed = {"words.vector_mean": mean, "words.whitening": restore @ whitening}
        self._set_arrays(self.arrays | changed)
        self._set_vectors(mean, Fingerprint(attr=self._fingerprint.attr), vectors.layout)
        self._reader = self._reader._replace(compact_vectors=vectors)

    def _build_module(self) -> Any:
        from ..nn.encoder import Encoder

        return Encoder(self.settings)

    def _freeze(self) -> "FrozenEncoder":
        from .frozen import FrozenEncoder

        return FrozenEncoder(self.arrays, self._reader)

    def initialize(self, vocab: Vocab) -> None:
        """Start from fresh random weights, for the vectors of `vocab`."""
        vocab = vocab if self.settings.include_static_vectors else Vocab()
        self._set_arrays({})
        self._counts, self._rare_words = {}, RareWords()
        self._was_given_vectors = bool(vector_width(vocab))
        self._adopt_vectors(vocab)

    def _adopt_vectors(self, vocab: Vocab) -> None:
        settings, width = self.settings, vector_width(vocab)
        power = 0.0 if settings.tune_vectors else settings.whitening_power
        mean, whitening = fit_vectors(vocab, power=power)
        self.module.initialize(mean, whitening)
        self.weights_changed()
        self._set_vectors(mean, take_fingerprint(vocab) if width else Fingerprint())

    def count_words(self, counts: Mapping[str, int]) -> None:
        """Let word dropout depend on how often each text is in the training data."""
        self._counts = self._reader.count_keys(counts)

    def check_vectors(self, vocab: Vocab) -> None:
        """Raise InputError unless `vocab` has the vectors of our training."""
        state = vectors_state(vocab)
        if state != self._accepted_vectors and not self.compact_layout:
            check_vectors(vocab, len(self._reader.vector_mean), self._fingerprint)
            self._accepted_vectors = state

    def stream(self, docs: list[Doc]) -> Iterator[Floats2d]:
        """The states of all the docs' tokens, in order, a few windows at a time."""
        if not docs:
            return
        whole, vocab = cut(docs), self._checked_vocab(docs)
        for windows in chunks(whole.windows, _CPU_CHUNK if self.uses_kernels else _GPU_CHUNK):
            text = whole.part(windows)
            if self.uses_kernels:
                yield from cast(Iterator[Floats2d], self.frozen(vocab, text))
            else:
                yield self.trainable.run(self._describe(vocab, text))[0]

    def encode_for_update(self, docs: list[Doc], dropout_prob: float) -> tuple[Floats2d, Callable]:
        """The states of all the docs' tokens, and a callback for a list of their one gradient."""
        if self.compact_layout:
            raise InputError(
                "This pipeline was packaged with --compact, so it cannot be trained further. "
                "Train the one that it was packaged from."
            )
        vocab = self._checked_vocab(docs)
        if self._was_given_vectors and vector_width(vocab) and not len(self._reader.vector_mean):
            # After `initialize`, spaCy has loaded weights that were pretrained without vectors.
            self._adopt_vectors(vocab)
        text = self.describe(docs)
        if not self.settings.embed_rare_words:
            text.words.is_rare = self._rare_words.update(docs, text)
        self.module.words.learn_keys(text.words)
        self.weights_changed()
        (states,), backprop = self.trainable.run_for_update(
            text, train=True, dropout_prob=dropout_prob
        )
        return states, backprop

    def describe(self, docs: list[Doc]) -> Text:
        """The input of the PyTorch module for training on `docs`."""
        text = self._describe(self._checked_vocab(docs), cut(docs))
        if self._counts:
            keys = text.words.keys.tolist()
            text.words.counts = numpy.array([self._counts.get(key, 1) for key in keys])
        return text

    def _checked_vocab(self, docs: list[Doc]) -> Vocab:
        if not self.is_initialized:
            raise InputError("The BiLSTM encoder has no weights. Initialize its component first.")
        if self.compact_layout:
            self.require_compact_vectors()
        vocab = shared_vocab(docs)
        self.check_vectors(vocab)
        return vocab

    def _describe(self, vocab: Vocab, text: CutText) -> Text:
        orths, word_ids = numpy.unique(text.orths, return_inverse=True)
        words = self._reader.describe(vocab, orths)
        keys = mention_keys(words.lowers[word_ids], text.windows)
        mentions = numpy.unique(keys, return_inverse=True)[1]
        return Text(words, word_ids, numpy.diff(text.segments), mentions)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_accepted_vectors": None, "_rare_words": RareWords()}

    def to_arrays(self) -> Arrays:
        layout = {_LAYOUT: numpy.array(self.compact_layout, "int64")} if self.compact_layout else {}
        return self.arrays | self._fingerprint.to_arrays() | layout

    def from_arrays(self, arrays: Arrays) -> None:
        layout = Layout(*arrays.pop(_LAYOUT).tolist()) if _LAYOUT in arrays else None
        # Format 1 has no fingerprint, and gets the blank one.
        blank = Fingerprint().to_arrays()
        super().from_arrays({name: array for name, array in arrays.items() if name not in blank})
        mean = self.arrays.get("words.vector_mean", numpy.zeros(0, "float32"))
        earlier = self._reader.compact_vectors
        self._set_vectors(mean, Fingerprint.from_arrays(blank | arrays), layout)
        if earlier and earlier.layout == layout:
            self._reader = self._reader._replace(compact_vectors=earlier)


def encoder_of(model: Model) -> EncoderWeights | None:
    """The weights of `model`, if it is our encoder."""
    return next((shim for shim in model.shims if isinstance(shim, EncoderWeights)), None)


def find_encoders(model: Model) -> list[EncoderWeights]:
    """Our encoders among a model's layers."""
    return [encoder for node in model.walk() if (encoder := encoder_of(node))]


def _init(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    cast(EncoderWeights, encoder_of(model)).initialize(X[0].vocab if X else Vocab())


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    encoder, xp = cast(EncoderWeights, encoder_of(model)), model.ops.xp
    ends = numpy.cumsum([len(doc) for doc in docs])[:-1].tolist()
    if not any(docs):
        return [model.ops.alloc2f(0, model.get_dim("nO")) for _ in docs], lambda d_states: []
    if not is_train:
        return xp.split(xp.concatenate(list(encoder.stream(docs))), ends), lambda d_states: []

    states, backprop_states = encoder.encode_for_update(docs, model.attrs["dropout_rate"] or 0.0)

    def backprop(d_states: list[Floats2d]) -> list[Doc]:
        backprop_states([xp.concatenate(d_states)])
        return []

    return xp.split(states, ends), backprop
