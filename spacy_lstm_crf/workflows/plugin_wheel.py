"""The plugin's own wheel, put together again from the installed files, so it needs no clone."""

import base64
import email
import hashlib
import re
import zipfile
from importlib import metadata
from pathlib import Path

from ..files import replacing
from ..pipeline.factory import PLUGIN

_PACKAGE = Path(__file__).parents[1]
_WHEEL = f"Wheel-Version: 1.0\nGenerator: {PLUGIN}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# The server wheel keeps the full wheel's metadata too, so that both can be written from either.
_FULL_METADATA = "METADATA.full"


def write_plugin_wheel(folder: Path, *, for_server: bool = False) -> Path:
    """Write the plugin's wheel in `folder`, and return its path.

    for_server: Whether to require what `serve` needs, and not PyTorch. Its version gets "+server".
    """
    installed = metadata.distribution(PLUGIN)
    about = next(filter(None, map(installed.read_text, (_FULL_METADATA, "METADATA", "PKG-INFO"))))
    records: dict[str, str | None] = {"METADATA": about, "WHEEL": _WHEEL}
    for record in ("entry_points.txt", "top_level.txt", "licenses/LICENSE"):
        records[record] = installed.read_text(record)
    if for_server:
        records |= {"METADATA": _for_server(about), _FULL_METADATA: about}
    name = f"{_PACKAGE.name}-{email.message_from_string(records['METADATA'] or '')['Version']}"
    files = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    }
    files |= {f"{name}.dist-info/{key}": text.encode() for key, text in records.items() if text}
    listing = f"{name}.dist-info/RECORD"
    lines = [f"{path},sha256={_checksum(data)},{len(data)}\n" for path, data in files.items()]
    files[listing] = "".join([*lines, f"{listing},,\n"]).encode()
    wheel = folder / f"{name}-py3-none-any.whl"
    with (
        replacing(wheel, kind="wheels") as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for path, data in files.items():
            archive.writestr(path, data)
    return wheel


def _for_server(about: str) -> str:
    """The metadata `about` without PyTorch, and with the extra `serve` always installed."""
    about = re.sub(r"(?m)^(Version: [^+\n]*).*", r"\1+server", about, count=1)
    about = re.sub(r"(?m)^Requires-Dist: torch(?![\w.-])(?!.*extra ==).*\n", "", about)
    return re.sub(r'(?m)^(Requires-Dist: .*); extra == "serve"$', r"\1\n\g<0>", about)


def _checksum(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
