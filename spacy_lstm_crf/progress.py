"""What a long job tells its user while it runs."""

import sys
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

        A terminal shows a bar with the time left. A log gets it every two minutes.
        """
        is_log = not sys.stderr.isatty()
        if is_log:
            self.say(f"{title}...")
        with tqdm(
            desc=title,
            total=1000,
            bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left",
            smoothing=0.02,
            delay=_SECONDS_BETWEEN_LOG_LINES if is_log else 0,
            mininterval=_SECONDS_BETWEEN_LOG_LINES if is_log else 0.1,
            maxinterval=_SECONDS_BETWEEN_LOG_LINES,
            disable=self.quiet,
        ) as bar:
            yield lambda share: bar.update(int(1000 * min(share, 1.0)) - bar.n)
            bar.update(1000 - bar.n)
