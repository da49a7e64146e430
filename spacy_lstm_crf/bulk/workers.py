"""An ordered, bounded map over worker processes, which notices when one dies.

The standard pools share one queue of results. A worker killed while it writes to that queue
leaves half a message, on which the parent waits for ever. Here each worker has its own pipe, so
its death is an end of file, and so is the parent's.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from ..errors import InputError
from ..files import ENDING_SIGNALS

Task = TypeVar("Task")
Result = TypeVar("Result")

# Workers are forked before any pipeline is loaded, so they inherit imports but no threads or GPU.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# How far the others may run ahead of a slow task, in tasks for each worker.
MAX_LEAD = 8


def map_in_workers(
    make_function: Callable[[], Callable[[Task], Result]], tasks: Iterable[Task], n_process: int
) -> Generator[Result, None, None]:
    """Yield `function(task)` for each task in order. Each worker calls `make_function` once."""
    with _started(make_function, n_process) as workers:
        for pipe, process in workers.items():
            with _watching(process):
                _receive(pipe)
        yield from _share_out(workers, iter(tasks))


def _share_out(workers: dict[Connection, BaseProcess], tasks: Iterator[Any]) -> Iterator[Any]:
    idle = list(workers)
    busy: dict[Any, int] = {}
    finished: dict[int, Any] = {}
    n_sent = n_yielded = 0
    task = next(tasks, None)
    while task is not None or n_yielded < n_sent:
        # Only an idle worker is sent a task, so the two never block on a full pipe together.
        if task is not None and idle and n_sent - n_yielded < MAX_LEAD * len(workers):
            pipe = idle.pop()
            with _watching(workers[pipe]):
                pipe.send(task)
            busy[pipe] = n_sent
            n_sent += 1
            task = next(tasks, None)
        elif n_yielded in finished:
            yield finished.pop(n_yielded)
            n_yielded += 1
        else:
            ready = wait(list(busy))
            for pipe in [pipe for pipe in busy if pipe in ready]:
                with _watching(workers[pipe]):
                    finished[busy.pop(pipe)] = _receive(pipe)
                idle.append(pipe)


@contextmanager
def _started(
    make_function: Callable[[], Any], n_process: int
) -> Iterator[dict[Connection, BaseProcess]]:
    context: Any = multiprocessing.get_context(START_METHOD)
    workers: dict[Connection, BaseProcess] = {}
    try:
        for _ in range(n_process):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(make_function, theirs, [*workers, ours]))
            process.start()
            workers[ours] = process
            theirs.close()
        yield workers
    finally:
        for pipe, process in workers.items():
            process.kill()
            process.join()
            pipe.close()


@contextmanager
def _watching(process: BaseProcess) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        process.join(5)
        code = process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        raise ChildProcessError(
            f"Worker process {process.pid} {how}. If memory ran out, lower --n-process."
        ) from None


def _receive(pipe: Connection) -> Any:
    message = pipe.recv()
    if isinstance(message, InputError):
        raise message
    return message


def _serve(make_function: Callable[[], Any], pipe: Connection, inherited: list[Connection]) -> None:
    for parents_end in inherited:
        parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us all; the parent handles it
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if "torch" in sys.modules and "OMP_NUM_THREADS" not in os.environ:
        sys.modules["torch"].set_num_threads(1)
    with suppress(EOFError, ConnectionError):  # the parent has gone
        try:
            function = make_function()
            pipe.send("ready")
            while True:
                pipe.send(function(pipe.recv()))
        except ConnectionError:
            raise
        except (InputError, OSError) as error:
            pipe.send(InputError(str(error)))
