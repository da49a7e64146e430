"""`Doc`s from sentences of tagged tokens."""

import re
from itertools import pairwise

from spacy.language import Language
from spacy.tokens import Doc

from ..sources.messages import count, quote
from .from_offsets import doc_from_text
from .offsets import from_token_spans
from .records import AnnotatedText, Annotation, Reading, Sentence, Tokens
from .spacing import is_unspaced_script, spaces_between
from .tags import entities_in, read_tags

# What some corpora have in the place of words. A model that learned these would find nothing.
_NOT_WORDS = {
    "has a language's code on it": re.compile(r"[a-z]{2,3}(-[a-z]+)*:.*"),
    "is a character with a number on it": re.compile(r".[0-9]{1,2}"),
    "is a single letter": re.compile(r"[^\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]?"),
}
_MIN_DISTINCT_WORDS = 10


def docs_from_sentences(sentences: list[Sentence], nlp: Language, reading: Reading) -> list[Doc]:
    """A doc for each of the file's documents, with the tokens and sentences that it gives."""
    words = [word for sentence in sentences for word in sentence.words]
    distinct = list(dict.fromkeys(words))
    if len(distinct) >= _MIN_DISTINCT_WORDS and not reading.options.trust:
        for description, pattern in _NOT_WORDS.items():
            if all(map(pattern.fullmatch, distinct)):
                raise reading.error(
                    sentences[0].lines[0],
                    f"every token {description}, as in {quote(distinct[:3])}. Rewrite the file "
                    "with plain words, as in 'Ada B-PER'. --trust keeps the tokens as they are.",
                )
    read_tags(sentences, reading)
    is_spaced = nlp.lang not in ("ja", "zh") and not is_unspaced_script(words[:5000])
    starts = [i for i, sentence in enumerate(sentences) if sentence.starts_doc]
    if not starts:
        size = reading.options.sentences_per_doc
        reading.guesses.append(f"no document marks, so {count(size, 'sentence')} to a document")
        starts = list(range(0, len(sentences), size))
    bounds = pairwise(sorted({0, *starts, len(sentences)}))
    texts = (_as_text(sentences[start:end], is_spaced, reading) for start, end in bounds)
    return [doc for text in texts if (doc := doc_from_text(text, nlp, reading))]


def _as_text(sentences: list[Sentence], is_spaced: bool, reading: Reading) -> AnnotatedText:
    words = [word.strip() or word or " " for sentence in sentences for word in sentence.words]
    tokens = Tokens(words, spaces_between(words, is_spaced), [])
    text = AnnotatedText("", [], None, tokens=tokens)
    first = 0
    for sentence in sentences:
        for word, line in zip(sentence.words, sentence.lines, strict=True):
            if not word:
                reading.report(line, "empty token", "the token is empty", "kept it as a space")
        tokens.sentence_starts.append(first)
        tokens.spaces[first : first + len(sentence.spaces)] = sentence.spaces
        nested = [span for tags in zip(*sentence.inner, strict=True) for span in entities_in(tags)]
        text.has_layers |= bool(nested)
        for start, end, label in sentence.spans + nested:
            place = (first + start, first + end)
            text.annotations.append(Annotation([place], label, sentence.lines[start]))
        first += len(sentence.words)
    tokens.spaces[-1] = False
    return from_token_spans(text)
