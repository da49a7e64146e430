"""From the combined answer for a passage to a document that the student can train on."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.tokens import Doc, DocBin, Span
from spacy.training import minibatch_by_words
from spacy.util import filter_spans

from ..annotation import ALL_SPANS, INSIDE, all_spans, leave_open
from ..corpus.repeats import WORD
from .protocol import ScoredSpan

WORDS_IN_SHARD = 50_000
# A sentence with this many words is kept out of the raw text by `corpus.repeats.Repeats`.
_LONG_SENTENCE = 8
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


class ShortSentences:
    """The sentences of held-out `docs` that are too short for their passage to be left out."""

    def __init__(self, docs: Iterable[Doc]) -> None:
        every = (_words(doc.text[start:end]) for doc in docs for start, end in _sentences(doc))
        self._known = {words for words in every if 0 < len(words) < _LONG_SENTENCE}

    def find(self, doc: Doc) -> numpy.ndarray:
        """For each token of `doc`, whether it is in one of these sentences."""
        text, starts = doc.text, doc.to_array("IDX")
        flags = numpy.zeros(len(doc), bool)
        for start, end in _sentences(doc) if self._known else ():
            if _words(text[start:end]) in self._known:
                flags[starts.searchsorted(start) : starts.searchsorted(end)] = True
        return flags


def _words(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(text.casefold()))


def _sentences(doc: Doc) -> list[tuple[int, int]]:
    """Character ranges: the doc's own sentences, its lines, and its text between full stops."""
    own = doc.sents if doc.has_annotation("SENT_START") else ()
    found = [*_SENTENCE.finditer(doc.text), *re.finditer(r".+", doc.text)]
    return [*((span.start_char, span.end_char) for span in own), *(m.span() for m in found)]


def pseudo_label(
    doc: Doc,
    spans: Sequence[ScoredSpan],
    *,
    only_labels: Collection[str] | None = None,
    without: ShortSentences | None = None,
) -> Doc:
    """Annotate `doc`, and return it in the form of an annotated corpus.

    doc: The passage, in the student's tokens. It is changed.
    spans: The entities. The tokens of a span that has no label, or that misses the doc's token
        boundaries, are masked from the loss. All other tokens are `O`.
    only_labels: The labels that the sources of `spans` know, if the student learns others too.
        Tokens outside the entities are then unknown for those others.
    without: Sentences to remove.
    """
    starts, lengths = doc.to_array(["IDX", "LENGTH"]).astype("int64").T
    is_masked, entities = numpy.zeros(len(doc), bool), []
    for start, end, label, _, _ in spans:
        is_masked[(starts + lengths).searchsorted(start, "right") : starts.searchsorted(end)] = True
        if label and (span := doc.char_span(start, end, label)) is not None:
            entities.append(span)
    outermost = filter_spans(entities)
    for span in outermost:
        is_masked[span.start : span.end] = False
    masked = [doc[place : place + 1] for place in is_masked.nonzero()[0].tolist()]
    doc.set_ents(outermost, missing=masked, default="outside")

    is_dropped = without.find(doc) if without else numpy.zeros(len(doc), bool)
    for span in outermost:  # An entity is kept or dropped whole.
        is_dropped[span.start : span.end] = is_dropped[span.start : span.end].any()
    is_kept = ~is_dropped & (doc.to_array("IS_SPACE") == 0)
    result = _only_tokens(doc, is_kept.nonzero()[0].tolist())
    if len(outermost) < len(entities):  # A nested student also learns the inner ones.
        place = numpy.concatenate([[0], is_kept.cumsum()]).tolist()
        moved = ((place[span.start], place[span.end], span.label_) for span in entities)
        result.spans[ALL_SPANS] = [Span(result, *span) for span in moved if span[0] < span[1]]
    return result if only_labels is None else leave_open(result, sorted(only_labels))


def _only_tokens(doc: Doc, places: list[int]) -> Doc:
    """A doc of the tokens at `places`, in which line breaks have become sentence starts.

    A line starts a sentence, unless it goes on in lower case or inside an entity. Training puts
    line breaks back in its raw copies, so the student learns both forms.
    """
    if len(places) == len(doc):
        return doc
    if not places:
        return Doc(doc.vocab)
    tokens = [doc[place] for place in places]
    spaces = [after.idx > token.idx + len(token) for token, after in pairwise(tokens)]
    starts = [True]
    for token, after in pairwise(tokens):
        is_new_line = "\n" in doc[token.i + 1 : after.i].text_with_ws
        goes_on = after.is_lower or after.ent_iob == INSIDE
        starts.append(bool(after.is_sent_start) or (is_new_line and not goes_on))
    plain = Doc(
        doc.vocab,
        words=[token.text for token in tokens],
        spaces=[*spaces, False],
        sent_starts=[start or None for start in starts],
    )
    columns: Any = doc.to_array([ENT_IOB, ENT_TYPE])
    return plain.from_array([ENT_IOB, ENT_TYPE], columns[places])


class Shards:
    """Writes `docs` to `.spacy` files in `folder`, with one file's docs in memory at a time.

    paths, n_words, labels: The files, the words in them, and the labels of their entities.
    """

    def __init__(self, docs: Iterable[Doc], folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder, self.n_words = folder, 0
        self.paths: list[Path] = []
        self.labels: set[str] = set()
        for number, shard in enumerate(minibatch_by_words(docs, WORDS_IN_SHARD)):
            self.paths.append(folder / f"{number:05}.spacy")
            DocBin(docs=shard).to_disk(self.paths[-1])
            self.n_words += sum(map(len, shard))
            self.labels.update(span.label_ for doc in shard for span in all_spans(doc))
