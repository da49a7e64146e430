"""Write docs/results.md from the JSON in results/."""

from pathlib import Path
from statistics import mean
from typing import Any

import jinja2

from .common import RESULTS, load_result

DOCS = Path(__file__).parent.parent / "docs"


def average(runs: dict[str, dict[str, Any]], figure: str) -> float:
    """The mean of a figure over the runs."""
    return mean(run[figure] for run in runs.values())


def test_f1(runs: dict[str, dict[str, Any]]) -> str:
    """The mean over seeds. spaCy's `ner` is scored by sentence or by document, as suits it."""
    scores = [
        run["documents"] if "calibration_error" in run else max(run["documents"], run["sentences"])
        for run in runs.values()
    ]
    return f"{mean(scores):.1f}" + (f" ({len(scores)} seeds)" if len(scores) > 1 else "")


def main() -> None:
    results = {path.stem: load_result(path.stem) for path in sorted(RESULTS.glob("*.json"))}
    environment = jinja2.Environment(
        trim_blocks=True, undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["f"] = format
    template = environment.from_string(
        Path(__file__).with_name("results.md.jinja").read_text("utf-8")
    )
    page = template.render(results=results, average=average, test_f1=test_f1)
    (DOCS / "results.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
