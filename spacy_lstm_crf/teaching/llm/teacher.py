"""The teacher that sends texts to an LLM concurrently, and pays for none of them twice."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from importlib.util import find_spec

from ...corpus.alignment import align_mentions
from ...errors import InputError
from ...files import digest
from ...progress import Console
from ...sources.messages import count, quote
from ..protocol import UNKNOWN_LABEL, Answer, LabelGuide, ScoredSpan, TeacherContext
from .client import ChatClient, Failure, Reply, server_url
from .prompt import Prompt

DEFAULT_MAX_TEXTS = 300
_CONCURRENT_CALLS = 8
_ANSWERS_SHOWN = 5
_BYTES_PER_TOKEN = 4
# A run stops if it has paid for this many replies and could use none.
_MAX_UNUSABLE_AT_START = 10


class LLMTeacher:
    """The `RemoteTeacher` of `llm:MODEL`. No call is made until it is given texts.

    model: The model's name on the server.
    context: Gives the labels, the gold examples, and the flags `--llm-url` and `--llm-texts`.
    """

    is_complete = True

    def __init__(self, model: str, context: TeacherContext) -> None:
        if not (model.strip() and context.labels):
            raise InputError("Name the model, as in llm:MODEL, and describe labels with --labels.")
        if find_spec("openai") is None:
            raise InputError("An LLM needs `openai`. Run: pip install 'spacy-lstm-crf[llm]'")
        self._model, self._console = model, context.console
        self._url = server_url(context.llm_url)
        self._prompt = Prompt(context.labels, context.gold)
        self.labels = frozenset(context.labels)
        self.max_texts = DEFAULT_MAX_TEXTS if context.llm_texts is None else context.llm_texts
        # Two servers may have different models under one name. The gold examples are left out, so
        # that labelling some more data does not mean paying for every text again.
        self.key = digest("llm", model, self._prompt.instructions, self._url.geturl().lower())
        # Older stores have no URL in their keys, and their prompts may have had the rules' labels.
        with_rules = dict.fromkeys(context.rule_labels, LabelGuide()) | dict(context.labels)
        prompts = self._prompt, Prompt(with_rules)
        self.former_keys = [digest("llm", model, prompt.instructions) for prompt in prompts]

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield one answer for each text, in their order. A text that failed gets None."""
        listed = list(texts)
        answers = dict(self.annotate_as_completed(listed))
        yield from map(answers.get, range(len(listed)))

    def annotate_as_completed(self, texts: Sequence[str]) -> Iterator[tuple[int, Answer]]:
        """Yield (index of the text, answer) as each arrives.

        A refused, truncated or malformed reply gives None, and a text that got no reply is not
        yielded. On a fatal error or Ctrl-C no new call starts, the answers of the calls in flight
        are still yielded, and the error is raised after them.
        """
        yield from ((index, []) for index, text in enumerate(texts) if not text.strip())
        if asked := {index: text for index, text in enumerate(texts) if text.strip()}:
            with closing(ChatClient(self._url, self._model, self._prompt)) as client:
                self._announce(list(asked.values()))
                yield from _Run(asked, client, self._prompt, self._console).answers()

    def _announce(self, texts: Sequence[str]) -> None:
        messages = (message for text in texts for message in self._prompt.messages(text))
        n_tokens = sum(len(message["content"].encode()) for message in messages) / _BYTES_PER_TOKEN
        n_examples = len(self._prompt.examples)
        examples = f" and {count(n_examples, 'gold sentence')}" if n_examples else ""
        self._console.say(
            f"Sending {count(len(texts), 'text')} to {self._model} at {self._url.geturl()}: about "
            f"{float(f'{n_tokens:.2g}'):,.0f} tokens, counting the instructions{examples} in each "
            "call. --llm-texts limits the number of texts."
        )


