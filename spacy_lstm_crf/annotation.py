"""How annotation is kept on a `Doc`, and a copy without it."""

from typing import Any

from spacy.attrs import SENT_START
from spacy.tokens import Doc
from spacy.vocab import Vocab

# spaCy's values of ENT_IOB. A blocked token has BEGIN and no label.
UNKNOWN, INSIDE, OUTSIDE, BEGIN = range(4)
# The span group in which the readers put rejected spans, and the presets look for them.
INCORRECT_SPANS = "incorrect_spans"
# The span group in which the readers put all the spans of a corpus that has overlaps.
ALL_SPANS = "sc"
# The field in which `tag` lists the entities under its least probability, which are unknown.
UNSURE_FIELD = "unsure_ents"


def without_annotation(
    doc: Doc, *, words: list[str] | None = None, vocab: Vocab | None = None
) -> Doc:
    """The same tokens and sentence starts, and nothing else. `words` respells the tokens."""
    words = words or [token.text for token in doc]
    spaces = [bool(token.whitespace_) for token in doc]
    bare = Doc(doc.vocab if vocab is None else vocab, words=words, spaces=spaces)
    sent_starts: Any = doc.to_array([SENT_START])
    return bare.from_array([SENT_START], sent_starts)
