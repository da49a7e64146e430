"""Write docs/results.md and its plots from the JSON in results/."""

from pathlib import Path
from statistics import mean
from typing import Any

import jinja2
from matplotlib.figure import Figure

from .common import RESULTS, load_result

DOCS = Path(__file__).parent.parent / "docs"
# Each point's name, the corpus and system that give its F1, and the run that gives its speed.
PLOTTED = [
    ("spaCy's ner", "conll2003", "ner-efficiency", "ner-efficiency+numpy-blas"),
    ("default", "conll2003", "default", "default"),
    ("fast, taught", "conll2003", "fast-longer-taught", "fast-taught"),
    ("accurate, joined vectors", "conll2003-both", "accurate", "conll2003-both/accurate"),
    ("paper, GloVe", "conll2003-glove", "paper", "conll2003-glove/paper"),
]
ALL_SENTENCES = 14_041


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
    """The system's F1, or else that of its run in one case only, with a mark."""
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


def learning_curves(results: dict[str, Any]) -> dict[str, dict[int, float | None]]:
    """Test F1 on CoNLL-2003 for each system and number of labelled sentences."""

    def trained(name: str, system: str) -> float | None:
        runs = results.get(f"accuracy-{name}", {}).get(system)
        return average(runs) if runs else None

    def few(run: str) -> float | None:
        return results["few-labels"].get(f"conll2003 {run}", {}).get("f1")

    def beside_student(n: int) -> float | None:
        run = results["few-labels"].get(f"conll2003 {n} 0 roberta-base rest")
        return run and run["models"]["ours alone"]["f1"]

    sizes = 100, 500, 2000
    return {
        "spaCy's ner": {n: trained(f"conll2003-{n}", "ner-efficiency") for n in sizes}
        | {ALL_SENTENCES: trained("conll2003", "ner-efficiency")},
        "ours alone": {n: few(f"{n} 0 alone none") or beside_student(n) for n in sizes}
        | {ALL_SENTENCES: trained("conll2003", "default")},
        "ours taught": {n: few(f"{n} 0 roberta-base rest") for n in sizes}
        | {ALL_SENTENCES: trained("conll2003", "default-taught")},
    }


def plot_curves(curves: dict[str, dict[int, float | None]]) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, curve), colour in zip(
        curves.items(), ["#777777", "#0b6e99", "#c2571a"], strict=True
    ):
        points = {size: f1 for size, f1 in curve.items() if f1}
        axes.plot(list(points), list(points.values()), color=colour, marker="o", label=name)
    axes.set_xscale("log")
    axes.set_xticks(list(curve), [f"{size:,}" for size in curve])
    axes.minorticks_off()
    axes.legend(loc="lower right", frameon=False, reverse=True)
    _finish(figure, "labelled sentences", "few-labels.png")


def _finish(figure: Figure, x_label: str, name: str) -> None:
    (axes,) = figure.axes
    axes.set(xlabel=x_label, ylabel="F1 on CoNLL-2003 test")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / name, dpi=130)


def plot(results: dict[str, Any]) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, corpus, system, run in PLOTTED:
        colour = "#777777" if system.startswith("ner-") else "#0b6e99"
        f1 = average(results[f"accuracy-{corpus}"][system])
        speeds = results["speed-conll2003"]["systems"][run]
        cold, warm = speeds["cold"] / 1000, speeds["warm"] / 1000
        axes.plot([cold, warm], [f1, f1], color=colour, marker="o", markerfacecolor="white")
        axes.plot([warm], [f1], color=colour, marker="o")
        place = max(cold, warm), f1
        axes.annotate(name, place, xytext=(8, 0), textcoords="offset points", color=colour)
    axes.margins(x=0.2, y=0.1)
    axes.set_xlim(left=0)
    x_label = "thousands of words a second on one thread (open: cold, filled: warm)"
    _finish(figure, x_label, "results.png")


def main() -> None:
    results = {path.stem: load_result(path.stem) for path in sorted(RESULTS.glob("*.json"))}
    environment = jinja2.Environment(
        trim_blocks=True, undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    environment.filters["f"] = format
    environment.filters["width"] = lambda run: run["high"] - run["low"]
    environment.filters["sentences"] = lambda n: "all" if n == ALL_SENTENCES else f"{n:,}"
    environment.tests["holds"] = holds
    template = environment.from_string(
        Path(__file__).with_name("results.md.jinja").read_text("utf-8")
    )
    curves = learning_curves(results)
    functions = {each.__name__: each for each in (average, preset_cell, stated, with_spread)}
    page = template.render(results=results, curves=curves, **functions)
    plot_curves(curves)
    (DOCS / "results.md").write_text(page, "utf-8")
    plot(results)


if __name__ == "__main__":
    main()
