"""Write docs/cli.md from the commands' own help. `make cli-reference` runs this."""

import inspect
import re
from pathlib import Path
from typing import Any

import typer

from spacy_lstm_crf.cli import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cli.md"
HEADER = """\
<!-- Written by `make cli-reference`. Edit the help texts in spacy_lstm_crf/cli/ instead. -->
# Commands

Every command runs as `spacy lstm-crf COMMAND`, and `--help` prints what this page says about it.
"""
# A help text ends like this if its default depends on other flags or on the data.
_STATED_DEFAULT = re.compile(r"\s*\[default: (.*)\]$")


def render() -> str:
    """The whole page, as Markdown."""
    group: Any = typer.main.get_command(app)
    commands = dict(sorted(group.commands.items()))
    index = ["| Command | What it does |", "|---|---|"]
    for name, command in commands.items():
        summary = _help(command).partition("\n\n")[0]
        index.append(f"| [`{name}`](#{name}) | {_cell(summary)} |")
    sections = [_section(name, command) for name, command in commands.items()]
    return "\n".join([HEADER, *index, "", *sections])


def _section(name: str, command: Any) -> str:
    params = [param for param in command.params if not param.hidden]
    usage = [_usage(param) for param in params if param.required or _is_argument(param)]
    lines = [
        f"## {name}\n",
        f"```bash\nspacy lstm-crf {name} {' '.join(usage)} [OPTIONS]\n```\n",
        f"{_escape(_help(command))}\n",
        "| Argument or flag | Default | Meaning |",
        "|---|---|---|",
    ]
    for param in params:
        meaning = _cell(_STATED_DEFAULT.sub("", param.help or ""))
        lines.append(f"| {_names(param)} | {_default(param)} | {meaning} |")
    return "\n".join(lines) + "\n"


def _is_argument(param: Any) -> bool:
    return param.param_type_name == "argument"


def _placeholder(param: Any) -> str:
    if _is_argument(param):
        name = (param.metavar or param.name.upper()).strip("[].")
        return f"{name}..." if param.nargs == -1 else name
    return param.metavar or ("N" if isinstance(param.default, int) else "VALUE")


def _usage(param: Any) -> str:
    if not _is_argument(param):
        return f"{param.opts[0]} {_placeholder(param)}"
    return _placeholder(param) if param.required else f"[{_placeholder(param)}]"


def _names(param: Any) -> str:
    if _is_argument(param):
        return f"`{_placeholder(param)}`"
    first, *others = param.opts + param.secondary_opts
    first = first if param.is_flag else f"{first} {_placeholder(param)}"
    return ", ".join(map(_code, [first, *others]))


def _code(text: str) -> str:
    # GitHub and MkDocs disagree on how to escape a bar between backticks in a table.
    return f"<code>{text.replace('|', '&#124;')}</code>" if "|" in text else f"`{text}`"


def _default(param: Any) -> str:
    if param.required:
        return "required"
    if stated := _STATED_DEFAULT.search(param.help or ""):
        return _cell(stated[1])
    if isinstance(param.default, bool):
        return "on" if param.default else "off"
    return f"`{param.default}`" if param.default not in (None, "") else ""


def _help(command: Any) -> str:
    return inspect.cleandoc(command.help)


def _escape(text: str) -> str:
    """Set flags as code, and keep the rest of a help text from being read as Markdown."""
    parts = re.split(r"(`[^`]*`|(?<![\w-])--[a-z](?:[\w.-]*\w)?)", text)
    parts[::2] = [re.sub(r"([*|\[\]])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    parts[1::2] = [_code(part.strip("`")) for part in parts[1::2]]
    return "".join(parts)


def _cell(text: str) -> str:
    return _escape(" ".join(text.split()))


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
