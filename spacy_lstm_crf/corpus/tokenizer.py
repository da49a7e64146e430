"""`spacy_lstm_crf.Tokenizer.v1`: spaCy's rule-based tokenizer, adapted to untidy text."""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import Any, cast

import numpy
from spacy import util
from spacy.attrs import NORM
from spacy.lang import lex_attrs
from spacy.lang.char_classes import ALPHA, ALPHA_LOWER, ALPHA_UPPER
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

from ..models.features import shape_of
from ..normalization import Normalized, clean
from .regex_analysis import needed_symbols, skip_words

TOKENIZER = "spacy_lstm_crf.Tokenizer.v1"
_COMBINING_ACCENTS = r"\u0300-\u036f"

# spaCy splits these off only at the ends of a chunk, so `Wendover[4]` would lose its name.
_DELIMITER = r"""[\[\](){}<>"“”«»|;\\]"""
_HTML_TAG = r"<(?:/[A-Za-z0-9:_-]{1,30}|[a-z][a-z0-9]{0,11}/?|[A-Z][A-Z0-9]?)>"
_INFIXES = [
    _HTML_TAG,
    r"&(?=[a-z_]{2,30}(?:[=;]|$))",  # in a query string, or an HTML character reference
    r"\\[nrt](?![a-z])",  # an escaped line break or tab, as in JSON
    rf'{_DELIMITER}(?<![א-ת]"(?=[א-ת]))',  # Hebrew abbreviations have a quote inside.
    # What would be a suffix or a prefix if the delimiter beside it were a space.
    rf"(?:[,:!?*_'’]|['’]s)(?=[.,:!?*_'’]{{0,3}}{_DELIMITER})",
    rf"\.(?<![A-Z]\.)(?=['’]?{_DELIMITER})|\.(?<=[A-Z][A-Z]\.)(?=['’]?{_DELIMITER})",
    rf"(?<={_DELIMITER})(?:['’]s\b|[-.,:!?*_'‘’])",
    # The single quotes of a Python dict, and commas that are not inside a number.
    r"'(?=[,:])|(?<=')[,:]|(?<=[,:=])'|,(?![0-9])|,(?<![0-9],)",
]
# spaCy's pattern for URLs takes anything at all before an `@` for a user's name.
_MAY_BE_URL = r"""(?=[^.]*\.)(?![^/]*[(\[{;']|.*["<>\\])"""
_WORD_AND_SPACE = re.compile(r"([^ ]+)( ?)")


class UntidyTextTokenizer(Tokenizer):
    """Cuts a text where it would cut its clean form. The doc has the text as it was given.

    Invisible characters and no-break spaces between two tokens become tokens of their own, which
    our components skip.
    """

    def __call__(self, text: str) -> Doc:
        if isinstance(text, str) and not text.isascii() and (cleaned := clean(text)).text != text:
            return _in_original_spelling(super().__call__(cleaned.text), cleaned)
        return super().__call__(text)

    # spaCy calls these three for each new word. Most words have none of the patterns' symbols.

    def find_prefix(self, string: str) -> int:
        return super().find_prefix(string) if _may_match(self.prefix_search, string) else 0

    def find_suffix(self, string: str) -> int:
        return super().find_suffix(string) if _may_match(self.suffix_search, string) else 0

    def find_infix(self, string: str) -> list[re.Match]:
        return super().find_infix(string) if _may_match(self.infix_finditer, string) else []


def _may_match(search: Any, word: str) -> bool:
    symbols = needed_symbols(search)
    return symbols is None or not word.isascii() or not symbols.isdisjoint(word)


def _like_url(text: str) -> bool:
    return not text.isalnum() and lex_attrs.like_url(text)


# spaCy computes 23 attributes of each new word in Python. These give the same values sooner.
_FASTER_GETTERS = {
    lex_attrs.lower: str.lower,
    lex_attrs.prefix: itemgetter(0),
    lex_attrs.suffix: itemgetter(slice(-3, None)),
    lex_attrs.is_alpha: str.isalpha,
    lex_attrs.is_ascii: str.isascii,
    lex_attrs.is_digit: str.isdigit,
    lex_attrs.is_lower: str.islower,
    lex_attrs.is_space: str.isspace,
    lex_attrs.is_title: str.istitle,
    lex_attrs.is_upper: str.isupper,
    lex_attrs.like_url: _like_url,
    lex_attrs.word_shape: shape_of,
}


def _in_original_spelling(doc: Doc, cleaned: Normalized) -> Doc:
    text = cleaned.original
    spans = [cleaned.original_span(token.idx, token.idx + len(token)) for token in doc]
    tokens = [(text[: spans[0][0]] if spans else text, False, 0)]
    next_starts = [*(start for start, _ in spans[1:]), len(text)]
    for token, (start, end), next_start in zip(doc, spans, next_starts, strict=False):
        between = text[end:next_start]
        tokens.append((text[start:end], between.startswith(" "), token.norm))
        tokens += [(word, bool(space), 0) for word, space in _WORD_AND_SPACE.findall(between)]
    words, spaces, norms = map(list, zip(*(token for token in tokens if token[0]), strict=True))
    column: Any = numpy.array(norms, "uint64")
    return Doc(doc.vocab, words=words, spaces=spaces).from_array([NORM], column)


@util.registry.tokenizers(TOKENIZER)
def create_tokenizer() -> Callable[[Language], Tokenizer]:
    """The language's own rules, which also split at brackets, markup and JSON's punctuation."""
    return _make_tokenizer


def _make_tokenizer(nlp: Language) -> Tokenizer:
    getters = cast(Any, nlp.vocab).lex_attr_getters
    getters.update({attr: _FASTER_GETTERS.get(getter, getter) for attr, getter in getters.items()})
    rules: Any = nlp.Defaults
    suffixes = util.compile_suffix_regex([_HTML_TAG, *rules.suffixes]).pattern
    infixes = util.compile_infix_regex([*_INFIXES, *rules.infixes]).pattern
    url = rules.url_match.__self__.pattern.removeprefix("(?u)")
    return UntidyTextTokenizer(
        nlp.vocab,
        rules=rules.tokenizer_exceptions,
        prefix_search=util.compile_prefix_regex([_HTML_TAG, *rules.prefixes, _DELIMITER]).search,
        suffix_search=compile_with_accents(suffixes).search,
        infix_finditer=compile_with_accents(infixes).finditer,
        token_match=rules.token_match,
        url_match=re.compile(f"{_MAY_BE_URL}(?:{url})").match,
    )


def tokenizer_config(lang: str) -> dict[str, Any]:
    """The `[nlp.tokenizer]` of a new pipeline: ours, unless the language needs a segmenter."""
    own = util.get_lang_class(lang).default_config["nlp"]["tokenizer"]
    return {"@tokenizers": TOKENIZER} if own["@tokenizers"] == "spacy.Tokenizer.v1" else dict(own)


def compile_with_accents(pattern: str) -> re.Pattern:
    """Compile `pattern` so that a combining accent counts as a letter.

    spaCy splits off a full stop or a hyphen only after a letter. The result also skips plain
    words, which gives the same tokens in less time.
    """
    if _COMBINING_ACCENTS not in pattern:
        for letters in (ALPHA, ALPHA_LOWER, ALPHA_UPPER):
            pattern = pattern.replace(letters, _COMBINING_ACCENTS + letters)
    return re.compile(skip_words(pattern))
