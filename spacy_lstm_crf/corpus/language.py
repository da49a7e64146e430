"""A blank pipeline to read files with."""

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError


def blank_pipeline(lang: str) -> Language:
    """`spacy.blank(lang)`, except that a tokenizer that is not installed matters only when used."""
    try:
        spacy.util.get_lang_class(lang)
    except (ImportError, AttributeError, ValueError):
        raise InputError(
            f"spaCy has no language {lang!r}. Give --lang a code such as en, or xx for any."
        ) from None
    try:
        return spacy.blank(lang)
    except ImportError as error:
        advice = "pip install 'spacy-lstm-crf[ja]'" if lang == "ja" else str(error)

    def refuse(text: str) -> Doc:
        raise InputError(f"Raw text needs the tokenizer for {lang!r}. Install it: {advice}")

    nlp = spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}})
    nlp.tokenizer = refuse
    return nlp
