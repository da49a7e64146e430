"""`lstm_crf_teacher`: a Hugging Face tagger as a spaCy component that sets entities."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import get_current_ops

from ...crf.tags import tag_set
from ...errors import InputError
from ...models import TagScores
from ...pipeline.annotate import write_entities, write_span_group
from ...pipeline.constraints import Constraints
from ...pipeline.decoding import Decoder
from .tags import biluo_scores, labels_of, visible_words

_LEAST_CANDIDATE_PROB = 0.05


@Language.factory(
    "lstm_crf_teacher",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "span._.ner_prob"],
    default_config={"strict": False, "spans_key": None, "int8": False, "adjacency_penalty": 0.0},
)
def make_teacher(
    nlp: Language,
    name: str,
    strict: bool,
    spans_key: str | None,
    int8: bool,
    adjacency_penalty: float,
) -> "HubTeacher":
    """Make the component in which `train` saves a Hugging Face teacher.

    strict: Whether only a B tag can open an entity. If not, an I tag can too, as in IOB1.
    spans_key: Where in `doc.spans` to put every span with a probability of 0.05 or more.
    int8: Whether to multiply in 8 bits on a CPU, which is faster and a little less exact.
    adjacency_penalty: What an entity loses in log probability for starting where another ends.
    """
    return HubTeacher(
        name, strict=strict, spans_key=spans_key, int8=int8, adjacency_penalty=adjacency_penalty
    )


class HubTeacher:
    """Decodes the tagger's probabilities under the CRF's rules, so that every entity is legal."""

    def __init__(
        self,
        name: str,
        *,
        strict: bool,
        spans_key: str | None,
        int8: bool,
        adjacency_penalty: float,
    ) -> None:
        self.name, self.strict, self.spans_key, self.int8 = name, strict, spans_key, int8
        self.adjacency_penalty = adjacency_penalty
        self.threads = 1
        self.tagger: Any = None  # A `PretrainedTagger`, which `train` or `from_disk` sets.

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(labels_of(self.tagger.tags)) if self.tagger else ()

    def _require_tagger(self) -> None:
        if self.tagger is None:
            raise InputError(f"'{self.name}' has no model. `train --teacher` makes and saves one.")

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(
        self, docs: Iterable[Doc], *, batch_size: int = 128, spans_key: str | None = None
    ) -> Iterator[Doc]:
        """Yield the docs with their entities. `spans_key` overrides that setting for this call."""
        self._require_tagger()
        for batch in minibatch(docs, batch_size):
            self._annotate(batch, spans_key or self.spans_key)
            yield from batch

    def _annotate(self, docs: Sequence[Doc], spans_key: str | None) -> None:
        tagger, labels = self.tagger, self.labels
        tags = tag_set(len(labels))
        constraints = Constraints(docs, tags)
        texts = [visible_words(doc) for doc in docs]
        passages = [each for _, words, breaks in texts for each in tagger.passages(words, breaks)]
        probs = tagger.predict(passages, threads=self.threads)
        rows = numpy.concatenate([numpy.zeros((0, len(tagger.tags)), "float32"), *probs])
        # The model never sees whitespace tokens. With no scores, they follow their neighbours.
        emissions: Any = numpy.zeros((len(constraints.rules), tags.n_tags), "float32")
        for (places, _, _), start in zip(texts, constraints.doc_bounds, strict=False):
            own, rows = numpy.split(rows, [len(places)])
            emissions[start + places] = biluo_scores(own, tagger.tags, strict=self.strict)
        transitions: Any = numpy.zeros((tags.n_tags + 1, tags.n_tags + 1), "float32")
        transitions[:-1, :-1] -= self.adjacency_penalty * numpy.outer(
            tags.ends_entity, tags.starts_entity
        )
        decoder = Decoder(TagScores(emissions, transitions), constraints, labels, 1.0)
        write_entities(docs, decoder.entities(probs=True), constraints, labels, self.name)
        if spans_key is not None:
            for doc, found in zip(docs, decoder.candidates(_LEAST_CANDIDATE_PROB), strict=True):
                write_span_group(doc, spans_key, found)

    def to_disk(self, path: Path, *, exclude: Sequence[str] = ()) -> None:
        self._require_tagger()
        self.tagger.save(path)

    def from_disk(self, path: Path, *, exclude: Sequence[str] = ()) -> "HubTeacher":
        from .tagger import PretrainedTagger

        ops = get_current_ops()
        # Thinc leaves `ops.device_id` at 0 whichever GPU it chose, but it does tell CuPy.
        gpu_id = ops.xp.cuda.runtime.getDevice() if ops.name == "cupy" else -1
        self.tagger = PretrainedTagger(str(path), gpu_id=gpu_id, int8=self.int8)
        return self
