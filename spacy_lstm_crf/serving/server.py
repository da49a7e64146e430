"""Running the app under uvicorn, in one process or in several."""

import gc
import ipaddress
import json
import os
import signal
import sys
from dataclasses import asdict, dataclass

import uvicorn
from fastapi import FastAPI

from ..bulk import BatchTagger
from ..errors import InputError
from .app import create_app

TOKEN_VARIABLE = "LSTM_CRF_TOKEN"
# uvicorn starts its workers from an import string, so their options go by the environment.
_OPTIONS_VARIABLE = "LSTM_CRF_SERVE_OPTIONS"
# uvicorn kills a worker that holds the GIL for this long, as loading a large pipeline can.
_WORKER_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class AppOptions:
    """What each process needs to build the app."""

    model: str
    min_prob: str | None
    max_body_bytes: int
    max_queue: int

    def build(self) -> FastAPI:
        token = os.environ.get(TOKEN_VARIABLE)
        # An unset secret often turns into an empty variable, which must not open the server.
        if token is not None and not token.strip():
            raise InputError(f"{TOKEN_VARIABLE} is empty. Give it a value, or unset it.")
        return create_app(
            BatchTagger(self.model, min_prob=self.min_prob),
            token=token and token.strip(),
            max_body_bytes=self.max_body_bytes,
            max_queue=self.max_queue,
        )


def serve(options: AppOptions, *, host: str, port: int, workers: int) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests that have been accepted."""
    if TOKEN_VARIABLE not in os.environ and not _is_loopback(host):
        print(
            f"Warning: anyone who can reach port {port} can use this server. "
            f"Set {TOKEN_VARIABLE} to require a token.",
            file=sys.stderr,
        )
    # uvicorn raises the signal again once it has shut down, and that should count as success.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # With workers too, this reports a wrong pipeline once, and compiles the kernels once.
    app: FastAPI | str = options.build()
    if workers > 1:
        os.environ[_OPTIONS_VARIABLE] = json.dumps(asdict(options))
        app = f"{__name__}:{build_in_worker.__name__}"
        gc.collect()  # This process has no further use for its copy of the pipeline.
    uvicorn.run(
        app,
        factory=workers > 1,
        host=host,
        port=port,
        workers=workers,
        access_log=False,  # A careless client may put a text in the URL.
        proxy_headers=False,  # Nothing here uses the client's address.
        timeout_worker_healthcheck=_WORKER_TIMEOUT_SECONDS,
    )


def build_in_worker() -> FastAPI:
    return AppOptions(**json.loads(os.environ[_OPTIONS_VARIABLE])).build()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
