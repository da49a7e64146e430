"""What `--ray` does that can be tested without starting Ray."""

import os
import socket
from importlib.util import find_spec
from pathlib import Path

import pytest

from spacy_lstm_crf.bulk import BatchTagger, ray_cluster
from spacy_lstm_crf.bulk.parts import MAX_ATTEMPTS, new_folder, write_part
from spacy_lstm_crf.bulk.rows import RowTagger
from spacy_lstm_crf.sources.inputs import InputOptions, find_sources, read_chunks

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`")


@pytest.fixture
def chunks(tmp_path):
    (tmp_path / "in.txt").write_text("Ada\nParis\n")
    return list(read_chunks(find_sources(tmp_path / "in.txt", InputOptions())[0]))


def die():
    raise SystemExit


def test_a_part_written_twice_holds_its_rows_once(rules, chunks, tmp_path):
    with new_folder(tmp_path / "out") as folder:
        with pytest.raises(SystemExit):
            write_part(RowTagger(die), chunks, folder / "part")
        for _ in range(2):
            write_part(RowTagger(lambda: BatchTagger(rules)), chunks, folder / "part")
        assert not (tmp_path / "out").exists()
    assert os.listdir(tmp_path / "out") == ["part"]
    assert (tmp_path / "out/part").read_text().count("\n") == 2


def test_rows_that_kill_every_worker_end_the_run_and_leave_nothing(chunks, tmp_path):
    message = f"{MAX_ATTEMPTS} workers died on the rows from .*in.txt:1"
    with pytest.raises(ChildProcessError, match=message), new_folder(tmp_path / "out") as folder:
        for _ in range(MAX_ATTEMPTS):
            with pytest.raises(SystemExit):
                write_part(RowTagger(die), chunks, folder / "part")
        write_part(RowTagger(die), chunks, folder / "part")
    assert os.listdir(tmp_path) == ["in.txt"]


def test_a_worker_that_cannot_see_the_output_does_not_make_its_own(chunks, tmp_path):
    with pytest.raises(FileNotFoundError):
        write_part(RowTagger(die), chunks, tmp_path / "elsewhere/part")


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_offline_settings_hold_for_the_block_alone(tmp_path, monkeypatch):
    (tmp_path / ".cache").mkdir()
    (tmp_path / ".cache/model").write_text("weights")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", raising=False)
    before = dict(os.environ)
    with ray_cluster.offline_settings():
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
        assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
        assert (Path.home() / "ray_bootstrap_config.yaml").read_text() == "{}\n"
        assert (Path.home() / ".cache/model").read_text() == "weights"
    assert dict(os.environ) == before
    assert os.listdir(tmp_path) == [".cache"]
    assert (tmp_path / ".cache/model").exists()


@needs_ray
def test_a_wrong_address_fails_at_once(tag, monkeypatch):
    Path("in.txt").write_text("Ada")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and does not listen
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        monkeypatch.setenv("RAY_ADDRESS", f"ray://{address}")
        assert "is not a Ray cluster's HOST:PORT" in tag("in.txt", "out", "--ray").said
        result = tag("in.txt", "out", "--ray-address", address)
    assert result.code == 1 and f"No Ray cluster answers at {address}" in result.said
    assert os.listdir() == ["in.txt"]


def test_without_ray_the_extra_is_named(tag, monkeypatch):
    monkeypatch.setattr(ray_cluster, "find_spec", lambda name: None)
    Path("in.txt").write_text("Ada")
    assert 'pip install "spacy-lstm-crf[ray]"' in tag("in.txt", "out", "--ray").said
