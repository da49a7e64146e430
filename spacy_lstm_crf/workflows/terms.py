"""How a term list scores with no model."""

from collections.abc import Sequence

from spacy.tokens import Doc, Span

from ..annotation import without_annotation
from ..evaluation.comparison import compare
from ..models.term_list import Pattern, TermList
from ..terms.gathering import Terms, gather_terms, show_matches
from ..terms.matches import match_docs
from .scoring import f1_of

__all__ = ["Terms", "gather_terms", "matching_notice", "show_matches"]


def matching_notice(patterns: Sequence[Pattern], gold: Sequence[Doc]) -> str:
    """How the list does with no model, which is the score to beat."""
    docs = list(map(without_annotation, gold))
    for doc, matches in zip(
        docs, match_docs(docs, TermList().extended(patterns, docs[0].vocab)), strict=True
    ):
        doc.set_ents([Span(doc, one.start, one.end, one.label) for one in matches if one.label])
    f1 = f1_of(list(map(compare, gold, docs)))
    return f"Matching the list, with no model, has F1 {100 * f1:.1f} on the same labels."
