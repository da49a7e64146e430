"""`Doc`s from sentences of tagged tokens."""

import re
from collections.abc import Iterator
from itertools import islice

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..sources.messages import count, quote
from .entities import set_all_spans, set_entities, set_sentence_starts
from .records import LabelledRange, Reading, Sentence
from .spacing import UNSPACED_LANGUAGES, has_space_between, is_unspaced_script
from .tags import Scheme, entities_in

# What some corpora have in the place of words. A model that learned these would find nothing.
_NOT_WORDS = {
    "has a language's code on it": re.compile(r"[a-z]{2,3}(-[a-z]+)*:.*"),
    "is a character with a number on it": re.compile(r".[0-9]{1,2}"),
    "is a single letter": re.compile(r"[^\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]?"),
}
_MIN_DISTINCT_WORDS = 10


def docs_from_sentences(sentences: list[Sentence], nlp: Language, reading: Reading) -> list[Doc]:
    """A doc for each of the file's documents, with the tokens and sentences that it gives."""
    if not reading.options.trust:
        _check_words(sentences, reading)
    scheme = Scheme(sentences, reading)
    words = (word for sentence in sentences for word in sentence.words)
    spaced = nlp.lang not in UNSPACED_LANGUAGES
    if spaced and is_unspaced_script(islice(words, 5000)):
        spaced = False
        reading.guesses.append("Japanese or Chinese, so no spaces")
    return [_make_doc(group, scheme, spaced, nlp, reading) for group in _group(sentences, reading)]


def _check_words(sentences: list[Sentence], reading: Reading) -> None:
    words = dict.fromkeys(word for sentence in sentences for word in sentence.words)
    for description, pattern in _NOT_WORDS.items():
        if len(words) >= _MIN_DISTINCT_WORDS and all(map(pattern.fullmatch, words)):
            raise reading.error(
                sentences[0].lines[0],
                f"every token {description}, as in {quote(list(words)[:3])}. Give plain words, as "
                "in the lines 'Ada B-PER' and 'left O'. If the file is right, pass --trust.",
            )


def _group(sentences: list[Sentence], reading: Reading) -> list[list[Sentence]]:
    if any(sentence.starts_doc for sentence in sentences):
        starts = [i for i, sentence in enumerate(sentences) if sentence.starts_doc or i == 0]
    else:
        size = reading.options.sentences_per_doc
        reading.guesses.append(f"no document marks, so {count(size, 'sentence')} to a document")
        starts = list(range(0, len(sentences), size))
    ends = [*starts[1:], len(sentences)]
    return [sentences[start:end] for start, end in zip(starts, ends, strict=False)]


def _make_doc(
    sentences: list[Sentence], scheme: Scheme, spaced: bool, nlp: Language, reading: Reading
) -> Doc:
    words: list[str] = []
    own_spaces: list[bool | None] = []
    unknown: list[bool] = []
    sentence_starts: list[int] = []
    entities: list[LabelledRange] = []
    inner: list[LabelledRange] = []
    for sentence in sentences:
        first = len(words)
        sentence_starts.append(first)
        for word, tag, line in zip(sentence.words, sentence.tags, sentence.lines, strict=True):
            if not word:
                reading.report(line, "empty token", "the token is empty", "kept it as a space")
            words.append(word.strip() or word or " ")
            unknown.append(scheme.tags[tag].prefix == "?")
            if unknown[-1] and not tag:
                cause = f"{quote(word)} has no tag"
                reading.report(line, "missing tag", cause, "it trains as unknown")
        own_spaces += sentence.spaces
        own_spaces += [None] * (len(words) - len(own_spaces))
        for start, end, label in _trimmed(scheme.entities(sentence), sentence, reading):
            entities.append(LabelledRange(first + start, first + end, label))
        for tags in zip(*sentence.inner, strict=True):
            inner += [
                LabelledRange(first + i, first + j, label) for i, j, label in entities_in(tags)
            ]
    spaces = [
        (spaced and has_space_between(word, following)) if own is None else own
        for word, following, own in zip(words, words[1:], own_spaces, strict=False)
    ]
    doc = Doc(nlp.vocab, words=words, spaces=[*spaces, False])
    set_sentence_starts(doc, sentence_starts)
    if inner:
        set_all_spans(doc, entities + inner)
        # Any layer may have the outer entity. Of two with one extent, the first layer's is kept.
        outermost = filter_spans(Span(doc, *entity) for entity in entities + inner)
        entities = [LabelledRange(span.start, span.end, span.label_) for span in outermost]
    set_entities(doc, entities, unknown)
    return doc


def _trimmed(
    entities: list[LabelledRange], sentence: Sentence, reading: Reading
) -> Iterator[LabelledRange]:
    for start, end, label in entities:
        solid = [i for i in range(start, end) if sentence.words[i].strip()]
        if not solid:
            cause = f"a {label} has only whitespace in it"
            reading.report(sentence.lines[start], "empty span", cause, "left it out")
            continue
        if (solid[0], solid[-1]) != (start, end - 1):
            cause = f"{quote(' '.join(sentence.words[start:end]))} ({label}) has a blank token"
            reading.report(sentence.lines[start], "whitespace at an edge", cause, "trimmed it")
        yield LabelledRange(solid[0], solid[-1] + 1, label)
