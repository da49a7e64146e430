"""A few labelled documents from a corpus, and the rest of it."""

import random
from pathlib import Path

from spacy.tokens import Doc

from spacy_lstm_crf.corpus import blank_pipeline, read_corpus


def read(path: Path, lang: str = "en") -> list[Doc]:
    return read_corpus(path, blank_pipeline(lang)).docs


def draw(docs: list[Doc], n_sentences: int, seed: int) -> tuple[list[Doc], list[Doc]]:
    """Whole documents until they hold `n_sentences`, and the others. Seed 0 takes the first."""
    order = random.Random(seed).sample(docs, len(docs)) if seed else docs
    taken = 0
    for place, doc in enumerate(order):
        if taken >= n_sentences:
            return order[:place], order[place:]
        taken += sum(1 for _ in doc.sents)
    return order, []


def as_raw_text(doc: Doc) -> str:
    """With a line for each sentence, as a headline or a table's row has in the original."""
    return "\n".join(sentence.text for sentence in doc.sents)
