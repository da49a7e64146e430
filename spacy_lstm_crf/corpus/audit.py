"""Finding what in a corpus will hurt training or inflate its scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten

from spacy.language import Language
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc, Span
from spacy.util import filter_spans
from spacy.vocab import Vocab

from ..annotation import ALL_SPANS, OUTSIDE
from ..errors import InputError
from ..sources.messages import count, quote
from .language import tokenize

RARE_LABEL = 50  # examples in train, as `spacy debug data` has it
_MIN_SHARED_TOKENS = 5  # shorter sentences, such as "Thanks!", recur by chance
_MAX_MENTION_TOKENS = 10
_MAX_EXAMPLE = 120  # characters
_OVERLAPS = "Spans that overlap"

Corpora = Mapping[str, Sequence[Doc]]  # by name, the training data first


@dataclass
class Finding:
    """The cases of one kind. `advice` is empty if they may well be harmless."""

    title: str
    items: list[str]
    advice: str = ""


def count_labels(docs: Iterable[Doc]) -> Counter[str]:
    """How many entities each label has."""
    return Counter(ent.label_ for doc in docs for ent in doc.ents)


def audit(corpora: Corpora, nlp: Language) -> list[Finding]:
    """A finding for each check that `corpora` fail. `nlp` has the tokenizer for raw text."""
    counts = {name: count_labels(docs) for name, docs in corpora.items()}
    train, *others = corpora
    rare = [f"{label}: {n}" for label, n in counts[train].most_common()[::-1] if n < RARE_LABEL]
    labels = sorted(set().union(*counts.values()))
    unseen = [label for label in labels if label not in counts[train]]
    n_spellings = Counter(label.casefold() for label in labels)
    variants = [label for label in labels if n_spellings[label.casefold()] > 1]
    docs = [doc for each in corpora.values() for doc in each]
    findings = [
        Finding("Data with no entities", [name for name in counts if not counts[name]]),
        Finding(f"Labels with under {RARE_LABEL} examples in train", rare, "Label more of them."),
        Finding("Labels that are not in train", unseen, "Add examples to train."),
        Finding("Labels that differ only in case", variants, "Rename one."),
        Finding(_OVERLAPS, list(_overlaps(corpora)), "Train with --nested to keep them."),
        Finding(
            "Entities that miss the tokenizer's boundaries",
            [case for doc in docs for case in _inside_tokens(doc, nlp)],
            'See "Entities inside tokens" in docs/data.md.',
        ),
        Finding("Texts labelled in different ways", _relabelled_texts(docs), "Keep one copy."),
        Finding("Names labelled in different ways", _relabelled_names(docs)),
    ]
    for name in others:
        shared = _shared(corpora[train], corpora[name])
        advice = "They inflate the score, so remove them from one."
        findings.append(Finding(f"Texts in both {train} and {name}", shared, advice))
    return [finding for finding in findings if finding.items]


def training_notes(corpora: Corpora, nlp: Language, *, nested: bool = False) -> list[str]:
    """A short note for each of `audit`'s findings that has a remedy, with one example.

    With `nested`, overlapping spans are trained on, and need no note.
    """
    return [
        f"Note: {finding.title} ({len(finding.items):,}), such as "
        f"{shorten(finding.items[0], _MAX_EXAMPLE).rstrip('.')}. {finding.advice}"
        for finding in audit(corpora, nlp)
        if finding.advice and not (nested and finding.title == _OVERLAPS)
    ]


def vector_coverage(docs: Iterable[Doc], vocab: Vocab) -> tuple[float, float | None, list[str]]:
    """The shares of all tokens and of entity tokens with a vector, and the top words without."""
    words: Counter[str] = Counter()
    in_entities: Counter[str] = Counter()
    for doc in docs:
        words.update(token.text for token in doc if not token.is_space)
        in_entities.update(token.text for ent in doc.ents for token in ent)
    missing = Counter({w: n for w, n in words.items() if not _has_vector(w, vocab)})
    missed_names = sum(in_entities[word] for word in missing)
    return (
        1 - missing.total() / max(1, words.total()),
        1 - missed_names / in_entities.total() if in_entities else None,
        [word for word, _ in missing.most_common(5)],
    )


def _has_vector(word: str, vocab: Vocab) -> bool:
    """As the model looks it up. Vectors with no table, such as floret's, cover every word."""
    from ..models.vectors import find_vector_row  # here, so that reading needs no PyTorch

    if getattr(vocab.vectors, "mode", None) != "default":
        return True
    return find_vector_row(vocab.vectors.key2row, word, re.sub(r"\d", "0", word)) >= 0


