"""A mock of an OpenAI-compatible chat server, on loopback.

with llm_server(lambda text: [("Ann", "PER")] if "Ann" in text else []) as server:
    train(..., teacher="llm:mock", llm_url=server.url)
assert len(server.requests) == 300
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# As an answer, this closes the connection without a response.
HANG_UP = object()


@dataclass
class Request:
    path: str
    headers: dict[str, str]  # The names are in lower case.
    body: dict[str, Any]

    @property
    def text(self) -> str:
        """The text that the teacher asks about."""
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    """Any HTTP response. A `body` that is not bytes is sent as JSON."""

    status: int
    body: Any = b""
    headers: dict[str, str] = field(default_factory=dict)


def completion(content: Any, finish_reason: str = "stop", **message: Any) -> Response:
    """A chat completion with this content."""
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Response(200, {"id": "mock", "object": "chat.completion", "choices": [choice]})


def error(status: int, message: str = "Something is wrong.") -> Response:
    """An error in OpenAI's form. It tells a client that retries to do so at once."""
    return Response(status, {"error": {"message": message}}, {"retry-after-ms": "1"})


@dataclass
class Server:
    url: str
    requests: list[Request]

    @property
    def texts(self) -> list[str]:
        return [request.text for request in self.requests]


@contextmanager
def llm_server(
    answer: Callable[[str], Any], *, screen: Callable[[Request], Any] = lambda request: None
) -> Iterator[Server]:
    """Run the server within the block, and record its requests.

    answer: Gets a text, and returns its (string, label) pairs, the reply's content as a string, a
        `Response` or `HANG_UP`. After failures, the teacher also asks about the text "Hello.".
    screen: Gets each whole request first. Unless it returns None, that is the answer.
    """
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
            requests.append(request)
            if self.path != "/v1/chat/completions":
                result = error(404, "Not found.")
            elif (result := screen(request)) is None:
                result = answer(request.text)
            if result is not HANG_UP:
                with suppress(ConnectionError):
                    self._send(_as_response(result))

        def _send(self, response: Response) -> None:
            body = response.body
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(response.status)
            headers = {"content-type": "application/json", "content-length": str(len(data))}
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(64)  # The default backlog is too short for concurrent calls.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Server(f"http://127.0.0.1:{server.server_port}/v1", requests)
        finally:
            server.shutdown()


def _as_response(result: Any) -> Response:
    if isinstance(result, Response):
        return result
    if isinstance(result, str):
        return completion(result)
    entities = [{"text": string, "label": label} for string, label in result]
    return completion(json.dumps({"entities": entities}))
