"""Gathering the texts of concurrent requests into batches for one `BatchTagger`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from spacy.training.batchers import minibatch_by_words

from ..bulk import BatchTagger

# A batch of this size takes about a tenth of a second, and a larger one is no more efficient.
BATCH_CHARS = 64_000
_CHARS_OF_OVERHEAD = 50  # what a text costs beyond its characters

Rows = list[dict[str, Any]]


class _QueuedTexts(NamedTuple):
    texts: list[Any]
    size: int
    options: dict[str, Any]
    rows: "asyncio.Future[Rows]"


class Batcher:
    """Tags in a thread of its own, so that the event loop stays free to answer other requests.

    No request waits for others to arrive. A batch is whatever came in while the last one ran.

    max_queue: How many requests may be waiting or in progress at once.
    """

    def __init__(self, tagger: BatchTagger, max_queue: int) -> None:
        self._tagger = tagger
        self._free_places = max_queue
        self._waiting: list[_QueuedTexts] = []
        self._worker: asyncio.Task | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="tagger")

    async def tag(self, texts: list[Any], **options: Any) -> Rows:
        """Return what the tagger gives for these arguments, or raise `asyncio.QueueFull`."""
        if options:
            self._tagger([], **options)  # Wrong ones raise `InputError` here, and not in a batch.
        if not self._free_places:
            raise asyncio.QueueFull
        self._free_places -= 1
        try:
            rows: Rows = []
            # A large request queues one part at a time, so that small ones can get in between.
            for part in minibatch_by_words(texts, BATCH_CHARS, 0, get_length=_size):
                future = asyncio.get_running_loop().create_future()
                job = _QueuedTexts(part, sum(map(_size, part)), options, future)
                self._waiting.append(job)
                if self._worker is None or self._worker.done():
                    self._worker = asyncio.create_task(self._work())
                rows += await job.rows
            return rows
        finally:
            self._free_places += 1

    async def _work(self) -> None:
        while self._waiting:
            batch = self._take_batch()
            texts = [text for job in batch for text in job.texts]
            call = partial(self._tagger, texts, **batch[0].options)
            try:
                rows = iter(await asyncio.get_running_loop().run_in_executor(self._thread, call))
            except Exception as error:
                for job in batch:
                    if not job.rows.cancelled():
                        job.rows.set_exception(error)
                continue
            for job in batch:
                own = [next(rows) for _ in job.texts]
                if not job.rows.cancelled():
                    job.rows.set_result(own)

    def _take_batch(self) -> list[_QueuedTexts]:
        """Remove the oldest job, and as many as fit of those that have the same options."""
        first, *others = self._waiting
        batch, size, self._waiting = [first], first.size, []
        for job in others:
            if job.options == first.options and size + job.size <= BATCH_CHARS:
                batch.append(job)
                size += job.size
            else:
                self._waiting.append(job)
        return batch


def _size(text: Any) -> int:
    # It is capped, as spaCy would let a text that is longer than a batch overtake those before it.
    return min(_CHARS_OF_OVERHEAD + (len(text) if isinstance(text, str) else 0), BATCH_CHARS)
