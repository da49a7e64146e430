"""Small docs, written as text with `[words|LABEL]` for an entity and `?word` for an unknown tag."""

import re
from dataclasses import replace

import spacy
from spacy.tokens import Doc, Span

from spacy_lstm_crf.evaluation.comparison import compare

VOCAB = spacy.blank("en").vocab


def annotated(markup):
    """Make a doc whose tokens are split at spaces. A sentence starts after each full stop."""
    words, tags = [], []
    for inside, label, word in re.findall(r"\[([^|]+)\|([^\]]+)\]|(\S+)", markup):
        for index, part in enumerate(inside.split()):
            words.append(part)
            tags.append(f"{'I' if index else 'B'}-{label}")
        if word:
            words.append(word.removeprefix("?"))
            tags.append(None if word.startswith("?") else "O")
    starts = [index == 0 or words[index - 1] == "." for index in range(len(words))]
    return Doc(VOCAB, words=words, ents=tags, sent_starts=starts)


def compared(gold, predicted):
    return compare(annotated(gold), annotated(predicted))


def with_probs(comparison, *probs):
    pairs = zip(comparison.predicted, probs, strict=True)
    return replace(comparison, predicted=[replace(entity, prob=prob) for entity, prob in pairs])


def random_doc(rng, words, unknown_rate=0):
    doc = Doc(VOCAB, words=words)
    entities, unknown, start = [], [], 0
    while start < len(doc):
        end = min(start + rng.choice([1, 1, 2]), len(doc))
        if rng.random() < unknown_rate:
            unknown.append(doc[start:end])
        elif rng.random() < 0.6:
            entities.append(Span(doc, start, end, rng.choice(["A", "B-C"])))
        start = end
    doc.set_ents(entities, missing=unknown)
    return doc
