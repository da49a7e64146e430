"""How annotation is kept on a `Doc`, and a copy without it."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, SENT_START
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

# spaCy's values of ENT_IOB. A blocked token has BEGIN and no label.
UNKNOWN, INSIDE, OUTSIDE, BEGIN = range(4)
# The span group in which the readers put rejected spans, and the presets look for them.
INCORRECT_SPANS = "incorrect_spans"
# The span group in which the readers put all the spans of a corpus that has overlaps.
ALL_SPANS = "sc"
# The field in which `tag` lists the entities under its least probability, which are unknown.
UNSURE_FIELD = "unsure_ents"
# The field in which `suggest` leaves a mark of its spans, for a tool that cannot tell them apart.
SUGGESTION_FIELD = "suggestion"
# The span group whose spans each say that no entity of their label has any of their tokens.
ABSENT_LABELS = "absent_labels"


def without_annotation(
    doc: Doc, *, words: list[str] | None = None, vocab: Vocab | None = None
) -> Doc:
    """The same tokens and sentence starts, and nothing else. `words` respells the tokens."""
    words = words or [token.text for token in doc]
    spaces = [bool(token.whitespace_) for token in doc]
    bare = Doc(doc.vocab if vocab is None else vocab, words=words, spaces=spaces)
    sent_starts: Any = doc.to_array([SENT_START])
    return bare.from_array([SENT_START], sent_starts)


def leave_open(doc: Doc, labels: Sequence[str]) -> Doc:
    """Make `doc` say that it was annotated for `labels` only, and return it.

    Its `O` tokens become unknown, as they may be entities of other labels. What is still known of
    them goes in the span group `ABSENT_LABELS`.
    """
    is_outside = numpy.concatenate([[False], doc.to_array(ENT_IOB) == OUTSIDE, [False]])
    runs = numpy.flatnonzero(is_outside[1:] != is_outside[:-1]).reshape(-1, 2).tolist()
    doc.spans[ABSENT_LABELS] = [
        Span(doc, start, end, label) for start, end in runs for label in labels
    ]
    doc.set_ents([], missing=[doc[start:end] for start, end in runs], default="unmodified")
    return doc


def all_spans(doc: Doc, key: str = ALL_SPANS) -> list[Span]:
    """The doc's gold spans, nested ones included. Flat data has them in `doc.ents` only."""
    return list(doc.spans.get(key, doc.ents))


def suggestion_mark(spans: Iterable[tuple[int, int, str]]) -> str:
    """A short string from which a reader can tell whether anybody changed these spans.

    It holds their hash. If some overlap, it also holds the hash of those that doccano keeps on
    import when the project allows no overlaps: each that starts after the last one kept has ended.
    """
    versions: list[list[tuple[int, int, str]]] = [sorted(spans, key=lambda span: span[0]), []]
    for span in versions[0]:
        if not versions[1] or span[0] >= versions[1][-1][1]:
            versions[1].append(span)
    hashes = (sha256(ascii(sorted(version)).encode()).hexdigest()[:12] for version in versions)
    return ":".join(["lstm-crf", *dict.fromkeys(hashes)])
