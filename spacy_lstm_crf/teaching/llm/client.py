"""Calls to a chat completions server, and what each kind of failure means for a run."""

import os
import re
import threading
import time
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

import regex

from ...errors import InputError
from .prompt import Messages, Prompt

_EXAMPLE_URL = "http://localhost:8080/v1"
# A wrong URL should fail quickly, but a server that has answered before is worth waiting for.
_FIRST_RETRIES, _LATER_RETRIES = 2, 4
# The pauses after HTTP 429 double, up to a minute. A quota that outlasts them all is a daily one.
_FIRST_PAUSE, _MOST_SECONDS_WITHOUT_REPLY = 4, 180
_FAILURES_BEFORE_CHECK = 3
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
    # vLLM refuses a prompt unless its context also has room for the longest reply that is allowed.
    "max_tokens": "max_(completion_|new_)?tokens|context.(length|size|window)",
    "system": "system (role|message|prompt)|'system'|developer instruction|roles must alternate",
}
_BAD_REQUEST = 400, 422, 501
_URL_ADVICE = "Check the model's name, and the URL, which usually ends in /v1."
_KEY_ADVICE = "Set OPENAI_API_KEY to a key for this server."
_RETRY_ADVICE = "Once that is put right, run the same command again. The answers so far are kept."
_FATAL = {401: _KEY_ADVICE, 402: "Check your credit.", 404: _URL_ADVICE, 405: _URL_ADVICE}
# A word, or two characters of Chinese or Japanese. Tokenizers need a token or more for each.
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LONGEST_TOKEN = regex.compile(rf"[{_CJK}]{{1,2}}|[^\s{_CJK}]+")


class Reply(NamedTuple):
    """What the model wrote. `problem` is "truncated" or "refused" if it is no whole answer."""

    content: str
    problem: str = ""


