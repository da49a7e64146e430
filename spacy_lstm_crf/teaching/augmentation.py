"""Data augmentation: copies of a labelled text with other names."""

import random
from collections.abc import Mapping, Sequence

from spacy.tokens import Doc, Span

from ..annotation import UNKNOWN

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
