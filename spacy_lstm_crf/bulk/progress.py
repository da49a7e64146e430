"""What a run tells its user, all on standard error."""

import sys

from tqdm import tqdm

from ..sources.messages import count, printable
from .drift import drift_warnings
from .tally import Tally


class _Bar(tqdm):
    monitor_interval = 0  # no thread, because workers are forked while the bar is open


class Progress:
    """A bar on a terminal, each bad row as it is found, and a summary if the run completes."""

    def __init__(self, n_bytes: int, skipped: list[str]) -> None:
        self.total = Tally()
        self._bar = _Bar(
            total=n_bytes or None,
            unit="B",
            unit_scale=True,
            leave=False,
            disable=None,
            file=sys.stderr,
        )
        if skipped:
            shown = ", ".join(skipped[:5]) + (", ..." if len(skipped) > 5 else "")
            self.say(f"Passing over {count(len(skipped), 'file')} of another kind: {shown}")

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._bar.close()
        if error_type is None:
            self._sum_up()

    def add(self, tally: Tally) -> None:
        for way, file in tally.detected.items():
            if way not in self.total.detected:
                self.say(f"Reading {file} as {way}")
        n_shown = len(self.total.errors)
        self.total.add(tally)
        for error in self.total.errors[n_shown:]:
            self.say(error)
        self._bar.set_postfix_str(count(self.total.n_rows, "row"), refresh=False)
        self._bar.update(tally.n_bytes)

    def say(self, message: str) -> None:
        """Print a line. It may quote the input, which must not drive the terminal."""
        self._bar.write(printable(message), file=sys.stderr)

    def _sum_up(self) -> None:
        total = self.total
        rows = count(total.n_rows - total.n_bad, "row")
        self.say(f"Tagged {rows} and found {count(total.n_ents, 'entity')}.")
        for warning in drift_warnings(total.probs, total.expected_probs):
            self.say(warning)
        if total.n_replaced:
            self.say(f'Replaced the "ents" that {count(total.n_replaced, "row")} already had.')
        if total.n_bad:
            shown = f" The first {len(total.errors)} are above." * (total.n_bad > len(total.errors))
            self.say(f'Kept {count(total.n_bad, "bad row")} with an "error" field.{shown}')
