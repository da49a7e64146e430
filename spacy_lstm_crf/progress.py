"""What a long job tells its user while it runs."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

_SECONDS_BEFORE_ESTIMATE, _SECONDS_BETWEEN_ESTIMATES = 10, 120
Item = TypeVar("Item")


def duration(seconds: float) -> str:
    """A rough time in words, such as "about 3 minutes"."""
    if seconds < 90:
        return "about a minute" if seconds >= 45 else "under a minute"
    if seconds < 5400:
        return f"about {round(seconds / 60)} minutes"
    return f"about {seconds / 3600:.1f} hours"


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
    def progress(self, title: str) -> Iterator[Callable[[float], None]]:
        """Give a function to call with the share done, from 0 to 1.

        A terminal shows a bar with the time left. A log gets that estimate every two minutes.
        """
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
        disable = True if self.quiet else None
        with tqdm(
            desc=title, total=1000, bar_format=layout, smoothing=0.02, disable=disable
        ) as bar:
            first: tuple[float, float] | None = None
            due: float = _SECONDS_BEFORE_ESTIMATE

            def update(share: float) -> None:
                nonlocal first, due
                bar.update(int(1000 * min(share, 1.0)) - bar.n)
                if not bar.disable or not share:
                    return
                # Timed from the first result, since loading and compiling happen only once.
                first = first or (time.monotonic(), share)
                seconds, done = time.monotonic() - first[0], share - first[1]
                if seconds > due and done > 0:
                    self.say(f"{title}: {duration(seconds / done * (1 - share))} left")
                    due = seconds + _SECONDS_BETWEEN_ESTIMATES

            if bar.disable:
                self.say(f"{title}...")
            yield update
            bar.update(1000 - bar.n)
