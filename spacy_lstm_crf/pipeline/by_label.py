"""Decoding settings that take one number for all labels, or a number for each label."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy
from numpy import ndarray

from ..errors import InputError

# A number, a mapping such as {"PER": 0.2}, or the same as text: "PER=0.2,ORG=0.6".
ByLabel = float | str | Mapping[str, float]
# The key whose value applies to every label that is not named.
OTHER_LABELS = "*"
MIN_TOKEN_THRESHOLD = 1e-9

_RANGES = {
    "min_prob": (0.0, 1.0),
    "recall_bias": (-1e6, 1e6),
    "token_threshold": (MIN_TOKEN_THRESHOLD, 1.0),
    "recall": (0.0, 1.0),
}
# A label may itself contain a comma, so only a comma after a digit ends an item.
_ITEM_END = re.compile(r"(?<=\d) *,")


def read_by_label(name: str, setting: ByLabel | None) -> dict[str, float]:
    """Check the setting called `name`, and return it as a dict from labels to numbers.

    A number without a label gets the key `OTHER_LABELS`, and `None` gives an empty dict.
    """
    if isinstance(setting, str):
        items = [item.rpartition("=") for item in _ITEM_END.split(setting)]
        pairs: list = [(label.strip(), number) for label, _, number in items]
        # Only the first may lack a label, or a decimal comma would go unnoticed in "PER=0,1".
        pairs[0] = pairs[0][0] or OTHER_LABELS, pairs[0][1]
    elif isinstance(setting, Mapping):
        pairs = list(setting.items())
    else:
        pairs = [] if setting is None else [(OTHER_LABELS, setting)]
    try:
        values = {label: float(number) for label, number in pairs}
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None or "" in values:
        raise InputError(
            f"{name} takes a number, or a number for each label as in PER=0.2,ORG=0.6, "
            f"not {setting!r}."
        )
    if len(values) < len(pairs):
        raise InputError(f"{name} has two values for the same label: {setting!r}.")
    low, high = _RANGES[name]
    for value in values.values():
        if not low <= value <= high:
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")
    return values


def check_labels(name: str, values: Mapping[str, float], labels: Collection[str]) -> None:
    """Raise `InputError` if the setting `name` has a label that is not among `labels`."""
    for label in values:
        if label != OTHER_LABELS and label not in labels:
            raise InputError(
                f"{name} has a value for {label!r}, which is not one of the labels: "
                f"{', '.join(sorted(labels))}."
            )


def value_for(values: Mapping[str, float], label: str, default: float = 0.0) -> float:
    """Return the value that applies to `label`."""
    return values.get(label, values.get(OTHER_LABELS, default))


def values_for(values: Mapping[str, float], labels: Sequence[str], default: float = 0.0) -> ndarray:
    """Return the values that apply to `labels`, in their order."""
    return numpy.array([value_for(values, label, default) for label in labels])


def override(values: Mapping[str, float], new: Mapping[str, float]) -> dict[str, float]:
    """Return `values` with `new` in their place, for the labels to which `new` applies."""
    return dict(new) if OTHER_LABELS in new else {**values, **new}
