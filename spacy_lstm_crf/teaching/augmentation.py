"""Data augmentation: copies of a text with other names, and with similar words."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import cycle, islice

import numpy
from spacy.tokens import Doc, Span, Token
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..annotation import UNKNOWN
from ..models.vectors import has_table, rescale, vector_width

_SHARE_OF_SWAPPED_NAMES = 0.3
# The chance that a word is replaced by a similar one, inside an entity and outside.
_SHARE_OF_ENTITY_WORDS, _SHARE_OF_OTHER_WORDS = 0.6, 0.2
# A word's replacements are its nearest neighbours among this many of the most frequent words.
_N_NEIGHBOURS, _WORDS_TO_SEARCH = 30, 150_000

Name = tuple[tuple[str, bool], ...]  # its tokens, each with whether a space follows


def name_of(tokens: Span | Doc) -> Name:
    """The tokens as a name that `swap_names` can put in a text."""
    return tuple((token.text, bool(token.whitespace_)) for token in tokens)


def swap_names(
    doc: Doc, names: Mapping[str, Sequence[Name]], share: float, generator: random.Random
) -> Doc:
    """A copy in which about `share` of the names are others of their label, from `names`.

    All mentions of a name get the same one. A mention in capitals, as in a headline, stays so.
    """
    swaps: dict[tuple[str, str], Name | None] = {}
    ents = {ent.start: ent for ent in doc.ents}
    rows: list[tuple[str, bool, str | None, bool | None]] = []
    place = 0
    while place < len(doc):
        token, ent = doc[place], ents.get(place)
        if ent is None:
            tag = None if token.ent_iob == UNKNOWN else "O"
            rows.append((token.text, bool(token.whitespace_), tag, token.is_sent_start))
            place += 1
            continue
        others = names.get(ent.label_)
        drawn = generator.choice(others) if others and generator.random() < share else None
        name = swaps.setdefault((ent.label_, ent.text.lower()), drawn) or name_of(ent)
        in_capitals = ent.text.isupper() and len(ent.text) > 4
        for i, (word, space) in enumerate(name):
            rows.append(
                (
                    word.upper() if in_capitals else word,
                    space if i + 1 < len(name) else bool(ent[-1].whitespace_),
                    f"{'I' if i else 'B'}-{ent.label_}",
                    False if i else token.is_sent_start,
                )
            )
        place = ent.end
    words, spaces, tags, starts = map(list, zip(*rows, strict=True))
    return Doc(doc.vocab, words=words, spaces=spaces, ents=tags, sent_starts=starts)


def vary_texts(docs: Sequence[Doc], vocab: Vocab, n_copies: int) -> Iterator[str]:
    """Yield `n_copies` new texts for each of the labelled `docs`, for a teacher to label.

    Names are swapped between the docs, and words are replaced by their neighbours in the vectors of
    `vocab`. The teacher knows far more words than a little text holds, and this draws them out.
    """
    generator, names = random.Random(0), defaultdict(list)
    for ent in (ent for doc in docs for ent in doc.ents):
        names[ent.label_].append(name_of(ent))
    words = {token.text for doc in docs for token in doc if token.is_alpha and not token.is_stop}
    neighbours = nearest_words(words, vocab)
    for doc in islice(cycle(docs), n_copies * len(docs)):
        swapped = swap_names(doc, names, _SHARE_OF_SWAPPED_NAMES, generator)
        yield _replace_words(swapped, neighbours, generator)


def _replace_words(
    doc: Doc, neighbours: Mapping[str, Sequence[str]], generator: random.Random
) -> str:
    """The doc's text, with a line for each sentence. A word has one replacement throughout."""
    chosen: dict[str, str] = {}

    def replacement(token: Token) -> str:
        if token.text not in chosen:
            share = _SHARE_OF_ENTITY_WORDS if token.ent_type else _SHARE_OF_OTHER_WORDS
            others = neighbours.get(token.text) if generator.random() < share else None
            chosen[token.text] = generator.choice(others) if others else token.text
        return chosen[token.text]

    pieces = ("\n" * bool(t.is_sent_start) + replacement(t) + t.whitespace_ for t in doc)
    return "".join(pieces).replace(" \n", "\n").strip()


def nearest_words(words: Collection[str], vocab: Vocab) -> dict[str, list[str]]:
    """For each of the words that has a vector, the most similar other words, in its own case.

    Many sets of vectors ignore case, or have little but inflections close to a word. So the search
    is among distinct lower-cased words, and the results are given the case of the word.
    """
    vectors = vocab.vectors
    if not vector_width(vocab) or not has_table(vectors):
        return {}
    rows: dict[str, int] = {}
    for key, row in islice(vectors.key2row.items(), _WORDS_TO_SEARCH):
        if key in vocab.strings and (word := vocab.strings[key]).isalpha():
            rows.setdefault(word.lower(), row)
    if not rows:
        return {}
    known = list(rows)
    table = rescale(to_numpy(vectors.data[list(rows.values())]).astype("float32"))[0]
    places = {word: place for place, word in enumerate(known)}
    n_best, result = min(_N_NEIGHBOURS + 1, len(known)), {}
    for batch in minibatch(sorted(word for word in words if word.lower() in places), 256):
        similarities = table[[places[word.lower()] for word in batch]] @ table.T
        best = numpy.sort(numpy.argpartition(-similarities, n_best - 1)[:, :n_best])
        for word, columns in zip(batch, best.tolist(), strict=True):
            recase = str.upper if word.isupper() else str.title if word[0].isupper() else str.lower
            result[word] = [recase(known[i]) for i in columns if known[i] != word.lower()]
    return result
