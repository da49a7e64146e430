"""The report as `report.json`, and as one HTML page that needs no other file and no network."""

import json
from base64 import b64encode
from collections.abc import Iterable
from contextlib import ExitStack
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..errors import InputError
from ..files import check_outputs, replacing
from .comparison import LEAST_GOLD_PROB
from .figures import Json
from .mistakes import KINDS
from .plots import axes, lay_out_curve

REPORT_FILES = "report.html", "report.json"
LONGEST_PIECE = 200
_KIND_NAMES = {kind: kind.replace("_", " ") for kind in KINDS}
# On raw text, the old model stands in for the gold, and neither model is known to be wrong.
_DISAGREEMENT_NAMES = {
    "missed": "only old",
    "spurious": "only new",
    "wrong_label": "other label",
    "wrong_boundary": "other boundary",
}


def check_report_folder(folder: Path, data: Iterable[Path]) -> None:
    """Raise `InputError`, before the work is done, unless a report on `data` can go in `folder`."""
    check_outputs(folder, *REPORT_FILES, kind="report")
    for path in data:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"The report would be written among the data in {path}, and read as data the "
                "next time. Give --output a folder outside it."
            )


def write_report(report: Json, folder: Path, stack: ExitStack) -> None:
    """Write both files. They replace an earlier report when `stack` closes without an error."""
    texts = render_page(report), json.dumps(report, ensure_ascii=False, indent=1) + "\n"
    for name, text in zip(REPORT_FILES, texts, strict=True):
        path = stack.enter_context(replacing(folder / name, kind="report"))
        # A file name that is not valid UTF-8 comes out as an escape that JSON reads back.
        path.write_bytes(text.encode(errors="backslashreplace"))


def render_page(report: Json) -> str:
    """Draw what `report.json` holds.

    Users' text reaches the page in two ways only: through Jinja's autoescaping, and as JSON that
    the script puts into text nodes. The page's policy lets no other script run.
    """
    environment = Environment(
        loader=PackageLoader("spacy_lstm_crf.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["change"] = lambda share: f"{100 * share:+.1f}"
    environment.filters["number"] = "{:,}".format
    environment.filters["words"] = lambda kind: kind.replace("_", " ")
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates = files("spacy_lstm_crf.evaluation") / "templates"
    script = (templates / "errors.js").read_text(encoding="utf-8")
    against = report.get("against")
    if against and "disagreements" in against:
        template, kinds = "disagreements.html.jinja", _DISAGREEMENT_NAMES
        lists = {"": against["disagreements"]}
    else:
        template, kinds, lists = "report.html.jinja", _KIND_NAMES, {"": report["errors"]}
        if against:
            lists |= {"new-": against["new_errors"], "fixed-": against["fixed_errors"]}
    return environment.get_template(template).render(
        {"training": None, "nesting": None, "recall": None, "against": None, "suspects": []}
        | report,
        style=(templates / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        script_data={
            "labels": list((against or report)["labels"]),
            "kinds": kinds,
            "lists": {prefix: list(map(_row, errors)) for prefix, errors in lists.items()},
        },
        axes=axes,
        lay_out_curve=lay_out_curve,
    )


def _row(error: Json) -> Json:
    """An error for the script. Python cuts up its text, as JavaScript has other offsets."""
    row = {key: error[key] for key in ("kind", "document", "before", "after")}
    return row | {side: _pieces(error, error[side]) for side in ("gold", "predicted")}


def _pieces(error: Json, entities: list[Json]) -> list[list[str]]:
    """Cut an error's text into `[text]` outside the entities and `[text, label, prob]` inside."""
    text, done = error["text"], 0
    pieces = []
    for entity in entities:
        start, end = entity["start"] - error["start"], entity["end"] - error["start"]
        pieces.append([_shorten(text[done:start])])
        pieces.append([_shorten(text[start:end]), entity["label"], _format_prob(entity["prob"])])
        done = end
    pieces.append([_shorten(text[done:])])
    return [piece for piece in pieces if piece[0]]


def _shorten(text: str) -> str:
    half = LONGEST_PIECE // 2
    return text if len(text) <= LONGEST_PIECE else f"{text[:half]} … {text[-half:]}"


def _format_prob(prob: float | None) -> str:
    if prob is None:
        return ""
    if prob < LEAST_GOLD_PROB:
        return f"<{LEAST_GOLD_PROB}"
    return ">0.999" if prob > 0.999 else f"{prob:.3f}"
