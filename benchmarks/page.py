"""Write docs/results.md and its plot from the JSON in results/."""

from pathlib import Path
from statistics import mean
from typing import Any

import jinja2
from matplotlib.figure import Figure

from .common import RESULTS, load_result

DOCS = Path(__file__).parent.parent / "docs"
PLOTTED = ["ner-efficiency", "ner-accuracy", "default", "accurate", "paper"]


def average(runs: dict[str, dict[str, Any]], figure: str = "test") -> float:
    """The mean over seeds. spaCy's `ner` is scored by sentence or by document, as suits it."""
    if figure != "test":
        return mean(run[figure] for run in runs.values())
    return mean(map(test_f1, runs.values()))


def test_f1(run: dict[str, Any]) -> float:
    is_ours = "calibration_error" in run
    return run["documents"] if is_ours else max(run["documents"], run["sentences"])


def with_spread(runs: dict[str, dict[str, Any]] | None) -> str:
    if not runs:
        return "not run"
    scores = [test_f1(run) for run in runs.values()]
    spread = f" ({len(scores)} seeds: {min(scores):.2f} to {max(scores):.2f})"
    return f"{mean(scores):.2f}" + (spread if len(scores) > 1 else "")


def plot(accuracy: dict[str, Any], speeds: dict[str, Any]) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for system in PLOTTED:
        if system in accuracy and system in speeds:
            is_ours = not system.startswith("ner-")
            colour, f1 = "#0b6e99" if is_ours else "#777777", average(accuracy[system])
            cold, warm = (speeds[system][kind] / 1000 for kind in ("cold", "warm"))
            axes.plot([cold, warm], [f1, f1], color=colour, marker="o", markerfacecolor="white")
            axes.plot([warm], [f1], color=colour, marker="o")
            name = system if is_ours else f"spaCy's ner ({system.removeprefix('ner-')})"
            axes.annotate(
                name,
                (max(cold, warm), f1),
                xytext=(8, 4 if system == "ner-accuracy" else -4),  # the two peers lie close
                textcoords="offset points",
                color=colour,
            )
    axes.set_xlabel("thousands of words a second on one thread (open: cold, filled: warm)")
    axes.set_ylabel("F1 on CoNLL-2003 test")
    axes.margins(x=0.15, y=0.1)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "results.png", dpi=130)


def main() -> None:
    results = {path.stem: load_result(path.stem) for path in sorted(RESULTS.glob("*.json"))}
    environment = jinja2.Environment(
        trim_blocks=True, undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["f"] = format
    template = environment.from_string(
        Path(__file__).with_name("results.md.jinja").read_text("utf-8")
    )
    page = template.render(results=results, average=average, with_spread=with_spread)
    (DOCS / "results.md").write_text(page, "utf-8")
    plot(results["accuracy-conll2003"], results["speed-conll2003"]["systems"])


if __name__ == "__main__":
    main()
