"""Checks that the result of reading looks like annotated text, which catch most misreadings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from os.path import commonprefix
from typing import NamedTuple

from spacy.tokens import Doc, Span

from ..annotation import OUTSIDE
from .formats.exports import OPEN_LABELS
from .formats.layout import PARTS_OF_SPEECH
from .problems import quote
from .records import Reading

MAX_SENTENCE = 2000  # tokens
_MIN_SPANS, _MIN_TOKENS = 3, 8  # Fewer are no evidence.
_MAX_RARE_LABELS = 30
_LOST = ("out-of-range span", "span with other text", "misaligned span")
_ADDRESS = re.compile(r"(\w+://|/)\S+|\S+\.(txt|html?|pdf|json|xml)")


class Suspicion(NamedTuple):
    cause: str
    refuses: bool = True


def check_plausibility(readings: list[Reading]) -> None:
    """Check together files that were read alike. Raises `FileError`, or reports a problem."""
    docs = [doc for reading in readings for doc in reading.docs]
    lost = Counter(p.kind for reading in readings for p in reading.problems if p.kind in _LOST)
    orths = Counter(orth for doc in docs for orth in doc.to_array("ORTH").tolist())
    strings = docs[0].vocab.strings
    words = Counter({strings[orth]: n for orth, n in orths.items() if strings[orth].strip()})
    ents = [tuple(doc.ents) for doc in docs]
    first = readings[0]
    n_kept = sum(map(len, ents))
    suspicions = (
        _offsets(docs, lost, n_kept),
        _words(words),
        _labels(docs, [*chain(*ents)], is_open=any(OPEN_LABELS in g for g in first.guesses)),
        _passages(docs, ents),
    )
    for suspicion in chain(*suspicions):
        if suspicion.refuses and not first.options.trust:
            raise first.error(
                None, f"{suspicion.cause}. If the file is right as it is, pass --trust."
            )
        first.report(None, "unlikely data", suspicion.cause, "read it as it is written")


def _offsets(docs: list[Doc], lost: Counter[str], n_kept: int) -> Iterator[Suspicion]:
    if (n_lost := lost.total()) <= n_kept:
        return
    addresses = [doc.text for doc in docs if _ADDRESS.fullmatch(doc.text)]
    if 2 * len(addresses) > len(docs):
        yield Suspicion(
            f"the text field holds a URL or a path, such as {quote(addresses[0])}, not the text "
            "that the offsets count in. Put the text there, or name its field with --word-column"
        )
    elif n_lost >= _MIN_SPANS:
        is_tokenizer = 2 * lost["misaligned span"] > n_lost
        yield Suspicion(
            f"{n_lost:,} of {n_lost + n_kept:,} spans do not fit their "
            f"{'tokens. Check --lang,' if is_tokenizer else 'text. Check --word-column,'} "
            "--offsets and --ends"
        )


def _words(words: Counter[str]) -> Iterator[Suspicion]:
    if words.total() < _MIN_TOKENS or len(words) < 3:
        return
    for what, fits in (
        ("parts of speech", lambda word: word in PARTS_OF_SPEECH and word != "O"),
        ("numbers", str.isdigit),
    ):
        found = [word for word in words if fits(word)]
        if sum(words[word] for word in found) > 0.9 * words.total() and any(
            map(str.isalnum, found)
        ):
            yield Suspicion(
                f"no column holds words: these are {what}. If one does, pass --word-column"
            )
    ending = commonprefix([word[::-1] for word in words])[::-1]
    if affix := commonprefix(list(words)) or ending:
        yield Suspicion(
            f"every word has {quote(affix)} on it, which raw text will not", refuses=False
        )
    if words.total() >= 100 and all(len(word) == 1 and word.isascii() for word in words):
        yield Suspicion("every token is one letter, and no row marks a space", refuses=False)


def _labels(docs: list[Doc], ents: list[Span], *, is_open: bool) -> Iterator[Suspicion]:
    labels = Counter(ent.label_ for ent in ents)
    advice = "Name the right ones with --tag-column"
    n_own = sum(ent[0].text in ent.label_ and ent.label_ == ent.text for ent in ents)
    n_rare = sum(number == 1 for number in labels.values())
    if n_own >= _MIN_SPANS and 2 * n_own > len(ents):
        yield Suspicion(f"the labels are the spans' own words. {advice}")
    elif n_rare > _MAX_RARE_LABELS and 4 * n_rare > len(ents):
        yield Suspicion(
            f"{n_rare:,} of {len(labels):,} labels occur only once. {advice}", not is_open
        )
    sizes: Counter[str] = Counter()
    for ent in ents:
        sizes[ent.label_] += len(ent)
    if sizes.total() < _MIN_TOKENS or any(
        (doc.to_array("ENT_IOB") == OUTSIDE).any() for doc in docs
    ):
        return
    if sizes.total() < 0.9 * sum(map(len, docs)):  # the rest are unknown
        return
    [(commonest, size)] = sizes.most_common(1)
    if len(labels) > 2 and sum(sizes[label] for label in PARTS_OF_SPEECH) > 0.8 * sizes.total():
        yield Suspicion(f"the labels are parts of speech. {advice}")
    else:
        yield Suspicion(
            f"every token is in an entity. If {quote(commonest)} or another tag means that there "
            "is none, name it with --outside",
            refuses=2 * size > sizes.total() and len(labels) > 1,
        )


def _passages(docs: list[Doc], ents: list[tuple[Span, ...]]) -> Iterator[Suspicion]:
    versions: defaultdict[bytes, dict[tuple, Doc]] = defaultdict(dict)
    longest = 0
    for doc, own in zip(docs, ents, strict=True):
        key = doc.to_array("ORTH").tobytes()
        versions[key][tuple((ent.start, ent.end, ent.label) for ent in own)] = doc
        if len(doc) > MAX_SENTENCE and doc.has_annotation("SENT_START"):
            longest = max(longest, *map(len, doc.sents))
    if longest > MAX_SENTENCE:
        cause = f"a sentence has {longest:,} tokens. If a column marks them, pass --sentence-column"
        yield Suspicion(cause, refuses=False)
    disputed = [[*found.values()][0].text for found in versions.values() if len(found) > 1]
    if len(disputed) > max(2, len(versions) / 10):
        cause = (
            f"{len(disputed):,} of the texts, such as {quote(disputed[0])}, are labelled two ways"
        )
        yield Suspicion(cause, refuses=False)
