"""How many threads PyTorch uses."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


@contextmanager
def using_threads(number: int) -> Iterator[None]:
    """Let each of PyTorch's operations use `number` threads, within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(number)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def workers(number: int, *, threads_each: int = 1) -> Iterator[ThreadPoolExecutor]:
    """Threads that each run whole batches, which is faster than sharing every operation."""
    pool = ThreadPoolExecutor(number, initializer=torch.set_num_threads, initargs=(threads_each,))
    with using_threads(threads_each):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
