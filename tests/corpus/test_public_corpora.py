"""Published files, as published. They are not in the repository, so these may skip."""

from collections import Counter
from pathlib import Path

import pytest

from spacy_lstm_crf.corpus import read_corpus

from .views import entities, sentences

CORPORA = Path(__file__).resolve().parents[3] / "shared" / "corpora"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CORPORA.is_dir(), reason=f"there is no {CORPORA}"),
]


@pytest.mark.parametrize(
    "name, documents, sentence_count, entity_count",
    [
        ("conll2003-en/eng.testb", 231, 3453, 5648),
        ("conll2002-es/esp.testb", 152, 1517, 3559),
        ("formats/latin1", 152, 1517, 3559),
        ("ja-gsd/dev.bio", 51, 507, 795),
        ("btc/btc.dev", 101, 1001, 1730),
        ("wnut17/wnut17train.conll", 340, 3394, 1975),
        ("ncbi-disease/devel.tsv", 93, 923, 787),
        ("formats/uner", 318, 2001, 966),
        ("formats/tag-first", 153, 1521, 3151),
        ("formats/conllu", 507, 507, 795),
        ("formats/conlleval/output.txt", 4, 40, 459),
        ("formats/prodigy", 500, None, 238),
        ("formats/brat", 10, None, 89),
    ],
)
def test_counts(english, name, documents, sentence_count, entity_count):
    corpus = read_corpus(CORPORA / name, english)
    assert (len(corpus.docs), len(entities(corpus))) == (documents, entity_count)
    assert sentence_count is None or len(sentences(corpus)) == sentence_count


@pytest.mark.parametrize(
    "name, span_count", [("genia/dev.jsonl.gz", 4337), ("germeval2014/dev.iob2.gz", 2886)]
)
def test_nested_counts(english, name, span_count):
    docs = read_corpus(CORPORA / name, english).docs
    assert sum(len(doc.spans["sc"]) for doc in docs) == span_count


def test_every_doccano_span_is_kept_or_reported(english):
    corpus = read_corpus(CORPORA / "formats/doccano", english)
    kinds = Counter(problem.kind for problem in corpus.problems)
    assert len(corpus.docs) == 454 and kinds["whitespace at an edge"] == 98
    assert len(entities(corpus)) + kinds["misaligned span"] == 444


def test_four_layouts_of_one_text(english):
    found = [read_corpus(path, english) for path in (CORPORA / "formats/spacy-iob").iterdir()]
    assert len(found) == 4 and len(entities(found[0])) == 7
    assert len({(tuple(sum(sentences(each), [])), tuple(entities(each))) for each in found}) == 1
