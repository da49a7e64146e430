"""The HTTP API around a `BatchTagger`. No text is ever logged, or quoted in a refusal."""

import asyncio
import base64
import hmac
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import __version__
from ..bulk import BatchTagger
from ..errors import InputError
from ..files import digest
from ..sources.messages import printable
from .batching import Batcher, Rows
from .label_studio import PredictRequest, Project, SetupRequest, read_project
from .schema import TagRequest, TagResponse

Body = TypeVar("Body", bound=BaseModel)

# Of one request. A body of the largest size could otherwise ask for millions of rows.
MAX_TEXTS = 10_000
# Label Studio sends all of a project's tasks at once, so its limits are this many times as high.
LABEL_STUDIO_FACTOR = 10
_WARM_UP_TEXT = "Ada Lovelace met Charles Babbage in London. They worked on the Analytical Engine."
_logger = logging.getLogger("uvicorn.error")


def create_app(
    tagger: BatchTagger,
    *,
    token: str | None = None,
    max_body_bytes: int = 5_000_000,
    max_queue: int = 256,
) -> FastAPI:
    """Warm the tagger up, and return an ASGI app that serves it.

    token: If given, every POST needs it, as a bearer token or as the password of basic
        authentication.
    max_body_bytes: A larger request gets status 413.
    max_queue: With this many requests waiting or in progress, another gets status 503.
    """
    # Redaction runs every kernel that any request can need.
    tagger([_WARM_UP_TEXT], redact="label")
    batcher = Batcher(tagger, max_queue)
    meta = tagger.meta
    # Label Studio asks again for predictions only if this has changed.
    fingerprint = digest(meta, tagger.settings)[:8]
    model_version = f"{meta['lang']}_{meta['name']}-{meta['version']}-{fingerprint}"
    app = FastAPI(
        title="spacy-lstm-crf",
        version=__version__,
        # The interactive pages would load scripts from another host.
        docs_url=None,
        redoc_url=None,
        # Traces and logs could export a text that a client has put in the URL.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )

    async def read(request: Request, model: type[Body], max_bytes: int = max_body_bytes) -> Body:
        if token is not None and not _has_token(request.headers.get("authorization", ""), token):
            raise HTTPException(401, "Wrong or missing token.", {"WWW-Authenticate": "Bearer"})
        return _parse(await _read_body(request, max_bytes), model)

    async def tag_texts(texts: list[Any], max_texts: int = MAX_TEXTS, **options: Any) -> Rows:
        if len(texts) > max_texts:
            raise HTTPException(413, f"There are over {max_texts:,} texts. Send fewer at once.")
        try:
            return await batcher.tag(texts, **options)
        except asyncio.QueueFull:
            raise HTTPException(503, "The queue is full.", {"Retry-After": "1"}) from None
        except InputError as error:
            raise HTTPException(422, printable(str(error))) from None
        except Exception as error:
            # The message may quote a text, perhaps one from another request in the batch.
            detail = f"The pipeline failed with {type(error.__cause__ or error).__name__}."
            _logger.error(detail)
            raise HTTPException(500, detail) from None

    # The routes read their own bodies. FastAPI would read one whole, before checking the token.
    async def tag(request: Request) -> Response:
        """Find the entities in each text, or redact them."""
        body = await read(request, TagRequest)
        options = {name: value for name, value in vars(body).items() if value is not None}
        return _json({"results": await tag_texts(**options)})

    app.add_middleware(_Shortcut, path="/tag", endpoint=tag)
    request_schema = {"application/json": {"schema": TagRequest.model_json_schema()}}
    app.post(
        "/tag",
        response_model=TagResponse,
        openapi_extra={"requestBody": {"required": True, "content": request_schema}},
    )(tag)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answers once the pipeline is loaded and warm."""
        return {"status": "UP", "model_version": model_version, "labels": tagger.labels}

    @app.post("/setup", include_in_schema=False)
    async def setup(request: Request) -> Response:
        """Label Studio calls this when a project connects, to check its labelling config."""
        body = await read(request, SetupRequest)
        _read_project(body.label_config, tagger.labels)
        return _json({"model_version": model_version})

    @app.post("/predict", include_in_schema=False)
    async def predict(request: Request) -> Response:
        """Give Label Studio a prediction for each of its tasks."""
        try:
            body = await read(request, PredictRequest, LABEL_STUDIO_FACTOR * max_body_bytes)
            project = _read_project(body.label_config, tagger.labels)
            texts = [project.text_of(task) for task in body.tasks]
            rows = await tag_texts(texts, LABEL_STUDIO_FACTOR * MAX_TEXTS)
        except HTTPException as error:
            _logger.error(f"Label Studio's request was refused. {error.detail}")
            if error.status_code != 413:
                raise
            # It would report success after a 413. But if it gets one result for many tasks, it
            # sends them again one at a time. This result has no prediction.
            return _json({"results": [[]]})
        if n_failed := sum("error" in row for row in rows):
            _logger.warning(f"{n_failed} of Label Studio's tasks have no text that can be tagged.")
        return _json({"results": [project.prediction(row, model_version) for row in rows]})

    @app.post("/webhook", include_in_schema=False)
    async def webhook() -> Response:
        """Label Studio reports each annotation here, for backends that train. This one does not."""
        return _json({})

    return app


@dataclass
class _Shortcut:
    """Takes a POST for `path` past FastAPI's routing, which saves a quarter of the HTTP work."""

    app: ASGIApp
    path: str
    endpoint: Callable[[Request], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != self.path or scope.get("method") != "POST":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await self.endpoint(request)
        except HTTPException as error:
            response = await http_exception_handler(request, error)
        await response(scope, receive, send)


def _read_project(label_config: str, labels: list[str]) -> Project:
    try:
        return read_project(label_config, labels)
    except InputError as error:
        _logger.error(error)  # Label Studio shows its user the status code, and no more.
        raise HTTPException(422, printable(str(error))) from None


def _has_token(authorization: str, token: str) -> bool:
    scheme, _, credentials = authorization.partition(" ")
    given = credentials.strip().encode("latin-1")  # That is how the header was decoded.
    if scheme.lower() == "basic":  # Label Studio can send no other kind.
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    return hmac.compare_digest(given, token.encode())


async def _read_body(request: Request, max_bytes: int) -> bytearray:
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    while max(declared, len(body)) <= max_bytes:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The body is incomplete.")
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= max_bytes:
            return body
    raise HTTPException(413, f"The body is over {max_bytes:,} bytes. Send fewer texts at once.")


def _parse(body: bytearray, model: type[Body]) -> Body:
    try:
        # Pydantic's own parser would refuse the whole body for one text's lone surrogate.
        value = json.loads(body)
    except (ValueError, RecursionError):
        raise HTTPException(400, "The body is not JSON in UTF-8, or is nested too deep.") from None
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        field = str(problem["loc"][0])[:40] if problem["loc"] else "the body"
        raise HTTPException(422, printable(f"{field}: {problem['msg']}.")) from None


def _json(content: dict[str, Any]) -> Response:
    return Response(to_json(content), media_type="application/json")
