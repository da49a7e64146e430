import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import pytest
import spacy
from typer.testing import CliRunner

import spacy_lstm_crf.cli  # noqa: F401

from ..bulk.components import read_events
from ..bulk.conftest import CODE

pytest.importorskip("uvicorn")


@pytest.mark.parametrize(
    "arguments, env, cause",
    [
        (["no_such_model", "--workers", "2"], {}, "is not a pipeline that loads"),
        (["no_such_model"], {"LSTM_CRF_TOKEN": ""}, "LSTM_CRF_TOKEN is empty"),
        (["no_such_model", "--min-prob", "2"], {}, "from 0 to 1"),
    ],
)
def test_a_wrong_start_gets_one_message(arguments, env, cause, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    result = CliRunner().invoke(spacy.cli.app, ["lstm-crf", "serve", *arguments], env=env)
    assert result.exit_code == 1 and cause in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_lets_a_request_finish_and_drops_a_stalled_client(witness, workers, tmp_path):
    command = [sys.executable, "-m", "spacy", "lstm-crf", "serve", witness, "--port", "0"]
    command += ["--code", CODE]
    env = os.environ | {"LSTM_CRF_TOKEN": "secret"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    server = subprocess.Popen([*command, "--workers", workers], env=env, **pipes)
    try:
        url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        assert url.startswith("http://127.0.0.1:")
        body = json.dumps({"texts": ["NOTE", *["SLOW Zoë Müller"] * 4], "redact": "label"})
        request = Request(f"{url}/tag?q=Paris", body.encode(), {"Authorization": "Bearer secret"})
        address = "127.0.0.1", int(url.rpartition(":")[2])
        while (stalled := socket.socket()).connect_ex(address) and server.poll() is None:
            stalled.close()  # With workers, the address is printed before any of them listens.
            time.sleep(0.1)
        stalled.sendall(b"POST /tag HTTP/1.1\r\nAuthorization: Bearer secret\r\n")
        stalled.sendall(b"Content-Length: 100\r\n\r\n{")
        with stalled, ThreadPoolExecutor() as pool:
            answer = pool.submit(lambda: json.load(urlopen(request, timeout=60)))
            while not read_events(tmp_path, "NOTE") and not answer.done():
                time.sleep(0.01)
            server.terminate()
            assert answer.result()["results"][-1]["text"] == "SLOW [PER]"
            log = server.communicate(timeout=60)[0]
        assert server.returncode == 0 and not re.search("Müller|Paris|secret|Traceback", log)
    finally:
        server.terminate()
        server.wait(60)