class _Run:
    """One pass over some texts, given by their indices, with its counts of what went wrong."""

    def __init__(
        self, texts: dict[int, str], client: ChatClient, prompt: Prompt, console: Console
    ) -> None:
        self._texts, self._client, self._prompt, self._console = texts, client, prompt, console
        self._in_flight: dict[Future[Reply | Failure], int] = {}
        self._n_labelled = 0
        self._failed: Counter[str] = Counter()
        self._unusable: Counter[str] = Counter()
        self._masked: Counter[str] = Counter()

    def answers(self) -> Iterator[tuple[int, Answer]]:
        pool = ThreadPoolExecutor(_CONCURRENT_CALLS)
        try:
            yield from self._ask_all(pool)
        except (Exception, KeyboardInterrupt, SystemExit):
            self._client.stopped.set()
            if self._in_flight:
                self._console.say("Waiting for the calls already sent. Ctrl-C abandons them.")
            while self._in_flight:
                yield from self._collect()
            raise
        finally:
            pool.shutdown(wait=False)
            self._summarize()

    def _ask_all(self, pool: ThreadPoolExecutor) -> Iterator[tuple[int, Answer]]:
        client, waiting = self._client, deque(self._texts)
        with self._console.progress("Asking the LLM") as update:
            while waiting or self._in_flight:
                # The first call goes alone, to show that the URL, the key and the options work.
                limit = _CONCURRENT_CALLS if client.has_answered and not client.is_limited else 1
                while waiting and len(self._in_flight) < limit:
                    index = waiting.popleft()
                    self._in_flight[pool.submit(client.ask, self._texts[index])] = index
                yield from self._collect()
                update(1 - (len(waiting) + len(self._in_flight)) / len(self._texts))
                if not self._n_labelled and self._unusable.total() >= _MAX_UNUSABLE_AT_START:
                    raise InputError(
                        f"None of the LLM's first replies can be used ({_list(self._unusable)}). "
                        "Try a stronger model, or one that reasons less before it answers."
                    )

    def _collect(self) -> Iterator[tuple[int, Answer]]:
        """Wait for a call to end, and yield the answers of all that have."""
        # Without a timeout, Ctrl-C would not interrupt the wait on Windows.
        for future in wait(self._in_flight, timeout=1, return_when=FIRST_COMPLETED).done:
            index = self._in_flight.pop(future)
            if self._client.stopped.is_set() and future.exception():
                continue
            outcome = future.result()
            if isinstance(outcome, Failure):
                self._failed[f"with {outcome.cause}"] += 1
            else:
                yield index, self._read(outcome, self._texts[index])

    def _read(self, reply: Reply, text: str) -> Answer:
        """The reply's entities. What it names but cannot be placed is masked, and is never `O`."""
        mentions = None if reply.problem else self._prompt.read(reply.content)
        if mentions is None:
            self._unusable[reply.problem or "malformed"] += 1
            return None
        known = [mention for mention in mentions if mention[1] in self._prompt.labels]
        others = [mention for mention in mentions if mention[1] not in self._prompt.labels]
        spans, unplaced = align_mentions(text, known)
        self._masked.update(f"with the label {quote(label, 20)}" for _, label in set(others))
        masked = []
        # Each is aligned alone, since it may only have lost its place to an overlapping mention.
        for mention in dict.fromkeys([*others, *unplaced]):
            if places := align_mentions(text, [mention]).spans:
                masked += [(start, end) for start, end, _ in places]
            elif mention[0].strip():  # It may be anywhere in the text, in other words.
                self._masked["not found in the text"] += 1
                masked.append((0, len(text)))
        self._n_labelled += 1
        if self._n_labelled <= _ANSWERS_SHOWN:
            found = dict.fromkeys(f"{text[start:end]} ({label})" for start, end, label in spans)
            self._console.say(f"  {quote(text, 100)}")
            self._console.say(f"    {', '.join(found)[:300] or 'no entities'}")
        unknown = [
            ScoredSpan(start, end, UNKNOWN_LABEL)
            for start, end in sorted(set(masked))
            if not any(first <= start and end <= last for first, last, _ in spans)
        ]
        return [*(ScoredSpan(*span) for span in spans), *unknown]

    def _summarize(self) -> None:
        say = self._console.say
        say(f"The LLM labelled {self._n_labelled:,} of {count(len(self._texts), 'text')}.")
        if "response_format" not in self._client.options:
            say("The server has no structured output, so only the prompt asked for JSON.")
        if self._masked:
            say(f"Mentions that are masked from the loss: {_list(self._masked)}.")
        if self._unusable:
            say(f"Texts that stay unlabelled: {_list(self._unusable)}.")
        if self._failed:
            say(f"Texts that failed, and that the next run asks for again: {_list(self._failed)}.")


def _list(counts: Counter[str]) -> str:
    """The commonest few reasons with their counts. A server may word each of its errors anew."""
    return ", ".join(f"{number:,} {reason}" for reason, number in counts.most_common(5))
