"""Small docs, written as text with `[words|LABEL]` for an entity and `?word` for an unknown tag."""

import re

import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.report.comparison import compare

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
