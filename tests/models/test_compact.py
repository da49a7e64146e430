"""Compact pipelines: the same entities from a table of the component's own."""

import pickle
import zipfile

import numpy
import pytest
import spacy
from spacy.vectors import Vectors

import spacy_lstm_crf
from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.models.compact_vectors import CompactVectors
from spacy_lstm_crf.models.encoder import find_encoders
from spacy_lstm_crf.models.vectors import find_vector_row
from spacy_lstm_crf.pipeline import save_pipeline
from spacy_lstm_crf.vectors.compacting import compact_pipeline
from spacy_lstm_crf.vectors.loading import load_vectors

from .. import toy

WORDS = ["maria", "Lisbon", "flew", "0000", "ivo", "York", "today", *map("w{}".format, range(200))]
TEXTS = [*toy.TEXTS, "MARIA flew to lisbon in 1999 with w7 and Zed."]
FILE = "lstm_crf_ner/vectors-0.bin"


def with_vectors(encoder=None):
    nlp = toy.add_vectors(toy.blank(encoder), WORDS, width=24)
    nlp.vocab.vectors.data[:, 12:] *= 0.001  # These axes can be dropped.
    return toy.train(nlp, updates=25)


@pytest.fixture(scope="module")
def full():
    return with_vectors()


@pytest.fixture
def compact(full):
    nlp = toy.copy(full)
    assert compact_pipeline(nlp)
    return nlp


def encoder(nlp):
    return find_encoders(nlp.get_pipe("lstm_crf_ner").model)[0]


def emissions(nlp):
    return nlp.get_pipe("lstm_crf_ner").model.predict(list(map(nlp.make_doc, TEXTS))).emissions


def test_words_are_found_as_in_the_full_table(full):
    key2row, data = full.vocab.vectors.key2row, full.vocab.vectors.data
    keys, rows = numpy.fromiter(key2row, "uint64"), numpy.fromiter(key2row.values(), "int64")
    texts = ["maria", "MARIA", "lisbon", "1999", "Zed", "w199"]
    zeroed = [text.replace("1999", "0000") for text in texts]
    found = CompactVectors.quantize(keys, rows, data).look_up(texts, zeroed)
    expected = [find_vector_row(key2row, *pair) for pair in zip(texts, zeroed, strict=True)]
    assert expected == [0, 0, 1, 3, -1, 206]
    assert abs(found - data[expected] * (numpy.array(expected) >= 0)[:, None]).max() < 0.02


@pytest.mark.parametrize("tune_vectors", [False, True])
def test_scores_hardly_change_on_the_kernels_or_in_pytorch(full, tune_vectors, monkeypatch):
    nlp = with_vectors({"tune_vectors": True}) if tune_vectors else toy.copy(full)
    before = emissions(nlp)
    assert compact_pipeline(nlp) and not nlp.vocab.vectors.size
    assert encoder(nlp).compact_layout.width in ([24] if tune_vectors else range(8, 13))
    after = emissions(nlp)
    assert numpy.linalg.norm(after - before) < 0.05 * numpy.linalg.norm(before)
    monkeypatch.setattr(type(encoder(nlp)), "uses_kernels", False)
    assert emissions(nlp) == pytest.approx(after, abs=0.01)


@pytest.mark.filterwarnings("ignore:.*W113")
def test_every_way_to_save_or_copy_keeps_the_results(compact, tmp_path):
    expected = toy.results(compact.pipe(TEXTS))
    save_pipeline(compact, tmp_path)
    mapped = spacy.load(tmp_path)
    inode = (tmp_path / FILE).stat().st_ino
    mapped.to_disk(tmp_path)
    assert (tmp_path / FILE).stat().st_ino == inode  # Windows would not replace the mapped file.
    host = toy.add_vectors(spacy.blank("en"))
    host.add_pipe("lstm_crf_ner", source=mapped)
    for nlp in (mapped, spacy.load(tmp_path), toy.copy(mapped), pickle.loads(pickle.dumps(mapped))):
        assert toy.results(nlp.pipe(TEXTS)) == expected
    assert toy.results(host.pipe(TEXTS)) == expected
    probs = [[ent["prob"] for ent in row["ents"]] for row in BatchTagger(tmp_path)(TEXTS)]
    assert any(probs) and probs == [[ent[-1] for ent in ents] for ents in expected]


def test_the_saved_table_is_mapped_and_no_file_has_a_word(compact, tmp_path):
    save_pipeline(compact, tmp_path)
    block = encoder(spacy.load(tmp_path)).require_compact_vectors().block
    assert isinstance(block.base, numpy.memmap)
    content = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(word in content for word in (b"Lisbon", b"maria", b"Okafor"))


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1] + b"\x80", None])
def test_a_damaged_table_is_refused_by_name(compact, tmp_path, damage):
    compact.to_disk(tmp_path)
    file = tmp_path / FILE
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(InputError, match="vectors-0.bin"):
        spacy.load(tmp_path)


def test_it_says_that_it_cannot_train_or_lend_its_vectors(compact, tmp_path):
    with pytest.raises(InputError, match="--compact.*cannot be trained"):
        compact.update(toy.examples(compact))
    compact.to_disk(tmp_path)
    with pytest.raises(InputError, match="--compact.*--vectors"):
        load_vectors(spacy.blank("en"), str(tmp_path))
    other = toy.blank()
    other.get_pipe("lstm_crf_ner").model.from_bytes(toy.weights(compact))
    with pytest.raises(InputError, match="without its vectors"):
        other("Ivo")


def test_what_cannot_be_made_compact_is_left_as_it_is(full, compact, trained):
    assert not compact_pipeline(trained) and not compact_pipeline(compact)
    shared = toy.copy(full)
    shared.add_pipe("tok2vec", config={"model": toy.ENCODER}, first=True)
    shared.get_pipe("tok2vec").initialize(lambda: toy.examples(shared))
    with pytest.raises(InputError, match="'tok2vec' needs them"):
        compact_pipeline(shared)
    assert shared.vocab.vectors.size and not encoder(shared).compact_layout
    floret = toy.blank()
    floret.vocab.vectors = Vectors(data=numpy.ones((4, 3), "f"), mode="floret", minn=2, maxn=3)
    with pytest.raises(InputError, match="floret"):
        compact_pipeline(toy.train(floret, updates=0))


def test_it_can_replace_the_ner_of_a_pipeline_with_other_vectors(compact, tmp_path):
    compact.to_disk(tmp_path / "compact")
    toy.add_vectors(spacy.blank("en")).to_disk(tmp_path / "host")
    spacy_lstm_crf.replace(tmp_path / "host", tmp_path / "compact", tmp_path / "both")
    both = spacy.load(tmp_path / "both")
    assert toy.results(both.pipe(TEXTS)) == toy.results(compact.pipe(TEXTS))


@pytest.mark.slow
def test_the_wheel_of_a_pruned_and_compact_pipeline_loads(full, tmp_path):
    full.to_disk(tmp_path / "model")
    options = {"prune_vectors": 150, "compact": True, "quiet": True}
    wheel = spacy_lstm_crf.package(tmp_path / "model", tmp_path, **options).pipeline
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    nlp = spacy.load(tmp_path / "installed" / "en_lstm_crf" / "en_lstm_crf-0.1.0")
    assert encoder(nlp).compact_layout[:2] == (len(WORDS), 150)
    assert "no token.vector" in nlp.meta["notes"]
    assert list(map(toy.ents, nlp.pipe(toy.TEXTS))) == list(map(toy.ents, full.pipe(toy.TEXTS)))
