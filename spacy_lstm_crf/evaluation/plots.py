"""Where things go in the page's plots. `templates/plots.svg.jinja` draws them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .figures import Json

# The plotting area, in the SVG's own units. The vertical axis runs upwards.
LEFT, RIGHT, BOTTOM, TOP = 52, 468, 268, 14
MARKED_THRESHOLDS = (0.0, 0.5, 0.7, 0.9, 0.99)
# Two labels nearer than this would overlap.
LABEL_WIDTH, LABEL_HEIGHT = 40, 16


@dataclass(frozen=True)
class Axis:
    """A linear scale from the first tick, drawn at `near`, to the last, drawn at `far`."""

    ticks: list[float]
    near: int
    far: int

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.near + share * (self.far - self.near), 1)


def round_ticks(values: Iterable[float]) -> list[float]:
    """Give two to seven whole percentages, evenly spaced, that enclose values between 0 and 1."""
    percents = [round(100 * value, 6) for value in values]
    low, high = min(percents), max(percents)
    step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 5 * step)
    first = min(math.floor(low / step) * step, 100 - step)
    last = max(math.ceil(high / step) * step, first + step)
    return [tick / 100 for tick in range(first, last + 1, step)]


def axes(xs: Iterable[float], ys: Iterable[float]) -> tuple[Axis, Axis]:
    """The horizontal and the vertical axis for these values, which are between 0 and 1."""
    return Axis(round_ticks(xs), LEFT, RIGHT), Axis(round_ticks(ys), BOTTOM, TOP)


def lay_out_curve(thresholds: list[Json]) -> Json:
    """Fit axes to the curve of precision against recall, and choose the points to label."""
    points = [point for point in thresholds if point["predicted"]]
    x, y = axes((point["recall"] for point in points), (point["precision"] for point in points))
    marked: list[Json] = []
    for point in points:
        if point["threshold"] in MARKED_THRESHOLDS and all(
            abs(x.at(point["recall"]) - x.at(other["recall"])) > LABEL_WIDTH
            or abs(y.at(point["precision"]) - y.at(other["precision"])) > LABEL_HEIGHT
            for other in marked
        ):
            marked.append(point)
    best = max(points, key=lambda point: point["f1"])
    return {"x": x, "y": y, "points": points, "marked": marked, "best": best}
