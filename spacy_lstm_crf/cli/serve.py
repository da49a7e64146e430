"""`spacy lstm-crf serve`."""

from pathlib import Path

import typer

from ..errors import InputError
from ._app import CODE, app, exit_on_bad_input


@app.command("serve")
def serve(
    model: str = typer.Argument(..., metavar="MODEL", help="A pipeline's folder or package name."),
    host: str = typer.Option("127.0.0.1", help="The address to listen on."),
    port: int = typer.Option(8080, min=0, max=65535, help="The port, or 0 for any that is free."),
    workers: int = typer.Option(1, min=1, help="Processes, each with a copy of the pipeline."),
    min_prob: str | None = typer.Option(
        None, metavar="P|LABEL=P,...", help="The least probability, unless a request gives one."
    ),
    max_body_bytes: int = typer.Option(5_000_000, min=1, help="A larger request gets status 413."),
    max_queue: int = typer.Option(
        256, min=1, help="With this many requests in a process, another gets status 503."
    ),
    code: Path | None = CODE,
) -> None:
    """Tag and redact texts over HTTP, and act as a Label Studio ML backend.

    If the environment variable LSTM_CRF_TOKEN is set, requests need it as a bearer token.
    """
    with exit_on_bad_input():
        try:
            from ..serving import server
        except ModuleNotFoundError as error:
            raise InputError(
                f"serve needs the package {error.name}. Install spacy-lstm-crf with its extra "
                "`serve`, or run: pip install fastapi uvicorn httptools"
            ) from None
        tagger = {"model": model, "code": code, "min_prob": min_prob}
        limits = {"max_body_bytes": max_body_bytes, "max_queue": max_queue}
        server.serve(host, port, workers, tagger=tagger, limits=limits)
