"""`spacy_lstm_crf.Corpus.v1`: training examples that keep both documents and sentences."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Corpus, Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry
from spacy.vocab import Vocab

from ..annotation import INSIDE, without_annotation
from ..errors import InputError
from ..models.cuts import MAX_WINDOW, cut
from ..models.rare_words import TEXT_ID, text_id
from ..pipeline import spans_key_of
from .augmentation import as_raw_text
from .base_labels import BaseLabeller


@registry.readers("spacy_lstm_crf.Corpus.v1")
def create_corpus(
    path: Path | None,
    raw_copies: bool = False,
    base: str | None = None,
    train: Path | None = None,
    augmenter: Callable[[Language, Example], Iterable[Example]] | None = None,
    max_length: int = 0,
    limit: int = 0,
    gold_preproc: bool = False,
) -> Callable[[Language], Iterable[Example]]:
    """Read `.spacy` files. docs/reference.md describes the settings."""
    if path is None:
        raise InputError("A corpus has no path. Pass --paths.train and --paths.dev.")
    labeller = BaseLabeller(base, train or path) if base else None

    def read(nlp: Language) -> Iterator[Example]:
        if not Path(path).exists():
            raise InputError(f"{path} does not exist.")
        if Path(path).is_file() and Path(path).suffix != ".spacy":
            raise InputError(f"{path} is no .spacy file. Make one with `spacy lstm-crf convert`.")
        generator = random.Random(0)
        key = spans_key_of(nlp)
        for doc in Corpus(path, limit=limit).read_docbin(nlp.vocab, walk_corpus(path, ".spacy")):
            whole = text_id(doc)
            for reference in _pieces(doc, max_length, by_sentence=gold_preproc):
                if labeller:
                    labeller.annotate(reference)
                examples = [gold_example(reference, key)]
                if raw_copies:
                    examples.append(Example(as_raw_text(nlp, reference, generator), reference))
                for example in examples:
                    example.predicted.user_data[TEXT_ID] = whole
                    yield from augmenter(nlp, example) if augmenter else [example]

    return read


def _pieces(doc: Doc, max_length: int, *, by_sentence: bool) -> Iterator[Doc]:
    """As in `spacy.Corpus.v1`, a doc that is too long gives those of its sentences that are not."""
    pieces: Iterable[Doc] = [doc]
    if (by_sentence or 0 < max_length <= len(doc)) and doc.has_annotation("SENT_START"):
        pieces = _cut_at(doc, numpy.array([*(sentence.start for sentence in doc.sents), len(doc)]))
    for piece in pieces:
        if not 0 < max_length <= len(piece):
            yield from split_long_doc(piece)


def gold_example(reference: Doc, spans_key: str | None, vocab: Vocab | None = None) -> Example:
    """An example on the reference's own tokens. With `spans_key`, flat data gets that group."""
    if spans_key and spans_key not in reference.spans and reference.has_annotation("ENT_IOB"):
        reference.spans[spans_key] = list(reference.ents)
    return Example(without_annotation(reference, vocab=vocab), reference)


def split_long_doc(doc: Doc) -> Iterator[Doc]:
    """Cut a doc into its windows, which the model reads apart anyway, but never in an entity."""
    if len(doc) <= MAX_WINDOW:
        yield doc
    else:
        yield from _cut_at(doc, cut([doc]).windows)


def _cut_at(doc: Doc, wanted: numpy.ndarray) -> Iterator[Doc]:
    """Each of the bounds `wanted` moves on to the end of any entity that it is in."""
    outside = numpy.append(doc.to_array(ENT_IOB) != INSIDE, True)
    for spans in doc.spans.values():
        for span in spans:
            outside[span.start + 1 : span.end] &= len(span) > MAX_WINDOW // 10
    places = outside.nonzero()[0]
    bounds = numpy.unique(places[places.searchsorted(wanted)])
    attrs = list(doc._get_array_attrs())
    array = doc.to_array(attrs)
    by_piece = defaultdict(list)
    for key, spans in doc.spans.items():
        for span in spans:
            by_piece[key, bounds.searchsorted(span.start, side="right") - 1].append(span)
    for place, (start, end) in enumerate(pairwise(bounds.tolist())):
        piece = doc[start:end].as_doc(array_head=attrs, array=array)  # type: ignore[call-arg]
        for key in doc.spans:
            piece.spans[key] = [
                Span(piece, span.start - start, span.end - start, span.label)
                for span in by_piece[key, place]
                if span.end <= end
            ]
        yield piece
