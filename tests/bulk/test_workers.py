"""`tag --n-process`. Each test starts new interpreters, which know the component by `--code`."""

import multiprocessing
import os
from pathlib import Path

import pytest

from .components import read_events
from .conftest import CODE

pytestmark = pytest.mark.slow
IN_WORKERS = "--n-process", "2", "--code", CODE
PADDING = " " * 1000  # so that the rows fill several batches


def test_two_processes_write_the_bytes_of_one(tag, witness, capfd):
    lines = [f'{{"text": "MEET {i} Ada"{PADDING}}}' if i % 50 else "broken" for i in range(600)]
    Path("in.jsonl").write_text("\n".join(['{"text": "PRINT"}', *lines]))
    two = tag("in.jsonl", "-", *IN_WORKERS, model=witness)
    loaded = [pid for pid, _, _ in read_events(witness.parent, "loaded")]
    assert len(loaded) == 2 and "noise" not in capfd.readouterr().out
    assert {pid for pid, _, _ in read_events(witness.parent, "MEET")} == set(loaded)
    assert len(two.rows) == 601 and two.code == 1
    assert two.raw == tag("in.jsonl", model=witness).raw


@pytest.mark.parametrize("cue, message", [("DIE", "worker process died"), ("DISK", "No space")])
def test_a_workers_failure_is_an_error_and_leaves_nothing(tag, witness, cue, message):
    earlier = set(multiprocessing.active_children())
    Path("in.txt").write_text(f"Ada{PADDING}\n" * 200 + f"{cue}\n" + f"Ada{PADDING}\n" * 200)
    result = tag("in.txt", "out.jsonl", *IN_WORKERS, model=witness)
    assert result.code == 1 and message in result.said
    assert sorted(os.listdir()) == ["events", "in.txt", "model"]
    assert set(multiprocessing.active_children()) <= earlier


def test_without_its_code_a_custom_component_is_reported_once(tag, witness):
    result = tag("-", "-", "--n-process", "2", model=witness, stdin="")
    assert result.code == 1 and result.said.count("name that file with --code") == 1
