"""The forms in which training shows an annotated text to the model."""

import random

from spacy.attrs import LENGTH
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import without_annotation
from ..models.rare_words import TEXT_ID, text_id

# The share of raw texts that get line breaks, and how many words of theirs are followed by one.
_BROKEN_TEXTS = 0.3
_BROKEN_WORDS = 0.04
# On a longer token, tokenizers can take minutes or refuse the text.
_LONGEST_TO_TOKENIZE = 1000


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
    varied = without_annotation(doc, words=words)
    varied.user_data[TEXT_ID] = text_id(doc)
    return varied
