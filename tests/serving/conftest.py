import socket
import threading

import pytest

from ..bulk.conftest import witness  # noqa: F401


@pytest.fixture(scope="session")
def model(trained_once, tmp_path_factory):
    path = tmp_path_factory.mktemp("model")
    trained_once.to_disk(path)
    return path


@pytest.fixture
def serve():
    """Give a function that serves a tagger on loopback for this test, and returns the port."""
    uvicorn = pytest.importorskip("uvicorn")
    from spacy_lstm_crf.serving.app import create_app
    from spacy_lstm_crf.serving.server import LimitedProtocol

    running = []

    def start(tagger):
        config = uvicorn.Config(create_app(tagger), http=LimitedProtocol, log_config=None)
        server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
        running.append((server, threading.Thread(target=server.run, args=[[listener]])))
        running[-1][1].start()
        return listener.getsockname()[1]

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()
