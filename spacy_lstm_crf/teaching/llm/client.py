"""Calls to a chat completions server, and what each kind of failure means for a run."""

import os
import re
import threading
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from ...errors import InputError

_EXAMPLE_URL = "http://localhost:8080/v1"
# A wrong URL should fail quickly, but a server that has answered before is worth waiting for.
_FIRST_RETRIES, _LATER_RETRIES = 2, 4
# The limit on a reply stops a model that repeats itself. It leaves this much room for reasoning.
_REASONING_TOKENS = 4096
# The client adds headers from OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS. They are
# credentials for one provider, so only OpenAI itself gets any header but these.
_PLAIN_HEADERS = {
    "accept",
    "accept-encoding",
    "content-length",
    "content-type",
    "host",
    "user-agent",
    "x-stainless-raw-response",  # The client reads this one back from its own request.
}
# The parts of a request that some servers refuse, and the words in which they complain of each.
_OPTIONS = {
    "response_format": "response.format|schema|grammar|structured",
    "temperature": "temperature",
    "max_tokens": "max_tokens|max_completion_tokens",
    "system": "system (role|message|prompt)|'system'|developer instruction|roles must alternate",
}
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large)", re.IGNORECASE)
_KEY_ADVICE = "Set OPENAI_API_KEY to a key for this server."
_URL_ADVICE = "Check the model's name, and the URL, which usually ends in /v1."
_FATAL = {401: _KEY_ADVICE, 402: "Check your credit.", 404: _URL_ADVICE, 405: _URL_ADVICE}


class Reply(NamedTuple):
    """What the model wrote. `problem` is "truncated" or "refused" if it is no whole answer."""

    content: str
    problem: str = ""


class Failure(NamedTuple):
    """A call that got no reply.

    cause: What went wrong, for the user to read.
    is_rejection: Whether the server would refuse the same request again.
    """

    cause: str
    is_rejection: bool = False


def server_url(flag: str | None) -> SplitResult:
    """The URL that `--llm-url` or else OPENAI_BASE_URL gives. There is no default."""
    source = "--llm-url" if flag is not None else "OPENAI_BASE_URL"
    written = (flag if flag is not None else os.environ.get(source, "")).strip()
    if not written:
        raise InputError(
            f"An LLM teacher needs the URL of its server, such as {_EXAMPLE_URL}. Pass --llm-url "
            "or set OPENAI_BASE_URL. There is no default, because your text is sent there."
        )
    # These messages do not repeat the URL, since it may hold a secret.
    try:
        url = urlsplit(written.rstrip("/").removesuffix("/chat/completions"))
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in written or not written.isprintable():
        raise InputError(f"{source} must be a URL like {_EXAMPLE_URL}.")
    if "@" in written or url.query or url.fragment:
        raise InputError(f"{source} may hold no password or query. Put a key in OPENAI_API_KEY.")
    return url


