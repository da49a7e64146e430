"""Being replaced by `containers`."""

from typing import Any

from . import containers
from .containers import Unconverted  # noqa: F401
from .paths import Content, read_whole


def is_parquet(content: Content) -> bool:
    return containers.is_parquet(content.unpacked.peek(5))


def read_parquet(content: Content, name: str, *, name_classes: bool) -> list[Any]:
    data = read_whole(content, name)
    return [row for _, row in containers.read_parquet(data, name, name_classes=name_classes)]
