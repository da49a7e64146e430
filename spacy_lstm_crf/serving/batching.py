"""Gathering the texts of concurrent requests into batches for one `BatchTagger`."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from spacy.training.batchers import minibatch_by_words

from ..bulk import BatchTagger

# A batch of this size takes about a tenth of a second, and a larger one is no more efficient.
BATCH_CHARS = 64_000
_CHARS_OF_OVERHEAD = 50  # This is what a text costs beyond its characters.
_LOOP_PASSES = 3  # The event loop takes this many to bring a request from its socket to a batch.

Rows = list[dict[str, Any]]


@dataclass(eq=False)
class _Batch:
    options: dict[str, Any]
    texts: list[Any] = field(default_factory=list)
    size: int = 0
    rows: "asyncio.Task[Rows]" = field(init=False)


class Batcher:
    """Tags in another thread, so that the event loop stays free to answer other requests.

    No request waits for others to arrive. A batch is whatever has come in when its turn comes.

    max_queue: How many requests may be waiting or in progress at once.
    """

    def __init__(self, tagger: BatchTagger, max_queue: int) -> None:
        self._tagger = tagger
        self._places = asyncio.Semaphore(max_queue)
        self._turn = asyncio.Lock()
        self._waiting: list[_Batch] = []

    async def tag(self, texts: list[Any], **options: Any) -> Rows:
        """Return what the tagger gives for these arguments, or raise `asyncio.QueueFull`."""
        if options:
            self._tagger([], **options)  # Wrong ones raise `InputError` here, and not in a batch.
        if self._places.locked():
            raise asyncio.QueueFull
        rows: Rows = []
        async with self._places:
            # A large request queues one part at a time, so that small ones can get in between.
            for part in minibatch_by_words(texts, BATCH_CHARS, 0, get_length=_size):
                batch = self._join_batch(part, options)
                own = slice(len(batch.texts) - len(part), len(batch.texts))
                # The batch is shared, so it must go on if this request is cancelled.
                rows += (await asyncio.shield(batch.rows))[own]
        return rows

    def _join_batch(self, texts: list[Any], options: dict[str, Any]) -> _Batch:
        """Add the texts to a waiting batch that has room and the same options, or to a new one."""
        size = sum(map(_size, texts))
        for batch in self._waiting:
            if batch.options == options and batch.size + size <= BATCH_CHARS:
                break
        else:
            batch = _Batch(options)
            batch.rows = asyncio.create_task(self._run(batch))
            self._waiting.append(batch)
        batch.texts += texts
        batch.size += size
        return batch

    async def _run(self, batch: _Batch) -> Rows:
        async with self._turn:
            # Requests that have arrived but are still unread make for a fuller batch.
            size = 0
            while size < batch.size:
                size = batch.size
                for _ in range(_LOOP_PASSES):
                    await asyncio.sleep(0)
            self._waiting.remove(batch)
            return await asyncio.to_thread(self._tagger, batch.texts, **batch.options)


def _size(text: Any) -> int:
    # It is capped, as spaCy would let a text that is longer than a batch overtake those before it.
    return min(_CHARS_OF_OVERHEAD + (len(text) if isinstance(text, str) else 0), BATCH_CHARS)
