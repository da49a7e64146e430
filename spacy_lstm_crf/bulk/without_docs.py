"""Running a pipeline that holds only our recogniser, from strings to offsets, with no `Doc`s."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from spacy.attrs import ORTH
from spacy.language import Language
from spacy.util import minibatch

from ..models.encoder import encoder_of
from ..models.term_features import term_features_of
from ..pipeline import LSTMCRFRecognizer, LSTMCRFSpanRecognizer
from ..pipeline.by_label import values_for
from .splitting import has_plain_rules

# An entity's start and end in characters, its label, its probability if it has one, and whether
# that reaches `min_prob`. A NamedTuple would take longer to make, and to garbage-collect.
Finding = tuple[int, int, str, float | None, bool]


def can_skip_docs(nlp: Language) -> bool:
    """Whether all that `nlp` finds follows from its tokenizer's rules and the tokens' texts."""
    if len(nlp.pipeline) != 1 or not has_plain_rules(nlp.tokenizer):
        return False
    pipe: Any = nlp.pipeline[0][1]
    if type(pipe) is not LSTMCRFRecognizer and (
        type(pipe) is not LSTMCRFSpanRecognizer or pipe.annotate_ents
    ):
        return False
    encoder, features = encoder_of(pipe.model.layers[0]), term_features_of(pipe.model)
    return (
        type(nlp).make_doc is Language.make_doc
        and encoder is not None
        and encoder.vector_attr == ORTH
        and not (features and features.terms.token_patterns)
    )


class DoclessPipeline:
    """Finds exactly the entities that `nlp` finds, for which `can_skip_docs` must hold."""

    def __init__(self, nlp: Language) -> None:
        from .chunk_table import ChunkTable  # which imports Numba

        self._table = ChunkTable(nlp.tokenizer)
        self._batch_size = nlp.batch_size
        self.name = nlp.pipe_names[0]
        self._pipe: Any = nlp.get_pipe(self.name)

    def accepts(self, text: str) -> bool:
        """Whether `text` can be tokenized chunk by chunk, as nearly all can."""
        return not self._table.splitter.has_spanning_case(text)

    def __call__(
        self, texts: list[str], min_prob: dict[str, float], options: dict[str, Any]
    ) -> Iterator[list[Finding]]:
        """The entities of each text, in the order of the text. All must be accepted."""
        labels = self._pipe.labels
        least = values_for(min_prob, labels)
        for batch in minibatch(texts, self._batch_size):
            found, decoder, *_ = self._pipe.predict(self._table.tokenize(batch), **options)
            if isinstance(self._pipe, LSTMCRFSpanRecognizer):
                # A span group holds its scores as float32.
                decoder, found = decoder[0], found._replace(probs=found.probs.astype("float32"))
            tokens, lasts = decoder.constraints, found.ends - 1
            entities = list(
                zip(
                    tokens.char_starts[found.starts].tolist(),
                    (tokens.char_starts[lasts] + tokens.char_lengths[lasts]).tolist(),
                    map(labels.__getitem__, found.labels.tolist()),
                    [None if math.isnan(prob) else prob for prob in found.probs.tolist()],
                    (~(found.probs < least[found.labels])).tolist(),
                    strict=True,
                )
            )
            for first, last in pairwise(found.starts.searchsorted(tokens.doc_bounds).tolist()):
                yield entities[first:last]
