"""A blank pipeline to read files with, and its tokenizer."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

from ..errors import InputError
from .tokenizer import compile_with_accents, tokenizer_config

# spaCy's tokenizer peels symbols off a word's ends one by one, and searches all the rest each time.
MAX_SYMBOLS_IN_WORD = 2000
_SHORT_WORD = 300  # characters: however it is peeled, it takes milliseconds
_SEARCHES_OF_TEXT = 10
_SYMBOL = re.compile(r"[\W_]")
_PEELED = re.compile(r"(?:[^\W_]{0,4}[\W_])*")  # an affix, as `'s` or `US$`, may have letters
# A tokenizer that refuses a text of no more characters than this does not do so for its length.
_SHORT_TEXT = 1000
_PLACES_TO_CUT = "\n", "。", "！", "？", ". ", "、", " "
_TOKENIZERS_ATTRS: list = ["ORTH", "SPACY", "NORM", "LEMMA", "TAG", "POS", "MORPH"]


def blank_pipeline(lang: str) -> Language:
    """Return `spacy.blank(lang)`, with the tokenizer that the presets use.

    If the language's tokenizer is not installed, that is an error only once it is used, because
    files of tokens can be read without it.
    """
    try:
        tokenizer = tokenizer_config(lang)
    except (ImportError, AttributeError, ValueError):
        raise InputError(
            f"spaCy has no language {lang!r}. Give --lang a code such as en, or xx for any."
        ) from None
    try:
        return spacy.blank(lang, config={"nlp": {"tokenizer": tokenizer}})
    except ImportError as error:
        advice = "pip install 'spacy-lstm-crf[ja]'" if lang == "ja" else str(error)

    def refuse(text: str) -> Doc:
        raise InputError(f"raw text needs the tokenizer for {lang!r}. Install it: {advice}")

    nlp = spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}})
    nlp.tokenizer = refuse
    return nlp


def treat_accents_as_letters(nlp: Language) -> Language:
    """Make a stock tokenizer count a combining accent as a letter, and return `nlp`."""
    if isinstance(nlp.tokenizer, Tokenizer):
        for attribute in ("suffix_search", "infix_finditer"):
            if method := getattr(nlp.tokenizer, attribute):
                compiled = compile_with_accents(method.__self__.pattern)
                setattr(nlp.tokenizer, attribute, getattr(compiled, method.__name__))
    return nlp


@spacy.registry.callbacks("spacy_lstm_crf.accents_as_letters.v1")
def create_accents_callback() -> Callable[[Language], Language]:
    """`treat_accents_as_letters` as a callback for `initialize.before_init`."""
    return treat_accents_as_letters


def too_many_symbols(text: str, nlp: Language) -> str | None:
    """A reason to refuse a text that could take the tokenizer minutes, or else `None`."""
    if len(text) <= MAX_SYMBOLS_IN_WORD or not isinstance(nlp.tokenizer, Tokenizer):
        return None
    searched = 0
    for word in [word for word in text.split() if len(word) > _SHORT_WORD]:
        if len(word) - len(_SYMBOL.sub("", word)) > MAX_SYMBOLS_IN_WORD:
            return f"the text has over {MAX_SYMBOLS_IN_WORD:,} symbols with no space among them"
        ends = "".join(match[0] for way in (word, word[::-1]) if (match := _PEELED.match(way)))
        # The pattern for addresses also searches on from each `:`, but 50 times as fast.
        n_searches = len(_SYMBOL.findall(ends[: len(word)])) + word.count(":") // 50
        searched += n_searches * len(word)
    if searched > MAX_SYMBOLS_IN_WORD**2 + _SEARCHES_OF_TEXT * len(text):
        return "the text has too many symbols on very long words, with no space among them"
    return None


def make_doc(text: str, nlp: Language) -> Doc:
    """`nlp.make_doc`, in parts if the text is too long for the tokenizer, as for Japanese."""
    try:
        return nlp.make_doc(text)
    except Exception:  # Each segmenter has its own limit, and its own error.
        if len(text) <= _SHORT_TEXT:
            raise
    first, last = len(text) // 4, 3 * len(text) // 4
    cuts = (text.rfind(mark, first, last) + len(mark) for mark in _PLACES_TO_CUT)
    cut = next((cut for cut in cuts if cut > first), last)
    halves = [make_doc(text[:cut], nlp), make_doc(text[cut:], nlp)]
    return Doc.from_docs(halves, ensure_whitespace=False, attrs=_TOKENIZERS_ATTRS)


def tokenize(text: str, nlp: Language) -> Doc:
    """`make_doc`, with an `InputError` for each text that it cannot take."""
    if len(text) > nlp.max_length:
        raise InputError(
            f"the text is over spaCy's limit of {nlp.max_length:,} characters. Split it."
        )
    if fault := too_many_symbols(text, nlp):
        raise InputError(f"{fault}. Shorten it, or check --lang.")
    try:
        doc = make_doc(text, nlp)
    except InputError:
        raise
    except Exception as error:  # each language's tokenizer has its own
        raise InputError(f"the tokenizer refused the text: {error}") from None
    if doc.text != text:
        raise InputError("the tokenizer changed the text, so offsets would not fit.")
    return doc


def tokenize_usable(texts: Iterable[str], nlp: Language) -> list[Doc]:
    """A doc for each of the texts that `tokenize` does not refuse."""
    docs = []
    for text in texts:
        with suppress(InputError):
            docs.append(tokenize(text, nlp))
    return docs
