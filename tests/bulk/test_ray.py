"""`tag --ray` on real clusters, each in a network namespace that has only loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from spacy_lstm_crf.bulk.ray_cluster import CLUSTER_CONFIG

from .components import read_events
from .conftest import CODE, parse_jsonl, save_rules

pytestmark = [
    pytest.mark.slow,
    pytest.mark.ray,
    pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`"),
]
TAG = [sys.executable, "-m", "spacy", "lstm-crf", "tag", "--code", CODE]


@pytest.fixture(scope="module")
def isolated(tmp_path_factory):
    """Run a command with no way off this machine, and with the settings that keep Ray on it."""
    namespace = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    try:
        if os.geteuid():
            namespace.insert(1, "--map-root-user")
        subprocess.run([*namespace, "true"], check=True, capture_output=True)
    except (AttributeError, OSError, subprocess.CalledProcessError):
        pytest.skip("cannot make a network namespace")
    home = tmp_path_factory.mktemp("home")
    (home / CLUSTER_CONFIG).write_text("{}\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }

    def run(folder, *command, expected="Tagged"):
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                [*namespace, *command],
                cwd=folder,
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            process.wait(300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        said = (folder / "log").read_text()
        assert expected in said, said
        return SimpleNamespace(folder=folder, code=process.returncode, said=said)

    return run


@pytest.fixture(scope="module")
def two_nodes(isolated, tmp_path_factory):
    """One run over a folder with bad rows, in which a worker is killed."""
    folder = tmp_path_factory.mktemp("two_nodes")
    save_rules(folder, witness=True)
    lines = [
        json.dumps({"id": i, "text": "MEET" if i % 50 == 0 else f"Ada {i} " + "Paris " * 20})
        for i in range(3000)
    ]
    lines[2510:2513] = ['{"text": "NOTE"}', '{"text": "DIE-ONCE"}', '{"text": "cut']
    (folder / "in").mkdir()
    (folder / "in/a.jsonl").write_text("\n".join(lines))
    (folder / "in/b.csv").write_bytes(
        'n;Text\r\n1;"Zoë Müller\nleft"\r\n2;a;b\r\n'.encode("cp1252")
    )
    (folder / "in/c.txt").write_text("Ada\nRAISE\n", encoding="utf-16")
    cluster = [sys.executable, Path(__file__).with_name("two_nodes.py")]
    run = isolated(folder, *cluster, *TAG, "model", "in", "out", "--ray")
    run.events = {name: read_events(folder, name) for name in ("loaded", "MEET", "NOTE")}
    return run


def test_the_rows_are_those_of_a_plain_run(two_nodes, tag, monkeypatch):
    monkeypatch.chdir(two_nodes.folder)
    plain = tag("in", model="model")
    parts = sorted(Path("out").iterdir())
    assert len(parts) > 2 and {part.suffix for part in parts} == {".jsonl"}
    assert len(plain.rows) == 3004
    assert [row for part in parts for row in parse_jsonl(part.read_bytes())] == plain.rows
    assert two_nodes.code == plain.code == 1
    assert set(plain.said.splitlines()) <= set(two_nodes.said.splitlines())


def test_both_nodes_tagged_rows_of_one_file(two_nodes):
    assert "Workers on Ray: 2" in two_nodes.said
    assert len({node for _, node, _ in two_nodes.events["MEET"]}) == 2


def test_the_killed_workers_batch_was_retried(two_nodes):
    (first, _, _), (second, _, _) = two_nodes.events["NOTE"]
    assert first != second


def test_each_worker_loaded_the_pipeline_once(two_nodes):
    workers = [pid for pid, node, _ in two_nodes.events["loaded"] if node != "-"]
    assert len(workers) == len(set(workers)) in (2, 3)


def test_a_local_cluster_reads_and_writes_parquet(isolated, witness, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    (tmp_path / "in").mkdir()
    table = pa.table({"n": pa.array([1, 2], pa.int16()), "text": ["NOTE Ada", None]})
    pq.write_table(table, tmp_path / "in/a.parquet")
    (tmp_path / "in/b.jsonl").write_text(json.dumps({"text": "a" * 70_000}))
    (tmp_path / "in/c.jsonl").write_text('{"text": "b", "late": true}')
    run = isolated(tmp_path, *TAG, "model", "in", "out.parquet", "--ray", "--n-process", "1")
    assert run.code == 1
    assert len(os.listdir(tmp_path / "out.parquet")) == 3  # The long text fills a part by itself.
    columns = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert columns["n"] == [1, 2, None, None]
    assert columns["late"] == [None, None, None, True]
    assert columns["ents"][0] == [
        {"start": 5, "end": 8, "label": "PER", "text": "Ada", "prob": None}
    ]
    assert columns["error"] == [None, "in/a.parquet:2: the text is null, not a string", None, None]
    # The cluster ran under the command's own settings, and they are gone.
    [(_, _, home)] = read_events(tmp_path, "NOTE")
    assert Path(home).name.startswith("lstm-crf-home-") and not Path(home).exists()


def test_redacted_parquet_has_only_the_fields_that_are_kept(isolated, witness, tmp_path):
    import pyarrow.parquet as pq

    (tmp_path / "in.jsonl").write_text('{"id": 1, "text": "Ada left", "by": "Ada"}\n["Ada"]')
    flags = "--ray", "--redact", "label", "--keep", "id"
    run = isolated(tmp_path, *TAG, "model", "in.jsonl", "out.parquet", *flags)
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.column_names == ["id", "text", "ents", "error"] and "unredacted: 'by'" in run.said
    assert table["text"].to_pylist() == ["[PER] left", None] and "Ada" not in str(table.to_pylist())


def test_a_pipeline_that_kills_each_worker_as_it_loads_ends_the_run(isolated, witness, tmp_path):
    (tmp_path / "kills-workers").touch()
    (tmp_path / "in.txt").write_text("Ada")
    run = isolated(tmp_path, *TAG, "model", "in.txt", "out", "--ray", expected="4 workers died")
    assert run.code == 1 and not list(tmp_path.glob("*out*"))


def test_the_pool_grows_with_the_cluster(isolated, witness, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(12):
        (tmp_path / f"in/{number}.txt").write_text("MEET\n" + ("Ada " * 99 + "\n") * 300)
    cluster = [sys.executable, Path(__file__).with_name("two_nodes.py"), "--late"]
    run = isolated(tmp_path, *cluster, *TAG, "model", "in", "out", "--ray")
    assert run.code == 0 and "Workers on Ray: 1" in run.said
    assert len({node for _, node, _ in read_events(tmp_path, "MEET")}) == 2
