import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.vectors import pruning as prune


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    table = {"cat": [1, 0, 0], "sat": [0, 1, 0], "lay": [0.1, 1, 0], "lion": [1, 0, 0.2]}
    nlp.vocab.vectors = Vectors(shape=(4, 3), name="toy")
    for word, vector in table.items():
        nlp.vocab.set_vector(word, np.float32(vector))
    nlp.vocab.vectors.add(nlp.vocab.strings.add("Lion"), row=3)
    return nlp


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [3, 2, 0, 1]])
def test_the_first_words_keep_their_vectors_and_the_rest_share_them(nlp, tmp_path, rows):
    # en_core_web_lg has its keys in order of frequency, but not its rows.
    vectors = nlp.vocab.vectors
    vectors.data[rows] = vectors.data.copy()
    vectors.key2row = {key: rows[row] for key, row in vectors.key2row.items()}
    for word in ("cat", "sat", "lay", "lion"):
        nlp.vocab[word].rank = vectors.find(key=word)
    assert prune.prune_vectors(nlp, 2)
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path)):
        assert each.vocab.vectors.data.tolist() == [[1, 0, 0], [0, 1, 0]]
        doc = each("cat sat lay lion Lion")
        assert [each.vocab.vectors.key2row[token.orth] for token in doc] == [0, 1, 1, 0, 0]
        assert [token.rank for token in doc] == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("n_rows", [0, 4, 5])
def test_nothing_to_prune(nlp, n_rows):
    assert not prune.prune_vectors(nlp, n_rows)
    assert nlp.vocab.vectors.shape == (4, 3)


def test_refusals(nlp):
    with pytest.raises(InputError, match="Cannot keep -1"):
        prune.prune_vectors(nlp, -1)
    nlp.vocab.vectors = Vectors(data=np.ones((4, 3), "f"), mode="floret", minn=2, maxn=3)
    with pytest.raises(InputError, match="floret"):
        prune.prune_vectors(nlp, 2)


def test_the_search_is_exact_among_few_rows():
    dropped, kept = np.split(np.random.default_rng(0).normal(size=(5100, 8)), [5000])
    centred = kept - kept.mean(axis=0)
    cosines = (dropped - kept.mean(axis=0)) @ centred.T / np.linalg.norm(centred, axis=1)
    assert (prune.find_similar_rows(dropped, kept) == cosines.argmax(axis=1)).all()


def test_among_many_rows_a_word_stays_in_its_cluster(monkeypatch):
    monkeypatch.setattr(prune, "N_CANDIDATES", 10)
    rng = np.random.default_rng(0)
    clusters = rng.integers(20, size=3000)
    table = rng.normal(size=(20, 32))[clusters] + rng.normal(scale=0.2, size=(3000, 32))
    found = prune.find_similar_rows(table[500:], table[:500])
    assert (clusters[found] == clusters[500:]).all()
