"""The component's two files: `cfg` (JSON) and `model` (sealed Thinc bytes)."""

import math
from typing import Any

import srsly

from ..models.storage import check_version, damaged


def read_cfg(data: bytes | str, what: str) -> dict[str, Any]:
    try:
        cfg = dict(srsly.json_loads(data))
    except (TypeError, ValueError) as error:
        raise damaged(what, "it is not a JSON object") from error
    check_version(cfg.get("format_version"), what)
    labels, temperature = cfg.get("labels"), cfg.get("temperature")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise damaged(what, "it has no list of labels")
    if not isinstance(temperature, int | float) or not 0 < temperature < math.inf:
        raise damaged(what, "it has no positive temperature")
    if not isinstance(cfg.get("model_id"), str):
        raise damaged(what, "it has no model_id")
    return cfg
