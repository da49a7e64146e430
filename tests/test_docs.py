"""The guides' examples run, their links lead somewhere, and the generated page is up to date."""

import re
from pathlib import Path

import pytest

from tools import cli_reference

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "page",
    [
        pytest.param("training.md", marks=pytest.mark.slow),
        pytest.param("terms.md", marks=pytest.mark.slow),
        "probabilities.md",
        "rules.md",
        "privacy.md",
        "nested.md",
        "new-labels.md",
    ],
)
def test_examples(page, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training").mkdir()
    trained.to_disk("training/model-best")
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )
    assert any("assert" in block for block in blocks)
    exec("\n".join(blocks), {})


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_command_reference_is_up_to_date():
    assert cli_reference.PAGE.read_text("utf-8") == cli_reference.render(), "run make cli-reference"
