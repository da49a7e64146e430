"""Writing `report.html` and `report.json`."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..files import replacing
from .figures import Json
from .page import render_page


def check_folder(folder: Path, data: Iterable[Path]) -> None:
    """Refuse an unfit folder before the work is done."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give --output a folder.")
    for path in data:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"The report would be written among the data in {path}, and read as data the "
                "next time. Give --output a folder outside it."
            )


def write_report(report: Json, folder: Path, *, inputs: Sequence[Path] = ()) -> None:
    """Write both files. If either cannot be made, an earlier report stays as it was."""
    with (
        replacing(folder / "report.html", inputs=inputs) as page,
        replacing(folder / "report.json", inputs=inputs) as figures,
    ):
        # A file name that is not valid UTF-8 comes out as an escape that JSON reads back.
        page.write_bytes(render_page(report).encode(errors="backslashreplace"))
        text = json.dumps(report, ensure_ascii=False, indent=1) + "\n"
        figures.write_bytes(text.encode(errors="backslashreplace"))
