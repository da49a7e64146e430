"""The teacher that sends texts to an LLM concurrently, and pays for none of them twice."""

import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from importlib.util import find_spec

from ...corpus.alignment import align_mentions
from ...errors import InputError
from ...files import digest
from ...progress import Console
from ..protocol import Answer, ScoredSpan, TeacherContext
from .client import ChatClient, Failure, Reply, server_url
from .prompt import Prompt

DEFAULT_MAX_TEXTS = 300
_CONCURRENT_CALLS = 8
_ANSWERS_SHOWN = 5
_BYTES_PER_TOKEN = 4
# After this many failures in a row, a harmless text tells whether the texts or the server are at
# fault.
_FAILURES_BEFORE_CHECK = 3
_HARMLESS_TEXT = "Hello."
# A run stops if it has paid for this many replies and could use none.
_MAX_UNUSABLE_AT_START = 10


def build_teacher(name: str, context: TeacherContext) -> "LLMTeacher":
    """Build the teacher `llm:NAME`. No call is made until it is given texts.

    name: The model's name on the server.
    context: Gives the labels, the gold examples, and the flags `--llm-url` and `--llm-texts`.

    Raises `InputError` if the name, the labels, the URL or the `openai` package is missing.
    """
    if not name.strip():
        raise InputError("Name the model after 'llm:', as the server calls it.")
    if not context.labels:
        raise InputError(
            f"The teacher 'llm:{name}' has no labels to find. Describe them in a file, and pass it "
            "as --labels."
        )
    if find_spec("openai") is None:
        raise InputError("An LLM teacher needs `openai`. Run: pip install 'spacy-lstm-crf[llm]'")
    return LLMTeacher(name, context)