class Failure(NamedTuple):
    """A call that got no reply, for a `cause` that may have passed by the next run."""

    cause: str
    http_status: int | None = None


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
    """Asks one model on one server. Once it `has_answered`, several threads may `ask` at once.

    options: The optional parts of a request that the server accepts, as the first calls find out.
    is_limited: Whether the server has said that the calls come too fast.
    stopped: Once this is set, not even a retry is sent.
    """

    def __init__(self, url: SplitResult, model: str, prompt: Prompt) -> None:
        import openai

        self._url, self._model, self._prompt = url, model, prompt
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Set it again.")
        self.options = frozenset(_OPTIONS)
        self.has_answered = self.is_limited = False
        self.stopped = threading.Event()
        self._failures_in_a_row, self._last_reply_time = 0, time.monotonic()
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

    def ask(self, text: str) -> Reply | Failure:
        """Get the model's reply. Raises `InputError` if no other text could get one either."""
        outcome = self._call(text, self.options)
        if isinstance(outcome, Failure):
            self._failures_in_a_row += 1
            if not self.has_answered:
                self._check_server()
                return self._call(text, self.options)
            if self._failures_in_a_row >= _FAILURES_BEFORE_CHECK:
                self._check_server()
        return outcome

    def _check_server(self) -> None:
        """Find out with a harmless text whether the texts or the server are at fault."""
        choices = [self.options]
        if not self.has_answered:  # Not every server says which option it objects to.
            choices += [self.options - {"response_format"}, frozenset()]
        for options in choices:
            outcome = self._call("Hello.", options)
            if isinstance(outcome, Reply):
                return
            if outcome.http_status not in _BAD_REQUEST or options == choices[-1]:
                advice = _KEY_ADVICE if outcome.http_status == 403 else _RETRY_ADVICE
                raise self._error(f"{outcome.cause} for every text", advice)

    def _call(self, text: str, options: frozenset[str]) -> Reply | Failure:
        """Post the text, again without any option that is refused, and again after a rate limit."""
        import openai

        messages, pause = self._prompt.messages(text), _FIRST_PAUSE
        while True:
            try:
                outcome = self._read_completion(self._post(messages, options), messages)
                break
            except openai.RateLimitError as error:
                self.is_limited = True
                waited = time.monotonic() - self._last_reply_time
                if error.code == "insufficient_quota" or waited > _MOST_SECONDS_WITHOUT_REPLY:
                    cause = f"HTTP 429 ({self._message(error.body)})"
                    raise self._error(cause, _RETRY_ADVICE) from None
                self.stopped.wait(pause)
                pause = min(2 * pause, 60)
            except openai.APIStatusError as error:
                message = self._message(error.body)
                if not (refused := _refused_option(options, error.status_code, message)):
                    return self._failure(error.response, message)
                options -= {refused}
            except openai.OpenAIError as error:
                cause = f"no answer ({self._message(error.__cause__ or error)})"
                if self.has_answered:
                    return Failure(cause)
                raise self._error(cause, "Check the URL, and that the server is running.") from None
        if isinstance(outcome, Reply):
            self._failures_in_a_row, self._last_reply_time = 0, time.monotonic()
            if not self.has_answered:
                self.options, self.has_answered = options, True
        return outcome

    def _post(self, messages: Messages, options: frozenset[str]) -> Any:
        schema = {"name": "entities", "strict": True, "schema": self._prompt.schema}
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

    def _read_completion(self, response: Any, messages: Messages) -> Reply | Failure:
        try:
            body = response.json()
            # OpenRouter has already sent HTTP 200 when a provider fails.
            if error := body.get("error") or body["choices"][0].get("error"):
                return Failure(f"an error ({self._message(error)})")
            choice = body["choices"][0]
            content, finish = choice["message"].get("content") or "", choice.get("finish_reason")
            if isinstance(content, list):  # Some servers list the reasoning and the answer apart.
                content = "".join(part["text"] for part in content if part["type"] == "text")
            n_tokens_read = int((body.get("usage") or {}).get("prompt_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Failure("a response that is not a chat completion")
        # Ollama cuts a prompt that does not fit, instructions first, and only this count shows it.
        fewest_tokens = sum(len(_LONGEST_TOKEN.findall(turn["content"])) for turn in messages)
        if 0 < n_tokens_read < 0.8 * fewest_tokens:
            return Failure("a reply to only a part of the prompt (give it a larger context)")
        if finish == "content_filter" or choice["message"].get("refusal"):
            return Reply("", "refused")
        if finish == "length":
            return Reply("", "truncated")
        if finish in ("error", "abort") or not str(content).strip():
            return Failure("an empty or unfinished reply")
        return Reply(str(content))

    def _failure(self, response: Any, message: str) -> Failure:
        """What an HTTP error means for its text. Raises `InputError` if it would hit every text."""
        status = response.status_code
        if 300 <= status < 400:
            target = re.sub(r"[?#].*|(?<=//).*@", "", response.headers.get("location", ""))
            raise self._error(
                f"a redirect to {self._message(target)}",
                "Your text goes only where you send it, so pass the new URL if you trust it.",
            ) from None
        cause = f"HTTP {status} ({message})" if message and status != 401 else f"HTTP {status}"
        if status in _FATAL:
            raise self._error(cause, _FATAL[status]) from None
        return Failure(cause, status)

    def _error(self, cause: str, advice: str) -> InputError:
        return InputError(f"The LLM server at {self._url.geturl()} gave {cause}. {advice}")

    def _message(self, error: Any) -> str:
        """The start of a server's message, on one line, without any word that quotes the key."""
        match error:
            case {"message": message} | [
                {"error": {"message": message}}
            ]:  # The second is Gemini's.
                error = message
        key = self._key
        parts = {key[:4], key[-4:], *(key[start : start + 6] for start in range(len(key) - 5))}
        words = str(error or "")[:1000].split()
        shown = ("[key]" if key and any(part in word for part in parts) else word for word in words)
        return " ".join(shown)[:300]


def _refused_option(options: frozenset[str], status: int, message: str) -> str | None:
    """The option that this error objects to, if it names one."""
    if status not in (*_BAD_REQUEST, 500):
        return None
    named = (name for name, words in _OPTIONS.items() if re.search(words, message, re.IGNORECASE))
    return next((name for name in named if name in options), None)
