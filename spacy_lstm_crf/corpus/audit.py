"""Finding what in a corpus will hurt training or inflate its scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans
from spacy.vocab import Vocab

from ..annotation import ALL_SPANS, OUTSIDE
from ..errors import InputError
from .language import tokenize
from .problems import count, quote

RARE_LABEL = 50  # examples in train, as `spacy debug data` has it
LONG_DOC = 5000  # tokens
_MIN_SHARED_TOKENS = 5  # shorter sentences, such as "Thanks!", recur by chance
_MAX_MENTION_TOKENS = 10

Corpora = Mapping[str, Sequence[Doc]]  # by name, the training data first


@dataclass
class Finding:
    title: str
    items: list[str]


def count_labels(docs: Iterable[Doc]) -> Counter[str]:
    return Counter(ent.label_ for doc in docs for ent in doc.ents)


def audit(corpora: Corpora, nlp: Language) -> list[Finding]:
    """One finding for each check that found something, its worst items first."""
    counts = {name: count_labels(docs) for name, docs in corpora.items()}
    train, *others = corpora
    findings = [
        Finding("Data with no entities", [name for name in counts if not counts[name]]),
        Finding(f"Labels with under {RARE_LABEL} examples in train", _rare(counts[train])),
        Finding("Labels that are not in train", list(_unseen(counts))),
        Finding("Labels that differ only in case", _case_variants(counts.values())),
        Finding("Spans that overlap", list(_overlaps(corpora))),
        *_against_tokenizer(corpora, nlp),
        Finding("Texts labelled in different ways", list(_relabelled_texts(corpora))),
        Finding("Names labelled in different ways", _relabelled_names(corpora)),
        *(
            Finding(f"Texts in both {train} and {name}", _shared(corpora[train], corpora[name]))
            for name in others
        ),
        Finding(f"Documents of over {LONG_DOC:,} tokens", _long(corpora)),
    ]
    return [finding for finding in findings if finding.items]


def count_overlaps(docs: Iterable[Doc]) -> tuple[int, int, int]:
    """Count all spans, those that a flat model loses, and those inside one of the same label."""
    total = n_lost = n_inside = 0
    for doc in docs:
        spans = sorted(doc.spans.get(ALL_SPANS, ()), key=lambda span: (span.start, -span.end))
        total += len(spans)
        n_lost += len(spans) - len(filter_spans(spans))
        reach: Counter[int] = Counter()
        for span in spans:
            n_inside += span.end <= reach[span.label]
            reach[span.label] = max(reach[span.label], span.end)
    return total, n_lost, n_inside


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


def _rare(counts: Counter[str]) -> list[str]:
    return [f"{label}: {n}" for label, n in reversed(counts.most_common()) if n < RARE_LABEL]


def _unseen(counts: Mapping[str, Counter[str]]) -> Iterator[str]:
    known = next(iter(counts.values()))
    for name, found in counts.items():
        yield from (f"{label}: {n:,} in {name}" for label, n in found.items() if label not in known)


def _case_variants(counts: Iterable[Counter[str]]) -> list[str]:
    spellings = defaultdict(list)
    for label in sorted(set().union(*counts)):
        spellings[label.casefold()].append(label)
    return [", ".join(labels) for labels in spellings.values() if len(labels) > 1]


def _overlaps(corpora: Corpora) -> Iterator[str]:
    for name, docs in corpora.items():
        total, n_lost, n_inside = count_overlaps(docs)
        if n_lost:
            yield (
                f"{name}: a flat model would lose {n_lost:,} of {count(total, 'span')}; train with "
                f"--nested to keep them, but for {n_inside:,} inside a span of their own label"
            )


def _against_tokenizer(corpora: Corpora, nlp: Language) -> list[Finding]:
    """A file's own tokens may be finer than those that the pipeline makes from its text."""
    missed = []
    refused: Counter[str] = Counter()
    for name, docs in corpora.items():
        for doc in docs:
            try:
                tokens = tokenize(doc.text, nlp)
            except InputError as error:
                refused[f"{name}: {error}"] += 1
                continue
            for ent in doc.ents:
                if tokens.char_span(ent.start_char, ent.end_char) is None:
                    around = tokens.char_span(ent.start_char, ent.end_char, alignment_mode="expand")
                    missed.append(
                        f"{name}: {quote(ent.text)} ({ent.label_}) in {quote(str(around))}"
                    )
    return [
        Finding("Entities that miss the tokenizer's boundaries", missed),
        Finding(
            "Reasons why texts could not be tokenised",
            [f"{count(number, 'document')} of {why}" for why, number in refused.items()],
        ),
    ]