class LLMTeacher:
    """A `Teacher` and a `RemoteTeacher` that asks the LLM `model` for each text's entities."""

    is_complete = True

    def __init__(self, model: str, context: TeacherContext) -> None:
        self._model, self._console = model, context.console
        self._url = server_url(context.llm_url)
        self._prompt = Prompt(context.labels, context.gold)
        self.labels = frozenset(context.labels)
        self.max_texts = DEFAULT_MAX_TEXTS if context.llm_texts is None else context.llm_texts
        # The key leaves out the URL and the gold examples. Moving the server, or labelling some
        # more data, must not mean paying for every text again.
        self.key = digest("llm", model, self._prompt.instructions)

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield one answer for each text, in their order. A text that failed gets None."""
        listed = list(texts)
        answers = dict(self.annotate_as_completed(listed))
        yield from map(answers.get, range(len(listed)))

    def annotate_as_completed(self, texts: Sequence[str]) -> Iterator[tuple[int, Answer]]:
        """Yield (index of the text, answer) as each arrives.

        A refused, truncated or malformed reply gives None. A text that failed for a passing reason
        is not yielded. On a fatal error or Ctrl-C no new call starts, the answers of the calls in
        flight are still yielded, and the error is raised after them.
        """
        yield from ((index, []) for index, text in enumerate(texts) if not text.strip())
        if asked := {index: text for index, text in enumerate(texts) if text.strip()}:
            with closing(ChatClient(self._url, self._model, self._prompt.schema)) as client:
                self._announce(list(asked.values()))
                yield from _Run(asked, client, self._prompt, self._console).answers()

    def _announce(self, texts: Sequence[str]) -> None:
        messages = (message for text in texts for message in self._prompt.messages(text))
        n_tokens = sum(len(message["content"].encode()) for message in messages) / _BYTES_PER_TOKEN
        n_examples = len(self._prompt.examples)
        examples = f" and {_count(n_examples, 'gold sentence')}" if n_examples else ""
        self._console.say(
            f"Sending {_count(len(texts), 'text')} to {self._model} at {self._url.geturl()}: about "
            f"{float(f'{n_tokens:.2g}'):,.0f} tokens, counting the instructions{examples} in each "
            "call. --llm-texts limits the number of texts."
        )


class _Run:
    """One pass over some texts, given by their indices, with its counts of what went wrong."""

    def __init__(
        self, texts: dict[int, str], client: ChatClient, prompt: Prompt, console: Console
    ) -> None:
        self._texts, self._client, self._prompt, self._console = texts, client, prompt, console
        self._waiting = deque(texts)
        self._in_flight: dict[Future[Reply | Failure], int] = {}
        self._failures: dict[int, Failure] = {}
        self._failures_in_a_row = 0
        self._n_labelled = 0
        self._unusable: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()

    def answers(self) -> Iterator[tuple[int, Answer]]:
        try:
            yield from self._ask_all()
        except (Exception, KeyboardInterrupt, SystemExit):
            self._client.stopped.set()
            if self._in_flight:
                self._console.say("Waiting for the calls already sent. Ctrl-C abandons them.")
            while self._in_flight:
                yield from self._collect()
            raise
        finally:
            self._summarize()

    def _ask_all(self) -> Iterator[tuple[int, Answer]]:
        with self._console.progress("Asking the LLM") as update:
            while self._waiting or self._in_flight:
                # Calls go one at a time until the URL, the key and the options are known to work.
                limit = _CONCURRENT_CALLS if self._client.has_answered else 1
                while self._waiting and len(self._in_flight) < limit:
                    self._start(self._waiting.popleft())
                yield from self._collect()
                update(1 - (len(self._waiting) + len(self._in_flight)) / len(self._texts))
                if self._failures_in_a_row >= _FAILURES_BEFORE_CHECK:
                    self._check_server()
                if not self._n_labelled and self._unusable.total() >= _MAX_UNUSABLE_AT_START:
                    raise InputError(
                        f"None of the LLM's first replies can be used ({_list(self._unusable)}). "
                        "Try a stronger model, or one that reasons less before it answers."
                    )
        if self._failures_in_a_row:
            self._check_server()
        # Only now is it certain that the server rejected these texts and not every request.
        for index in [index for index, failure in self._failures.items() if failure.is_rejection]:
            self._unusable[f"rejected with {self._failures.pop(index).cause}"] += 1
            yield index, None

    def _start(self, index: int) -> None:
        future: Future[Reply | Failure] = Future()

        def call() -> None:
            try:
                future.set_result(self._client.ask(self._prompt.messages(self._texts[index])))
            except Exception as error:
                future.set_exception(error)

        # Unlike the threads of an executor, a daemon does not keep an abandoned run from exiting.
        threading.Thread(target=call, daemon=True).start()
        self._in_flight[future] = index

    def _collect(self) -> Iterator[tuple[int, Answer]]:
        """Wait for a call to end, and yield the answers of all that have."""
        # Without a timeout, Ctrl-C would not interrupt the wait on Windows.
        for future in wait(self._in_flight, timeout=1, return_when=FIRST_COMPLETED).done:
            index = self._in_flight.pop(future)
            if self._client.stopped.is_set() and future.exception():
                continue
            outcome = future.result()
            if isinstance(outcome, Failure):
                self._failures[index] = outcome
                self._failures_in_a_row += 1
            else:
                self._failures_in_a_row = 0
                yield index, self._read(outcome, self._texts[index])

    def _check_server(self) -> None:
        outcome = self._client.ask(self._prompt.messages(_HARMLESS_TEXT))
        if isinstance(outcome, Failure):
            raise self._client.error(
                f"{outcome.cause} for every text",
                "Once that is put right, run the same command again. The answers so far are kept.",
            )
        self._failures_in_a_row = 0

    def _read(self, reply: Reply, text: str) -> Answer:
        mentions = None if reply.problem else self._prompt.read(reply.content)
        if mentions is None:
            self._unusable[reply.problem or "malformed"] += 1
            return None
        known = [mention for mention in mentions if mention[1] in self._prompt.labels]
        spans, unplaced = align_mentions(text, known)
        self._dropped["with an unknown label"] += len(set(mentions) - set(known))
        self._dropped["not found in the text"] += len(unplaced)
        self._n_labelled += 1
        if self._n_labelled <= _ANSWERS_SHOWN:
            found = dict.fromkeys(f"{text[start:end]} ({label})" for start, end, label in spans)
            self._console.say(f'  "{_shorten(text)}"')
            self._console.say(f"    {_shorten(', '.join(found), 300) or 'no entities'}")
        return [ScoredSpan(*span) for span in spans]

    def _summarize(self) -> None:
        say = self._console.say
        say(f"The LLM labelled {self._n_labelled:,} of {_count(len(self._texts), 'text')}.")
        if self._client.has_answered and "response_format" not in self._client.options:
            say("The server has no structured output, so only the prompt asked for JSON.")
        if self._dropped.total():
            say(f"Mentions that were dropped: {_list(self._dropped)}.")
        if self._unusable:
            say(f"Texts that stay unlabelled: {_list(self._unusable)}.")
        if self._failures:
            causes = Counter(f"with {failure.cause}" for failure in self._failures.values())
            say(f"Texts that failed, and that the next run will ask for again: {_list(causes)}.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _list(counts: Counter[str]) -> str:
    """The commonest few reasons with their counts. A server may word each of its errors anew."""
    commonest = (+counts).most_common(4)
    n_others = counts.total() - sum(number for _, number in commonest)
    listed = commonest + [("for other reasons", n_others)] * (n_others > 0)
    return ", ".join(f"{number:,} {reason}" for reason, number in listed)


def _shorten(text: str, width: int = 100) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[:width]}..."