def _overlaps(corpora: Corpora) -> Iterator[str]:
    for name, docs in corpora.items():
        groups = [doc.spans.get(ALL_SPANS, ()) for doc in docs]
        total = sum(map(len, groups))
        if n_lost := total - sum(len(filter_spans(spans)) for spans in groups):
            yield f"{name}: a flat model would lose {n_lost:,} of {count(total, 'span')}"


def _inside_tokens(doc: Doc, nlp: Language) -> Iterator[str]:
    """A file's own tokens may be finer than those that the pipeline makes from its text."""
    try:
        tokens = tokenize(doc.text, nlp)
    except InputError as error:
        yield f"the tokenizer refuses {quote(doc.text)}: {error}"
        return
    for ent in doc.ents:
        around = tokens.char_span(ent.start_char, ent.end_char, alignment_mode="expand")
        if str(around) != ent.text:
            yield f"{quote(ent.text)} ({ent.label_}) in {quote(str(around))}"


def _passages(docs: Iterable[Doc]) -> Iterator[tuple[str, Span]]:
    """Sentences where they are marked, else documents, keyed so that spacing does not matter."""
    for doc in docs:
        for span in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
            if key := "".join(span.text.split()):
                yield key, span


def _relabelled_texts(docs: list[Doc]) -> list[str]:
    """Texts whose fully labelled copies differ."""
    versions = defaultdict(set)
    for _, span in _passages(docs):
        if all(token.ent_iob for token in span):
            tags = tuple(
                (token.text, token.ent_iob, token.ent_type) for token in span if token.ent_type
            )
            versions[span.text.strip()].add(tags)
    return [quote(text) for text, found in versions.items() if len(found) > 1]


def _relabelled_names(docs: list[Doc]) -> list[str]:
    """Names with several labels, or also found with none. Context can make both right."""
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    vocab = Vocab()  # The pipeline's own may be saved, and must not get the names.
    matcher = PhraseMatcher(vocab)
    for ent in (ent for doc in docs for ent in doc.ents):
        if ent.text not in labels and len(ent) <= _MAX_MENTION_TOKENS:
            matcher.add(ent.text, [Doc(vocab, words=[token.text for token in ent])])
        labels[ent.text][ent.label_] += 1
    for doc in docs:
        for name, start, end in matcher(doc):
            if all(token.ent_iob == OUTSIDE for token in doc[start:end]):
                labels[vocab.strings[name]]["no label"] += 1
    disputed = [name for name, found in labels.items() if len(found) > 1]
    disputed.sort(key=lambda name: max(labels[name].values()) - labels[name].total())
    return [f"{quote(name)}: {dict(labels[name].most_common())}" for name in disputed]


def _shared(train: Sequence[Doc], other: Sequence[Doc]) -> list[str]:
    """One file may mark sentences where the other does not, so documents are compared too."""

    def texts(docs: Sequence[Doc]) -> dict[str, str]:
        found = {key: s.text for key, s in _passages(docs) if len(s) >= _MIN_SHARED_TOKENS}
        return found | {"".join(doc.text.split()): doc.text for doc in docs if doc.text.strip()}

    known = texts(train)
    return [quote(text) for key, text in texts(other).items() if key in known]
