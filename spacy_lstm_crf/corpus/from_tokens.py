"""`Doc`s from sentences of tagged tokens."""

from itertools import accumulate, islice

import numpy
from spacy.attrs import SENT_START
from spacy.language import Language
from spacy.tokens import Doc

from .entities import set_entities
from .problems import count, quote
from .records import Reading, Sentence
from .spacing import UNSPACED_LANGUAGES, has_space_between, is_unspaced_script
from .tags import Entity, Scheme


def docs_from_sentences(sentences: list[Sentence], nlp: Language, reading: Reading) -> list[Doc]:
    scheme = Scheme(sentences, reading)
    words = (word for sentence in sentences for word in sentence.words)
    spaced = nlp.lang not in UNSPACED_LANGUAGES
    if spaced and is_unspaced_script(islice(words, 5000)):
        spaced = False
        reading.guesses.append("Japanese or Chinese, so no spaces")
    docs = (_make_doc(group, scheme, spaced, nlp, reading) for group in _group(sentences, reading))
    return [doc for doc in docs if len(doc)]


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
    entities: list[Entity] = []
    for sentence in sentences:
        kept = [bool(word.strip()) for word in sentence.words]
        index = list(accumulate(kept, initial=len(words)))  # of each token in the document
        for start, end, label in scheme.entities(sentence):
            if index[start] < index[end]:
                entities.append(Entity(index[start], index[end], label))
        if any(kept):
            sentence_starts.append(len(words))
        for i, (word, tag) in enumerate(zip(sentence.words, sentence.tags, strict=True)):
            if not kept[i]:
                cause = f"the token tagged {quote(tag)} is empty or only whitespace"
                reading.report(sentence.lines[i], "empty token", cause, "left it out")
                if word and own_spaces:
                    own_spaces[-1] = True
                continue
            words.append(word.strip())
            own_spaces.append(sentence.spaces[i] if i < len(sentence.spaces) else None)
            unknown.append(scheme.tags[tag].prefix == "?")
            if unknown[-1] and not tag:
                cause = f"{quote(word)} has no tag"
                reading.report(sentence.lines[i], "missing tag", cause, "it trains as unknown")
    spaces = [
        (spaced and has_space_between(word, following)) if own is None else own
        for word, following, own in zip(words, words[1:], own_spaces, strict=False)
    ]
    doc = Doc(nlp.vocab, words=words, spaces=[*spaces, False] if words else [])
    starts = numpy.full(len(doc), -1, dtype="int64")
    starts[sentence_starts] = 1
    doc.from_array([SENT_START], starts.astype("uint64").reshape(-1, 1))
    set_entities(doc, entities, unknown)
    return doc
