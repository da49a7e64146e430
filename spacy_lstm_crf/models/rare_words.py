"""Which words training has met in only one text.

The embedding table is saved with a hash of each of its words, so anyone who has the model can test
a list of names against it. A word therefore gets a row only once a second text has had it.
"""

from collections.abc import Sequence

import numpy
from numpy import ndarray
from spacy.tokens import Doc

from ..nn.inputs import Text

# The key in `Doc.user_data` by which the parts of one long text say that they belong together.
TEXT_ID = "lstm_crf_text_id"
_SEVERAL_TEXTS = object()


def text_id(doc: Doc) -> int:
    """A number for the doc's text, which its copies in other case, spacing or tokens share."""
    return doc.user_data.get(TEXT_ID) or hash("".join(doc.text.casefold().split()))


class RareWords:
    """Remembers, in memory only, the one text in which each word has been so far."""

    def __init__(self) -> None:
        self._text_of: dict[int, object] = {}

    def update(self, docs: Sequence[Doc], text: Text) -> ndarray:
        """Take note of a batch, and return for each of `text.words` whether it is still rare."""
        ends = numpy.cumsum([len(doc) for doc in docs])
        by_doc = numpy.split(text.words.keys[text.word_ids], ends[:-1])
        for doc, keys in zip(docs, by_doc, strict=True):
            own = text_id(doc)
            for key in set(keys.tolist()):
                if self._text_of.setdefault(key, own) != own:
                    self._text_of[key] = _SEVERAL_TEXTS
        keys = text.words.keys.tolist()
        return numpy.array([self._text_of[key] is not _SEVERAL_TEXTS for key in keys])
