"""`span._.ner_prob`, and which component set an entity.

spaCy keys a span's extension on its offsets alone, so ours puts the label in the key's name.
The key has spaCy's usual form, which `Doc.from_docs` and `Span.as_doc` know how to move.
"""

from typing import Any

from spacy.tokens import Doc, Span

_PREFIX = "ner_prob:"


def mark_key(start_char: int, end_char: int, label: str) -> Any:
    """Where `doc.user_data` has an entity's (probability, owner)."""
    return "._.", _PREFIX + label, start_char, end_char


def _key(span: Span) -> Any:
    return mark_key(span.start_char, span.end_char, span.label_)


def _mark(span: Span) -> tuple[float | None, str | None]:
    if span.id:  # We never set one, so a ruler has set this entity again.
        return None, None
    return span.doc.user_data.get(_key(span), (None, None))


def get_ner_prob(span: Span) -> float | None:
    """The entity's probability, or None if none of our components gave it one."""
    return _mark(span)[0]


def owner_of(span: Span) -> str | None:
    """Which of our components set the entity, if any did."""
    return _mark(span)[1]


def drop_marks(doc: Doc, *, keep: list[Span]) -> None:
    """Forget all but the marks of these entities."""
    kept = set(map(_key, keep))
    for key in list(doc.user_data):
        is_mark = isinstance(key, tuple) and len(key) == 4 and str(key[1]).startswith(_PREFIX)
        if is_mark and key not in kept:
            del doc.user_data[key]


def get_ner_probs(doc: Doc) -> list[float | None]:
    return [get_ner_prob(ent) for ent in doc.ents]


def set_ner_probs(doc: Doc, probs: list[float | None]) -> None:
    for ent, prob in zip(doc.ents, probs, strict=True):
        doc.user_data[_key(ent)] = prob, owner_of(ent)


# `Doc.to_json` calls a doc's getters but not a span's, so this is what it can export.
if not Doc.has_extension("ner_prob"):
    Doc.set_extension("ner_prob", getter=get_ner_probs, setter=set_ner_probs)
if not Span.has_extension("ner_prob"):
    Span.set_extension("ner_prob", getter=get_ner_prob)