def _passages(docs: Iterable[Doc]) -> Iterator[tuple[str, Span]]:
    """Sentences where they are marked, else documents, keyed so that spacing does not matter."""
    for doc in docs:
        for span in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
            if key := "".join(span.text.split()):
                yield key, span


def _entities(span: Span) -> tuple[tuple[str, str], ...]:
    found: list[list[str]] = []
    for token in span:  # `span.ents` goes through the whole document
        if token.ent_type and (token.ent_iob_ == "B" or not found):
            found.append(["", token.ent_type_])
        if token.ent_type:
            found[-1][0] += token.text_with_ws
    return tuple((text.strip(), label) for text, label in found)


def _relabelled_texts(corpora: Corpora) -> Iterator[str]:
    copies = defaultdict(list)
    for docs in corpora.values():
        for key, span in _passages(docs):
            copies[key].append(span)
    for spans in copies.values():
        known = [s for s in spans if all(token.ent_iob for token in s)] if len(spans) > 1 else []
        versions = Counter(map(_entities, known))
        if len(versions) > 1:
            described = (
                (" + ".join(f"{quote(text)} {label}" for text, label in version) or "no entity")
                + f" ({number})"
                for version, number in versions.most_common()
            )
            yield f"{quote(spans[0].text)}: {' or '.join(described)}"


def _relabelled_names(corpora: Corpora) -> list[str]:
    """Names with several labels, or also found with none. Context can make both right."""
    labels: defaultdict[tuple[int, ...], Counter[str]] = defaultdict(Counter)
    texts = {}
    docs = [doc for each in corpora.values() for doc in each]
    for ent in (ent for doc in docs for ent in doc.ents):
        name = tuple(token.orth for token in ent)
        labels[name][ent.label_] += 1
        texts[name] = ent.text
    lengths = defaultdict(set)
    for name in labels:
        if len(name) <= _MAX_MENTION_TOKENS:
            lengths[name[0]].add(len(name))
    for doc in docs:
        orths = doc.to_array("ORTH").tolist()
        outside = (doc.to_array("ENT_IOB") == OUTSIDE).tolist()
        for start, orth in enumerate(orths):
            for end in (start + length for length in lengths.get(orth, ())):
                name = tuple(orths[start:end])
                if end <= len(orths) and name in labels and all(outside[start:end]):
                    labels[name]["no label"] += 1
    disputed = [name for name, found in labels.items() if len(found) > 1]
    disputed.sort(key=lambda name: max(labels[name].values()) - labels[name].total())
    return [
        f"{quote(texts[name])}: "
        + ", ".join(f"{label} ({number:,})" for label, number in labels[name].most_common())
        for name in disputed
    ]


def _shared(train: Sequence[Doc], other: Sequence[Doc]) -> list[str]:
    """One file may mark sentences where the other does not, so documents are compared too."""

    def texts(docs: Sequence[Doc]) -> dict[str, str]:
        found = {key: s.text for key, s in _passages(docs) if len(s) >= _MIN_SHARED_TOKENS}
        return found | {"".join(doc.text.split()): doc.text for doc in docs if doc.text.strip()}

    known = texts(train)
    shared = [text for key, text in texts(other).items() if key in known]
    return [quote(text) for text in sorted(shared, key=len, reverse=True)]


def _long(corpora: Corpora) -> list[str]:
    found = [
        (len(doc), f"{name}, document {number}", doc[:12].text)
        for name, docs in corpora.items()
        for number, doc in enumerate(docs, 1)
        if len(doc) > LONG_DOC
    ]
    found.sort(reverse=True)
    return [f"{place}: {count(size, 'token')}, from {quote(text)}" for size, place, text in found]
