"""Running the app under uvicorn, in one process or in several."""

import gc
import json
import os
import signal
import sys
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..bulk import BatchTagger
from ..errors import InputError
from .app import create_app

TOKEN_VARIABLE = "LSTM_CRF_TOKEN"
# uvicorn starts its workers from an import string, so their options go by the environment.
_OPTIONS_VARIABLE = "LSTM_CRF_SERVE_OPTIONS"
# uvicorn kills a worker that holds the GIL for this long, as loading a large pipeline can.
_WORKER_TIMEOUT_SECONDS = 120
MAX_HEADER_BYTES = 64 * 1024
# How long a client may take to send a request's headers, or its body, or to read an answer.
CLIENT_SECONDS, CLIENT_SECONDS_WHEN_STOPPING = 30, 5


class LimitedProtocol(HttpToolsProtocol):
    """uvicorn's HTTP, which by itself takes headers of any size and waits for a client for ever."""

    _header_bytes = 0  # received since the last byte of a body, or the last request's end
    _seconds_waited = 0
    _is_stopping = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._clock = self.loop.call_later(1, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._clock.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = MAX_HEADER_BYTES - self._header_bytes
            part, data = data[:room], data[room:]
            self._header_bytes += len(part)
            super().data_received(part)
            if self._header_bytes >= MAX_HEADER_BYTES:
                self.send_400_response(f"The headers are over {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = self._seconds_waited = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def shutdown(self) -> None:
        self._seconds_waited, self._is_stopping = 0, True
        super().shutdown()

    def _tick(self) -> None:
        """Drop a client that has kept us waiting too long. Time spent on tagging does not count."""
        has_request = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        is_tagging = has_request and not self.flow.write_paused
        self._seconds_waited = 0 if is_tagging else self._seconds_waited + 1
        self._clock = self.loop.call_later(1, self._tick)
        limit = CLIENT_SECONDS_WHEN_STOPPING if self._is_stopping else CLIENT_SECONDS
        if self._seconds_waited > limit:
            self.transport.abort()


def serve(host: str, port: int, workers: int, **options: Any) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests that have been accepted.

    options: `tagger` and `limits`, which hold the keywords of `BatchTagger` and of `create_app`.
    """
    if TOKEN_VARIABLE not in os.environ and host not in ("127.0.0.1", "::1", "localhost"):
        print(
            f"Warning: anyone who can reach port {port} can use this server. "
            f"Set {TOKEN_VARIABLE} to require a token.",
            file=sys.stderr,
        )
    # uvicorn raises the signal again once it has shut down, and that should count as success.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    os.environ[_OPTIONS_VARIABLE] = json.dumps(options, default=str)
    # With workers too, this reports a wrong pipeline once, and compiles the kernels once.
    app: FastAPI | str = build_app()
    if workers > 1:
        app = f"{__name__}:build_app"
        gc.unfreeze()
        gc.collect()  # This process has no more use for its copy of the pipeline.
    uvicorn.run(
        app,
        factory=workers > 1,
        host=host,
        port=port,
        workers=workers,
        http=LimitedProtocol,
        ws="none",
        server_header=False,
        access_log=False,  # A careless client may put a text in the URL.
        proxy_headers=False,  # Nothing here uses the client's address.
        timeout_worker_healthcheck=_WORKER_TIMEOUT_SECONDS,
    )


def build_app() -> FastAPI:
    """Build the app from the token and the options in the environment."""
    options, token = json.loads(os.environ[_OPTIONS_VARIABLE]), os.environ.get(TOKEN_VARIABLE)
    # An unset secret often turns into an empty variable, which must not open the server.
    if token is not None and not token.strip():
        raise InputError(f"{TOKEN_VARIABLE} is empty. Give it a value, or unset it.")
    tagger = BatchTagger(**options["tagger"])
    gc.freeze()  # Later collections need not walk through the pipeline.
    return create_app(tagger, token=token and token.strip(), **options["limits"])
