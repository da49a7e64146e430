"""What a long job tells its user while it runs."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

_SECONDS_BETWEEN_LOG_LINES = 120
Item = TypeVar("Item")


@dataclass(frozen=True)
class Console:
    """Prints lines and progress bars.

    quiet: Whether to print nothing.
    to_stderr: Whether lines go to standard error, as bars do, because the results take stdout.
    """

    quiet: bool = False
    to_stderr: bool = False

    def say(self, line: str = "") -> None:
        """Print a line above any bar. It may quote the input, which must not drive the terminal."""
        if not self.quiet:
            stream = sys.stderr if self.to_stderr else sys.stdout
            shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
            encoding = getattr(stream, "encoding", None) or "utf-8"
            tqdm.write(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream)
            stream.flush()

    def counted(self, items: Iterable[Item], unit: str) -> Iterable[Item]:
        """The items, with a running count of them on a terminal."""
        return tqdm(items, unit=f" {unit}s", leave=False, disable=True if self.quiet else None)

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[float], Any]]:
        """Give a function to call with the share done, from 0 to 1.

        A terminal shows a bar with the time left. A log gets a line every two minutes.
        """
        if not sys.stderr.isatty():
            yield self._start_log(title)
            return
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
        with tqdm(
            desc=title, total=1000, bar_format=layout, smoothing=0.02, disable=self.quiet
        ) as bar:
            yield lambda share: bar.update(int(1000 * min(share, 1.0)) - bar.n)
            bar.update(1000 - bar.n)

    def _start_log(self, title: str) -> Callable[[float], None]:
        """A log gets whole lines, because a bar ends none and so runs into the next."""
        self.say(f"{title}...")
        last_line = time.monotonic()

        def update(share: float) -> None:
            nonlocal last_line
            if time.monotonic() - last_line >= _SECONDS_BETWEEN_LOG_LINES:
                self.say(f"{title}: {min(share, 1.0):.0%}")
                last_line = time.monotonic()

        return update
