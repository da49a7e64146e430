"""Calls to a chat completions server, and what each kind of failure means for a run."""

import os
import re
import threading
import time
from typing import Any
from urllib.parse import SplitResult, urlsplit

import regex

from ...errors import InputError
from .prompt import Messages, Prompt

_EXAMPLE_URL = "http://localhost:8080/v1"
# A wrong URL should fail quickly, but a server that has answered before is worth waiting for.
_FIRST_RETRIES, _LATER_RETRIES = 2, 4
# The pauses after HTTP 429 double, up to a minute. A quota that outlasts them all is a daily one.
_FIRST_PAUSE, _MOST_SECONDS_WITHOUT_REPLY = 4, 180
# After this many failures in a row, a harmless text shows whether the server is at fault.
_FAILURES_BEFORE_CHECK, _HARMLESS_TEXT = 3, "Hello."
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
_WRONG_KEY_OR_URL = 401, 402, 404, 405
# A word, or two characters of Chinese or Japanese. Tokenizers need a token or more for each.
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LONGEST_TOKEN = regex.compile(rf"[{_CJK}]{{1,2}}|[^\s{_CJK}]+")


class CallFailed(Exception):
    """A call got no reply, for a cause that may have passed by the next run."""


def server_url(flag: str | None) -> SplitResult:
    """The URL that `--llm-url` or else OPENAI_BASE_URL gives. There is no default."""
    source = "--llm-url" if flag is not None else "OPENAI_BASE_URL"
    written = (flag if flag is not None else os.environ.get(source, "")).strip()
    if not written:
        raise InputError(
            f"An LLM teacher needs the URL of its server, such as {_EXAMPLE_URL}. Pass --llm-url "
            "or set OPENAI_BASE_URL. There is no default, because your text is sent there."
        )
    # This message does not repeat the URL, since it may hold a secret.
    try:
        url = urlsplit(written.rstrip("/").removesuffix("/chat/completions"))
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search("[ @?#]", written) or not written.isprintable():
        raise InputError(f"{source} must be a URL like {_EXAMPLE_URL}, with no password or query.")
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
        self.options = list(_OPTIONS)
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

    def ask(self, text: str) -> str:
        """The model's reply, which is empty if it was refused or truncated.

        Raises `CallFailed` if there is none, and `InputError` if no other text could get one.
        """
        is_first = not self.has_answered
        try:
            return self._call(text)
        except CallFailed:
            self._failures_in_a_row += 1
            if is_first or self._failures_in_a_row >= _FAILURES_BEFORE_CHECK:
                try:
                    self._call(_HARMLESS_TEXT)
                except CallFailed as failure:
                    raise self._fatal(f"{failure} for every text") from None
            if not is_first:
                raise
        return self._call(text)  # The check may have found options that the server accepts.

    def _call(self, text: str) -> str:
        """Post the text, again without any option that is refused, and again after a rate limit."""
        import openai

        messages, options, pause = self._prompt.messages(text), list(self.options), _FIRST_PAUSE
        while True:
            try:
                reply = self._read_completion(self._post(messages, options), messages)
                break
            except openai.RateLimitError as error:
                self.is_limited = True
                waited = time.monotonic() - self._last_reply_time
                if error.code == "insufficient_quota" or waited > _MOST_SECONDS_WITHOUT_REPLY:
                    raise self._fatal(f"HTTP 429 ({self._message(error.body)})") from None
                self.stopped.wait(pause)
                pause = min(2 * pause, 60)
            except openai.APIStatusError as error:
                status, message = error.status_code, self._message(error.body)
                refused = [name for name in options if re.search(_OPTIONS[name], message.lower())]
                if status in _BAD_REQUEST and text == _HARMLESS_TEXT and not self.has_answered:
                    refused += options  # Not every server says which one it objects to.
                if status not in (*_BAD_REQUEST, 500) or not refused:
                    raise self._http_error(status, message) from None
                options.remove(refused[0])
            except openai.OpenAIError as error:
                raise CallFailed(f"no answer ({self._message(error.__cause__ or error)})") from None
        self._failures_in_a_row, self._last_reply_time = 0, time.monotonic()
        if not self.has_answered:
            self.options, self.has_answered = options, True
        return reply

    def _post(self, messages: Messages, options: list[str]) -> Any:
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

    def _read_completion(self, response: Any, messages: Messages) -> str:
        try:
            body = response.json()
            # OpenRouter has already sent HTTP 200 when a provider fails.
            if error := body.get("error") or body["choices"][0].get("error"):
                raise CallFailed(f"an error ({self._message(error)})")
            choice = body["choices"][0]
            content, finish = choice["message"].get("content") or "", choice.get("finish_reason")
            if isinstance(content, list):  # Some servers list the reasoning and the answer apart.
                content = "".join(part["text"] for part in content if part["type"] == "text")
            n_tokens_read = int((body.get("usage") or {}).get("prompt_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallFailed("a response that is not a chat completion") from None
        # Ollama cuts a prompt that does not fit, instructions first, and only this count shows it.
        fewest_tokens = sum(len(_LONGEST_TOKEN.findall(turn["content"])) for turn in messages)
        if 0 < n_tokens_read < 0.8 * fewest_tokens:
            raise CallFailed("a reply to only a part of the prompt (give it a larger context)")
        if finish in ("content_filter", "length") or choice["message"].get("refusal"):
            return ""
        if finish in ("error", "abort") or not str(content).strip():
            raise CallFailed("an empty or unfinished reply")
        return str(content)

    def _http_error(self, status: int, message: str) -> Exception:
        if status < 400:
            return self._fatal("a redirect, which your text does not follow")
        cause = f"HTTP {status} ({message})" if message and status != 401 else f"HTTP {status}"
        return self._fatal(cause) if status in _WRONG_KEY_OR_URL else CallFailed(cause)

    def _fatal(self, cause: str) -> InputError:
        return InputError(
            f"The LLM server at {self._url.geturl()} gave {cause}. Check the server, its URL "
            "(which usually ends in /v1), the model's name and OPENAI_API_KEY. Then run the same "
            "command again: the answers so far are kept."
        )

    def _message(self, error: Any) -> str:
        """The start of a server's message, on one line, without any word that quotes the key."""
        match error:  # Gemini puts its error in a list.
            case {"message": message} | [{"error": {"message": message}}]:
                error = message
        key = self._key
        parts = {key[:4], key[-4:], *(key[start : start + 6] for start in range(len(key) - 5))}
        words = str(error or "")[:1000].split()
        shown = ("[key]" if key and any(part in word for part in parts) else word for word in words)
        return " ".join(shown)[:300]
