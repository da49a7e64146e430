"""Settings of the config on the command line, as `spacy train` takes them."""

import json
from typing import Any

import typer

from ..errors import InputError


class TakesOverrides(typer.core.TyperCommand):
    """Takes out each `--section.key value` first, or its value would be read as an argument."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words, rest = iter(args), []
        ctx.meta["overrides"] = overrides = {}
        for word in words:
            name, equals, value = word.removeprefix("--").partition("=")
            if word.startswith("--") and "." in name:
                overrides[name] = value if equals else next(words, None)
            else:
                rest.append(word)
        return super().parse_args(ctx, rest)


def overrides_of(context: typer.Context) -> dict[str, Any]:
    """What a `TakesOverrides` command was given."""
    return {name: _parse_value(name, text) for name, text in context.meta["overrides"].items()}


def _parse_value(name: str, text: str | None) -> Any:
    """As `spacy train` does: JSON if it is that, and else a string."""
    if text is None or text.startswith("--"):
        raise InputError(f"--{name} has no value.")
    try:
        return json.loads(text)
    except ValueError:
        return text
