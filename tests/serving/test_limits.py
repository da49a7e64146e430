"""What one client can cost a running server."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests
import spacy

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.pipeline import Rule, add_rules

server = pytest.importorskip("spacy_lstm_crf.serving.server")

POST = b"POST /tag HTTP/1.1\r\n"


def exchange(port, data):
    """Send `data`, and return what comes back before the server ends the connection."""
    answer = b""
    with socket.create_connection(("127.0.0.1", port), 20) as client, suppress(ConnectionError):
        client.sendall(data)
        while part := client.recv(1 << 16):
            answer += part
    return answer


def test_headers_are_limited_but_a_body_may_be_longer(serve, witness):
    url = f"http://127.0.0.1:{serve(BatchTagger(witness))}/tag"
    body = {"texts": ["Ada " * 50_000]}
    with requests.Session() as session:
        for _ in range(3):  # The count starts again with each request.
            assert session.post(url, json=body, headers={"A": "a" * 60_000}).status_code == 200


@pytest.mark.parametrize(
    "start, filler",
    [
        (b"GET /health?", b"a"),
        (POST + b"A: ", b"a"),
        (POST, b"A: a\r\n"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\nA: ", b"a"),
    ],
    ids=["URL", "one header", "many headers", "trailer"],
)
def test_endless_headers_are_refused(serve, witness, start, filler):
    port = serve(BatchTagger(witness))
    with socket.create_connection(("127.0.0.1", port), 20) as client:
        client.sendall(start)
        with pytest.raises(ConnectionError):
            client.sendall(filler * (60_000_000 // len(filler)))
    assert b"headers are over" in exchange(port, (POST + b"A: ").ljust(server.MAX_HEADER_BYTES))


@pytest.mark.slow
def test_a_stalled_client_is_dropped_but_slow_tagging_is_not(serve, witness, monkeypatch):
    monkeypatch.setattr(server, "CLIENT_SECONDS", 1)
    port = serve(BatchTagger(witness))
    stalls = [b"", POST, POST + b"Content-Length: 100\r\n\r\n{"]
    with ThreadPoolExecutor() as pool:
        answers = pool.map(exchange, [port] * 3, stalls)
        slow = requests.post(f"http://127.0.0.1:{port}/tag", json={"texts": ["SLOW"] * 10})
        assert list(answers) == [b""] * 3 and len(slow.json()["results"]) == 10


def test_health_answers_while_a_slow_regex_runs(serve):
    nlp = spacy.blank("xx")
    add_rules(nlp, [Rule("X", regex="(a|aa)+$")])
    url = f"http://127.0.0.1:{serve(BatchTagger(nlp))}"
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(requests.post, f"{url}/tag", json={"texts": ["a" * 80 + "!"]})
        n_answers = 0
        while not slow.done():
            n_answers += requests.get(f"{url}/health").status_code == 200
    # A regex that held the GIL would let only the few through that come before and after it.
    assert n_answers > 10 and "was stopped" in slow.result().json()["results"][0]["error"]
