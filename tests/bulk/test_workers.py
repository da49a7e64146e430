import multiprocessing
import os
import time
from itertools import count, islice
from pathlib import Path

import pytest

from spacy_lstm_crf.bulk import local, workers
from spacy_lstm_crf.bulk.workers import map_in_workers
from spacy_lstm_crf.sources import text

from .components import read_events

forked = pytest.mark.skipif(workers.START_METHOD != "fork", reason="workers inherit the component")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 200)
    monkeypatch.setattr(local, "CHUNK_BYTES", 200)


@pytest.fixture
def new_children():
    """Lists the processes started since. An earlier test may have left joblib's idle ones."""
    earlier = set(multiprocessing.active_children())
    return lambda: set(multiprocessing.active_children()) - earlier


@forked
def test_two_processes_write_the_bytes_of_one(tag, witness, small_chunks):
    lines = [f'{{"text": "NOTE {i} Ada"}}' if i % 50 else "broken" for i in range(300)]
    Path("in.jsonl").write_text("\n".join(['{"text": "SLOW"}', *lines]))
    two = tag("in.jsonl", "-", "--n-process", "2", model=witness)
    loaded = [pid for pid, _, _ in read_events(witness.parent, "loaded")]
    assert len(loaded) == 2
    assert {pid for pid, _, _ in read_events(witness.parent, "NOTE")} == set(loaded)
    assert len(two.rows) == 301 and two.code == 1
    assert two == tag("in.jsonl", model=witness)


@forked
def test_a_dead_worker_is_an_error_and_leaves_nothing(tag, witness, small_chunks, new_children):
    Path("in.txt").write_text("Ada\n" * 200 + "DIE\n" + "Ada\n" * 200)
    result = tag("in.txt", "out.jsonl", "--n-process", "2", model=witness)
    assert result.code == 1 and "was killed by signal 9" in result.said
    assert sorted(os.listdir()) == ["events", "in.txt", "model"]
    assert not new_children()


def make_slow_start():
    return lambda task: time.sleep(0.3 * (task == 0)) or task


def test_workers_read_only_a_little_ahead_of_a_slow_task():
    tasks = count()
    results = map_in_workers(make_slow_start, tasks, 2)
    assert next(results) == 0
    assert next(tasks) <= 2 * workers.MAX_LEAD + 1
    assert list(islice(results, 5)) == [1, 2, 3, 4, 5]
    results.close()


def make_large_result():
    return lambda task: bytes(task)


def test_a_worker_killed_while_it_sends_is_noticed(new_children):
    def tasks():
        yield 10_000_000  # more than a pipe holds
        time.sleep(0.3)
        for child in new_children():
            child.kill()

    with pytest.raises(ChildProcessError):
        list(map_in_workers(make_large_result, tasks(), 1))


@pytest.mark.slow
def test_spawned_workers(tag, monkeypatch):
    monkeypatch.setattr(workers, "START_METHOD", "spawn")
    Path("in.txt").write_text("Ada")
    assert tag("in.txt", "-", "--n-process", "2").rows[0]["ents"][0]["label"] == "PER"