class ChatClient:
    """Asks one model on one server. Several threads may call `ask` at once.

    The first calls find out which optional parts of a request the server accepts, and later ones
    send only those.
    """

    def __init__(self, url: SplitResult, model: str, schema: dict[str, Any]) -> None:
        import openai

        self._url, self._model, self._schema = url, model, schema
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Set it again.")
        self.options = frozenset(_OPTIONS)
        self.has_answered = False
        self.stopped = threading.Event()  # Once this is set, not even a retry is sent.
        # A redirect could take the text to another host. So could a proxy, unless it only tunnels
        # an encrypted connection.
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=url.scheme == "https",
            event_hooks={"request": [self._before_sending]},
        )
        self._client = openai.OpenAI(base_url=url.geturl(), api_key="-", http_client=http_client)

    def close(self) -> None:
        self.stopped.set()
        self._client.close()

    def _before_sending(self, request: Any) -> None:
        from openai import OpenAIError

        if self.stopped.is_set():
            raise OpenAIError("the run was stopped")
        is_openai = f".{self._url.hostname}".endswith(".openai.com")
        for name in list(request.headers):
            if name == "authorization" or not (is_openai or name in _PLAIN_HEADERS):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def ask(self, messages: list[dict[str, str]]) -> Reply | Failure:
        """Get the model's reply. Raises `InputError` if no other text could get one either."""
        import openai

        options = self.options
        while True:
            try:
                outcome = _read_completion(self._post(messages, options))
            except openai.APIStatusError as error:
                message = self._redacted(error)
                if unwanted := self._unwanted(options, error.status_code, message):
                    options -= unwanted
                    continue
                return self._failure(error.response, message)
            except openai.OpenAIError as error:
                cause = f"no answer ({self._without_key(str(error.__cause__ or error))})"
                if self.has_answered:
                    return Failure(cause)
                raise self.error(cause, "Check the URL, and that the server is running.") from None
            # The options change only on success, since a failure may have been this text's fault.
            if isinstance(outcome, Reply) and not self.has_answered:
                self.options, self.has_answered = options, True
            return outcome

    def error(self, cause: str, advice: str) -> InputError:
        """The error that ends a run because of this server."""
        return InputError(f"The LLM server at {self._url.geturl()} gave {cause}. {advice}")

    def _post(self, messages: list[dict[str, str]], options: frozenset[str]) -> Any:
        schema = {"name": "entities", "strict": True, "schema": self._schema}
        values: dict[str, Any] = {
            "temperature": 0,
            "max_tokens": _REASONING_TOKENS + len(messages[-1]["content"]),
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        request = {name: value for name, value in values.items() if name in options}
        if "system" not in options:
            opening = [{**messages[0], "role": "user"}, {"role": "assistant", "content": "OK."}]
            messages = opening + messages[1:]
        retries = _LATER_RETRIES if self.has_answered else _FIRST_RETRIES
        completions: Any = self._client.with_options(max_retries=retries).chat.completions
        raw = completions.with_raw_response.create(model=self._model, messages=messages, **request)
        return raw.http_response

    def _unwanted(self, options: frozenset[str], status: int, message: str) -> frozenset[str]:
        """The options to try without, after this error."""
        if status not in (400, 422, 500, 501):
            return frozenset()
        for name, words in _OPTIONS.items():
            if name in options and re.search(words, message, re.IGNORECASE):
                return frozenset([name])
        if self.has_answered or status == 500:
            return frozenset()
        return options & {"response_format"} or options

    def _failure(self, response: Any, message: str) -> Failure:
        status = response.status_code
        # The message of a 401 often quotes a part of the key.
        cause = f"HTTP {status} ({message})" if message and status != 401 else f"HTTP {status}"
        if 300 <= status < 400:
            target = re.sub(r"[?#].*|(?<=//).*@", "", response.headers.get("location", ""))
            raise self.error(
                f"a redirect to {self._without_key(target)}",
                "Your text goes only where you send it, so pass the new URL if you trust it.",
            ) from None
        # Later on, a 403 may come from a filter that objects to one text.
        if status in _FATAL or (status == 403 and not self.has_answered):
            raise self.error(cause, _FATAL.get(status, _KEY_ADVICE)) from None
        # A text that is too long may fit once the server has been given a larger context.
        return Failure(cause, status in (400, 403, 422) and not _TOO_LONG.search(message))

    def _redacted(self, error: Any) -> str:
        """The start of the server's message, on one line and without the key."""
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return " ".join(self._without_key(str(body or "")).split())[:300]

    def _without_key(self, message: str) -> str:
        return message.replace(self._key, "[key]") if self._key else message


def _read_completion(response: Any) -> Reply | Failure:
    try:
        choice = response.json()["choices"][0]
        content, finish = choice["message"].get("content") or "", choice.get("finish_reason")
        if isinstance(content, list):  # Some servers list the reasoning and the answer as parts.
            content = "".join(part["text"] for part in content if part["type"] == "text")
    except (ValueError, LookupError, TypeError, AttributeError):
        return Failure("a response that is not a chat completion")
    if finish == "content_filter" or choice["message"].get("refusal"):
        return Reply("", "refused")
    return Reply(str(content), "truncated" if finish == "length" else "")
