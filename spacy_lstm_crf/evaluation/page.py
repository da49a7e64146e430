"""The report as one HTML page that needs no other file and no network."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from .comparison import LEAST_GOLD_PROB
from .figures import Json
from .plots import axes, lay_out_curve, lay_out_learning

LONGEST_PIECE = 200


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
    environment.filters["number"] = "{:,}".format
    environment.filters["words"] = lambda kind: kind.replace("_", " ")
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates = files("spacy_lstm_crf.evaluation") / "templates"
    script = (templates / "errors.js").read_text(encoding="utf-8")
    return environment.get_template("report.html.jinja").render(
        {"training": None, "nesting": None, "recall": None, "suspects": []} | report,
        style=(templates / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        rows=[_row(error) for error in report["errors"]],
        axes=axes,
        lay_out_curve=lay_out_curve,
        lay_out_learning=lay_out_learning,
    )


def _row(error: Json) -> Json:
    """Give an error as the script shows it. JavaScript counts characters differently, so the
    text is cut up here."""
    return {
        **{key: error[key] for key in ("kind", "document", "before", "after")},
        "gold": _pieces(error, error["gold"]),
        "predicted": _pieces(error, error["predicted"]),
    }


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
