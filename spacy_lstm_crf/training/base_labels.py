"""Keeping a pipeline's old labels when the new training data leaves them out."""

from functools import cached_property
from pathlib import Path

from spacy.attrs import ENT_TYPE
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Corpus
from spacy.training.corpus import walk_corpus

from ..annotation import INCORRECT_SPANS, without_annotation
from ..errors import InputError
from ..loading import load_pipeline
from ..pipeline import LSTMCRFRecognizer
from ..vectors.compacting import refuse_compact


def load_base(base: str) -> tuple[Language, LSTMCRFRecognizer]:
    """A pipeline to fine-tune, and its last `lstm_crf_ner`."""
    nlp = load_pipeline(base)
    refuse_compact(nlp.meta, base, "--base")
    recognizers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, LSTMCRFRecognizer)]
    if not recognizers:
        raise InputError(
            f"{base} has no lstm_crf_ner component to fine-tune; it has {nlp.pipe_names}. "
            "To use only its word vectors, pass it as --vectors."
        )
    return nlp, recognizers[-1]


class BaseLabeller:
    """Adds the base pipeline's entities to docs, for the labels that the training data never uses.

    An O in such data means only "none of the new labels". Training on it as it is would unlearn
    the old ones, and leaving it unknown would let them drift.
    """

    def __init__(self, base: str, train: Path) -> None:
        self.base, self.train = base, train

    @cached_property
    def _teacher(self) -> tuple[Language, set[str]]:
        nlp, ner = load_base(self.base)
        docs = Corpus(self.train).read_docbin(nlp.vocab, walk_corpus(self.train, ".spacy"))
        return nlp, set(ner.labels) - {ent.label_ for doc in docs for ent in doc.ents}

    def annotate(self, doc: Doc) -> None:
        nlp, labels = self._teacher
        copy = without_annotation(doc, vocab=nlp.vocab)
        copy.ents = [Span(copy, ent.start, ent.end, ent.label_) for ent in doc.ents]
        taken = doc.to_array(ENT_TYPE) != 0
        rejected = {(s.start, s.end, s.label_) for s in doc.spans.get(INCORRECT_SPANS, ())}
        added = [
            Span(doc, ent.start, ent.end, ent.label_)
            for ent in nlp(copy).ents
            if ent.label_ in labels
            and not taken[ent.start : ent.end].any()
            and (ent.start, ent.end, ent.label_) not in rejected
        ]
        doc.set_ents(added, default="unmodified")
