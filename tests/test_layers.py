"""Imports point down the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "spacy_lstm_crf"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            for alias in node.names:
                yield ".".join([*start, *filter(None, [node.module]), alias.name])


def test_imports_follow_the_documented_layers():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    rows = [re.findall(r"`(\w+)/`", cell) for cell in re.findall(r"(?m)^\| (`\w+/`[^|]*)", page)]
    height = {layer: -place for place, row in enumerate(rows) for layer in row}
    assert set(height) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    faults = []
    for layer in height:
        for path in (PACKAGE / layer).rglob("*.py"):
            may_import_torch = layer == "nn" or path.parent.name == "huggingface"
            for name in imports(path):
                top, _, other = name.partition(".")
                other = other.partition(".")[0]
                is_ours = top == PACKAGE.name and other != layer and other in height
                points_up = is_ours and height[other] >= height[layer]
                if points_up or top == "torch" and not may_import_torch:
                    faults.append(f"{path.relative_to(ROOT)} imports {name}")
    assert faults == []
