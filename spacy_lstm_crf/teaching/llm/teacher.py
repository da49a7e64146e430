"""The teacher that sends texts to an LLM concurrently, and pays for none of them twice."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from importlib.util import find_spec

from ...corpus.alignment import align_mentions
from ...errors import InputError
from ...files import digest
from ...sources.messages import count, quote
from ..protocol import UNKNOWN_LABEL, Answer, LabelGuide, ScoredSpan, TeacherContext
from .client import CallFailed, ChatClient, server_url
from .prompt import Mention, Prompt

DEFAULT_MAX_TEXTS = 300
_CONCURRENT_CALLS = 8
_ANSWERS_SHOWN = 5
_BYTES_PER_TOKEN = 4
# A run stops if it has paid for this many replies and could use none.
_MAX_UNUSABLE_AT_START = 10
_UNUSABLE = "replies that were refused, truncated or malformed"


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
        self._n_labelled = 0
        self._problems: Counter[str] = Counter()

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
        asked = {index: text for index, text in enumerate(texts) if text.strip()}
        if not asked:
            return
        self._announce(list(asked.values()))
        self._n_labelled, self._problems = 0, Counter()
        with closing(ChatClient(self._url, self._model, self._prompt)) as client:
            yield from self._ask_all(client, asked)
        self._console.say(f"The LLM labelled {self._n_labelled:,} of {count(len(asked), 'text')}.")
        # A server may word each of its errors anew, so only the commonest are shown.
        for problem, number in self._problems.most_common(10):
            self._console.say(f"  {problem}: {number:,}")

    def _announce(self, texts: Sequence[str]) -> None:
        messages = (message for text in texts for message in self._prompt.messages(text))
        n_tokens = sum(len(message["content"].encode()) for message in messages) / _BYTES_PER_TOKEN
        self._console.say(
            f"Sending {count(len(texts), 'text')} to {self._model} at {self._url.geturl()}: about "
            f"{float(f'{n_tokens:.2g}'):,.0f} tokens, with the instructions and any gold "
            "examples. --llm-texts limits the number of texts."
        )

    def _ask_all(self, client: ChatClient, texts: dict[int, str]) -> Iterator[tuple[int, Answer]]:
        waiting, pool = deque(texts), ThreadPoolExecutor(_CONCURRENT_CALLS)
        calls: dict[Future[str], int] = {}
        first_error: BaseException | None = None
        with self._console.progress("Asking the LLM") as update:
            while waiting or calls:
                # The first call goes alone, to show that the URL, the key and the options work.
                limit = _CONCURRENT_CALLS if client.has_answered and not client.is_limited else 1
                try:
                    while waiting and len(calls) < limit:
                        index = waiting.popleft()
                        calls[pool.submit(client.ask, texts[index])] = index
                    # Without a timeout, Ctrl-C would not interrupt the wait on Windows.
                    for call in wait(calls, timeout=1, return_when=FIRST_COMPLETED).done:
                        index = calls.pop(call)
                        yield index, self._read(call.result(), texts[index])
                    if not self._n_labelled and self._problems[_UNUSABLE] >= _MAX_UNUSABLE_AT_START:
                        raise InputError(
                            f"The LLM has given only {_UNUSABLE}. Try a stronger model, or one "
                            "that reasons less before it answers."
                        )
                    update(1 - (len(waiting) + len(calls)) / len(texts))
                except CallFailed as failure:
                    self._problems[f"texts that the next run asks for again, after {failure}"] += 1
                except (InputError, KeyboardInterrupt, SystemExit) as error:
                    if first_error and not isinstance(error, InputError):
                        raise
                    client.stopped.set()
                    waiting.clear()
                    if calls and not first_error:
                        self._console.say("Waiting for the calls in flight. Ctrl-C abandons them.")
                    first_error = first_error or error
            pool.shutdown()
            if first_error:
                raise first_error

    def _read(self, reply: str, text: str) -> Answer:
        mentions = self._prompt.read(reply)
        if mentions is None:
            self._problems[_UNUSABLE] += 1
            return None
        known = [(string, label) for string, label in mentions if label in self.labels]
        spans, unplaced = align_mentions(text, known)
        self._n_labelled += 1
        if self._n_labelled <= _ANSWERS_SHOWN:
            found = dict.fromkeys(f"{text[start:end]} ({label})" for start, end, label in spans)
            self._console.say(f"  {quote(text, 100)}")
            self._console.say(f"    {', '.join(found)[:300] or 'no entities'}")
        dropped = set(unplaced) | (set(mentions) - set(known))
        masked = {place for mention in dropped for place in self._mask(mention, text)}
        unknown = [
            ScoredSpan(start, end, UNKNOWN_LABEL)
            for start, end in sorted(masked)
            if not any(first <= start and end <= last for first, last, _ in spans)
        ]
        return [*(ScoredSpan(*span) for span in spans), *unknown]

    def _mask(self, mention: Mention, text: str) -> list[tuple[int, int]]:
        """Where a mention that gave no entity may be. That must not be taught as `O`."""
        string, label = mention
        if label not in self.labels:
            self._problems[f"masked mentions with the label {quote(label, 20)}"] += 1
        # It is aligned alone, since it may only have lost its place to an overlapping mention.
        places = [(start, end) for start, end, _ in align_mentions(text, [mention]).spans]
        if places or not string.strip():
            return places
        self._problems["masked mentions not found in the text"] += 1
        return [(0, len(text))]  # It may be anywhere, in other words.
