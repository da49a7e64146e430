"""The plugin's own wheel, put together again from the installed files, so it needs no clone."""

import base64
import hashlib
import re
import zipfile
from importlib import metadata
from pathlib import Path

from ..files import replacing
from ..pipeline.requirement import PLUGIN

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = (".py", ".typed", ".jinja", ".css", ".js")
_WHEEL = f"Wheel-Version: 1.0\nGenerator: {PLUGIN}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_plugin_wheel(folder: Path, *, for_server: bool = False) -> Path:
    """Write the wheel in `folder`, and return it. One `for_server` does not require PyTorch."""
    installed = metadata.distribution(PLUGIN)
    about = installed.read_text("METADATA") or installed.read_text("PKG-INFO") or ""
    version = installed.version
    if for_server:
        version = f"{version.partition('+')[0]}+server"
        about = re.sub(r"(?m)^Version: .*", f"Version: {version}", about, count=1)
        about = re.sub(r"(?m)^Requires-Dist: torch\b.*\n", "", about)
    name = f"{_PACKAGE.name}-{version}"
    records = {"METADATA": about, "WHEEL": _WHEEL} | {
        record: installed.read_text(record)
        for record in ("entry_points.txt", "top_level.txt", "licenses/LICENSE")
    }
    files = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.suffix in _SHIPPED
    } | {f"{name}.dist-info/{record}": text.encode() for record, text in records.items() if text}
    listing = f"{name}.dist-info/RECORD"
    lines = [f"{path},sha256={_checksum(data)},{len(data)}\n" for path, data in files.items()]
    files[listing] = "".join([*lines, f"{listing},,\n"]).encode()
    wheel = folder / f"{name}-py3-none-any.whl"
    with (
        replacing(wheel) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for path, data in files.items():
            archive.writestr(path, data)
    return wheel


def _checksum(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
