"""The forms in which training shows an annotated text to the model."""

import random
from typing import Any

from spacy.attrs import LENGTH, SENT_START
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

# The share of raw texts that get line breaks, and how many words of theirs are followed by one.
_BROKEN_TEXTS = 0.3
_BROKEN_WORDS = 0.04
# On a longer token, tokenizers can take minutes or refuse the text.
_LONGEST_TO_TOKENIZE = 1000


def without_annotation(
    doc: Doc, *, words: list[str] | None = None, vocab: Vocab | None = None
) -> Doc:
    """The same tokens and sentence starts, and nothing else. `words` respells the tokens."""
    words = words or [token.text for token in doc]
    spaces = [bool(token.whitespace_) for token in doc]
    bare = Doc(doc.vocab if vocab is None else vocab, words=words, spaces=spaces)
    sent_starts: Any = doc.to_array([SENT_START])
    return bare.from_array([SENT_START], sent_starts)


def as_raw_text(nlp: Language, doc: Doc, generator: random.Random) -> Doc:
    """The text as it will come: cut by the tokenizer, with no sentences, perhaps in lines."""
    if doc.to_array(LENGTH).max() > _LONGEST_TO_TOKENIZE:
        return without_annotation(doc)
    if generator.random() >= _BROKEN_TEXTS:
        return nlp.make_doc(doc.text)
    pieces = []
    for token in doc:
        space = token.whitespace_
        if token.is_sent_end and generator.random() < 0.5:
            space = generator.choice(["\n", "\n\n"])
        elif space and generator.random() < _BROKEN_WORDS:
            space = generator.choice(["\n", "\n", "  "])
        pieces.append(token.text + space)
    return nlp.make_doc("".join(pieces))


def in_one_case(doc: Doc, *, upper: bool) -> Doc:
    """The doc in capitals or in lower case. A word that would no longer align, as with ß, stays."""
    words = []
    for token in doc:
        word = token.text.upper() if upper else token.text.lower()
        aligns = len(word) == len(token) and word.lower() == token.text.lower()
        words.append(word if aligns else token.text)
    return without_annotation(doc, words=words)
