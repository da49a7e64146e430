"""The examples of docs/redaction.md and docs/serving.md run, and what they assert holds."""

import json
import re
import shlex
import shutil
import socket
import threading
from pathlib import Path

import pytest
import requests
import spacy
from typer.testing import CliRunner

import spacy_lstm_crf.cli  # noqa: F401
from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.evaluation.held_out import allowed_misses

DOCS = Path(__file__).parents[2] / "docs"
REDACTION, SERVING = ((DOCS / name).read_text("utf-8") for name in ("redaction.md", "serving.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture(autouse=True)
def folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model, "model-best")


def test_redaction():
    Path("tickets.jsonl").write_text('{"id": 7, "text": "We met Ivo in Lisbon today."}')
    command = shlex.split(blocks(REDACTION, "bash")[0])
    assert CliRunner().invoke(spacy.cli.app, command[1:]).exit_code == 0
    row = json.loads(Path("redacted.jsonl").read_text())
    assert (row["id"], row["text"]) == (7, "We met [PERSON_1] in [GEO-POL_1] today.")
    exec(blocks(REDACTION, "python")[0], {})


def test_the_table_of_sample_sizes():
    rows = re.findall(r"\| (0\.\d+) \| (\d+) \|", REDACTION)
    misses = [[allowed_misses(int(n) - less, float(p)) for less in (0, 1)] for p, n in rows]
    assert misses == [[0, -1]] * 4


@pytest.mark.conflicting_extra
def test_presidio():
    pytest.importorskip("presidio_analyzer")
    _, code = blocks(REDACTION, "python")
    exec(code, {})


def test_serving():
    uvicorn = pytest.importorskip("uvicorn")
    from spacy_lstm_crf.serving.app import create_app

    server = uvicorn.Server(uvicorn.Config(create_app(BatchTagger("model-best")), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        page = SERVING.replace(":8080", f":{listener.getsockname()[1]}")
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            exec("\n".join(blocks(page, "python")), {})
            _, url, _, body = shlex.split(blocks(page, "bash")[0].splitlines()[-1])
            form = {"Content-Type": "application/x-www-form-urlencoded"}  # as `curl -d` sends
            assert requests.post(url, data=body, headers=form).json()["results"][0]["ents"]
            setup = {"schema": blocks(page, "xml")[0]}
            assert requests.post(url.replace("/tag", "/setup"), json=setup).status_code == 200
        finally:
            server.should_exit = True
            thread.join()
