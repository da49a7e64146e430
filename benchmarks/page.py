"""Write docs/results.md from the JSON in results/."""

from pathlib import Path
from statistics import mean
from typing import Any

import jinja2

from .common import RESULTS, load_result

DOCS = Path(__file__).parent.parent / "docs"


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


def preset_cell(by_system: dict[str, Any], system: str) -> str:
    """The system's F1, or else that of its run without case augmentation, with a mark."""
    if system in by_system:
        return with_spread(by_system[system])
    unvaried = by_system.get(f"{system}-no-vary-case")
    return f"{with_spread(unvaried)} †" if unvaried else ""


def holds(run: dict[str, float]) -> bool:
    return run["low"] <= run["rest"] <= run["high"]


def stated(run: dict[str, float] | None) -> str:
    if not run:
        return "not run"
    cell = "{stated:.1f} ({low:.0f} to {high:.0f}), {rest:.1f}"
    return cell.format(**{name: 100 * x for name, x in run.items()}) + " (outside)" * (
        not holds(run)
    )


def main() -> None:
    results = {path.stem: load_result(path.stem) for path in sorted(RESULTS.glob("*.json"))}
    environment = jinja2.Environment(
        trim_blocks=True, undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["f"] = format
    environment.filters["width"] = lambda run: run["high"] - run["low"]
    environment.tests["holds"] = holds
    template = environment.from_string(
        Path(__file__).with_name("results.md.jinja").read_text("utf-8")
    )
    functions = {each.__name__: each for each in (average, preset_cell, stated, with_spread)}
    page = template.render(results=results, **functions)
    (DOCS / "results.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
