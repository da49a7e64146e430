"""The LLM teacher against llama.cpp's server, on loopback.

It needs `llama-server` on the PATH, and in LSTM_CRF_TEST_GGUF the path of a small chat model, such
as SmolLM2-135M-Instruct. A model of that size shows that the calls work, but nothing of accuracy.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection

import pytest

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.progress import Console
from spacy_lstm_crf.teaching.llm import client
from spacy_lstm_crf.teaching.llm.teacher import LLMTeacher
from spacy_lstm_crf.teaching.protocol import LabelGuide, TeacherContext

pytest.importorskip("openai")
MODEL, KEY = os.environ.get("LSTM_CRF_TEST_GGUF"), "made-up-for-this-test"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (MODEL and shutil.which("llama-server")),
        reason="needs llama-server and LSTM_CRF_TEST_GGUF",
    ),
]


def is_ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 2048 --api-key {KEY}"
    with subprocess.Popen(["llama-server", "--model", MODEL, *flags.split()]) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(port):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_llama_cpp_labels_texts(url, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(client, "_REASONING_TOKENS", 60)  # So small a model may repeat itself.
    labels = {"PERSON": LabelGuide("A person's name."), "CITY": LabelGuide("A city's name.")}
    context = TeacherContext("en", tmp_path, labels, llm_url=url, console=Console())
    teacher = LLMTeacher("small", context)
    texts = ["Anna lives in Paris.", "Tom flew to Berlin.", "Maria met John.", "word " * 3000]

    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(InputError, match="HTTP 401"):
        list(teacher.annotate(texts))

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    answers = dict(teacher.annotate_as_completed(texts))
    assert sorted(answers) == [0, 1, 2] and any(answers.values())
    shown = capsys.readouterr().out
    assert "context size" in shown
