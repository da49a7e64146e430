"""Each way of running gives exactly what a plain serial run gives."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_lstm_crf.models import word_table

from .. import toy

TEXTS = [f"{toy.TEXTS[n % 3]} Then Name{n} met Ivo." for n in range(60)]

PROCESSES = """
import multiprocessing, sys, spacy, srsly, torch
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[2])
    torch.set_num_threads(2)
    torch.ones(10**6).exp().sum()  # starts the thread pool that a fork breaks
    nlp, texts = spacy.load(sys.argv[1]), srsly.json_loads(sys.argv[3])
    nlp(texts[0])
    docs = nlp.pipe(texts, n_process=2, batch_size=8)
    found = [[(e.start, e.end, e.label_, repr(e._.ner_prob)) for e in d.ents] for d in docs]
    print(srsly.json_dumps(found))
"""


@pytest.fixture(scope="module")
def expected(unsure):
    found = toy.results(map(toy.copy(unsure), TEXTS))
    assert any(found)
    return found


def test_four_threads_while_the_word_table_is_evicted(unsure, expected, monkeypatch):
    monkeypatch.setattr(word_table, "MAX_BYTES", 30 * 4 * 128)
    nlp = toy.copy(unsure)
    with ThreadPoolExecutor(4) as pool:
        assert toy.results(pool.map(nlp, TEXTS * 5)) == expected * 5


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_two_processes_from_a_fresh_one_that_has_predicted(unsure, expected, method, tmp_path):
    unsure.to_disk(tmp_path / "model")
    (tmp_path / "run.py").write_text(PROCESSES)
    command = [
        sys.executable,
        tmp_path / "run.py",
        tmp_path / "model",
        method,
        srsly.json_dumps(TEXTS),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=200).stdout
    assert [
        [(*ent[:3], float(ent[3])) for ent in doc] for doc in srsly.json_loads(output)
    ] == expected


def test_pickling_before_and_after_use(unsure, expected):
    nlp = toy.copy(unsure)
    ner = nlp.get_pipe("lstm_crf_ner")
    size = len(pickle.dumps(ner.model))
    for _ in range(2):
        assert toy.results(pickle.loads(pickle.dumps(nlp)).pipe(TEXTS)) == expected
        assert toy.results(nlp.pipe(TEXTS)) == expected
    assert len(pickle.dumps(ner.model)) < 1.01 * size


def test_memory_zones(unsure, expected):
    nlp = toy.copy(unsure)
    for _ in range(2):
        with nlp.memory_zone():
            assert toy.results(nlp.pipe(TEXTS)) == expected
        assert "Name7" not in nlp.vocab.strings
    assert toy.results(nlp.pipe(TEXTS)) == expected


@pytest.mark.slow
def test_other_pipelines_do_not_import_numba():
    script = (
        "import sys, spacy, spacy.cli; spacy.blank('en')('x'); spacy.util.registry.cli.get_all();"
        "spacy.util.registry.architectures.get_all(); spacy.util.registry.readers.get_all();"
        "assert 'spacy_lstm_crf.pipeline' in sys.modules and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None  # as if it were not installed
import pickle, spacy, spacy.cli, spacy_lstm_crf, srsly
from spacy.training import Example
for name in ("cli", "architectures", "readers", "batchers", "callbacks", "schedules"):
    getattr(spacy.util.registry, name).get_all()
texts, found = srsly.json_loads(sys.argv[1]), []
for path in sys.argv[2:]:
    nlp = pickle.loads(pickle.dumps(spacy.load(path)))
    ner = nlp.get_pipe("lstm_crf_ner").from_bytes(nlp.get_pipe("lstm_crf_ner").to_bytes())
    docs = list(nlp.pipe(texts))
    assert ner.span_probs(docs[0], 0) and ner.nbest(docs[0])
    assert spacy_lstm_crf.suggest(nlp, texts, n=1, quiet=True)
    found.append([[(e.start, e.end, e.label_, e._.ner_prob) for e in d.ents] for d in docs])
print(found)
for train in (nlp.initialize, lambda: nlp.update([Example(docs[0], docs[0])])):
    try:
        train()
    except ValueError as error:
        print(error)
"""


@pytest.mark.slow
def test_without_pytorch_pipelines_serve_and_training_says_what_to_install(unsure, tmp_path):
    unsure.to_disk(tmp_path)
    released = (Path(__file__).parents[1] / "release" / "pipelines").iterdir()
    paths = [*released, tmp_path]
    command = [sys.executable, "-c", WITHOUT_TORCH, srsly.json_dumps(TEXTS), *paths]
    found, *errors = subprocess.check_output(command, text=True).splitlines()
    assert found == repr([toy.results(spacy.load(path).pipe(TEXTS)) for path in paths])
    assert ["pip install torch" in error for error in errors] == [True, True]
