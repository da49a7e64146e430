from itertools import combinations
from pathlib import Path

import pytest
import spacy

from spacy_lstm_crf.corpus import read_corpus

DATA = Path(__file__).parents[2] / "project" / "data"
SAMPLE = {part: DATA / f"{part}.conll" for part in ("train", "dev", "test")}


@pytest.fixture(scope="module")
def sample():
    nlp = spacy.blank("en")
    return {part: read_corpus(path, nlp) for part, path in SAMPLE.items()}


def test_the_readme_gives_the_right_counts(sample):
    readme = (DATA / "README.md").read_text(encoding="utf-8")
    for part, corpus in sample.items():
        assert corpus.problems == []
        sents = [sent for doc in corpus.docs for sent in doc.sents]
        labels = [ent.label_ for doc in corpus.docs for ent in doc.ents]
        assert set(labels) == {"PERSON", "ORG", "LOC"}
        counts = [len(corpus.docs), len(sents), sum(not sent.ents for sent in sents)]
        counts += map(labels.count, ("PERSON", "ORG", "LOC"))
        assert f"| `{part}.conll` | {' | '.join(map(str, counts))} |" in readme


@pytest.mark.parametrize("parts", list(combinations(SAMPLE, 2)))
def test_no_name_is_in_two_files(sample, parts):
    def names(part):
        ents = [ent for doc in sample[part].docs for ent in doc.ents]
        people = [token for ent in ents if ent.label_ == "PERSON" for token in ent]
        return {each.text.lower() for each in [*ents, *people]}

    assert names(parts[0]) & names(parts[1]) == set()
