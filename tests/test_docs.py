"""The guides' examples run, their links lead somewhere, and the generated page is up to date."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

import spacy_lstm_crf.cli  # noqa: F401
from spacy_lstm_crf.bulk import BatchTagger
from tools import cli_reference

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "page",
    [
        pytest.param("training.md", marks=pytest.mark.slow),
        pytest.param("terms.md", marks=pytest.mark.slow),
        pytest.param("architecture.md", marks=pytest.mark.slow),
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


def run_command(line):
    """Run `[echo TEXT |] spacy ...` in this process, with training cut short."""
    echo, _, command = line.rpartition(" | ")
    arguments = shlex.split(command)[1:]
    if arguments[1] == "train":
        arguments += ["--cores", "1", "--training.max_steps", "100"]
    result = CliRunner().invoke(spacy.cli.app, arguments, input=" ".join(shlex.split(echo)[1:]))
    assert result.exit_code == 0, (line, result.output)


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path, monkeypatch):
    client = pytest.importorskip("fastapi.testclient")
    from spacy_lstm_crf.serving.app import create_app

    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "project" / "data", "data")
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8").replace("\\\n", "")
    for language, block in re.findall(r"```(bash|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, {})
        elif block.startswith("spacy lstm-crf serve"):
            server = client.TestClient(create_app(BatchTagger(block.split()[-1])))
        elif block.startswith("curl"):
            _, url, _, body = shlex.split(block)
            results = server.post(url, content=body).json()["results"]
        elif "spacy lstm-crf" in block:  # The other blocks install it and copy the data.
            run_command(block)
    assert results[0]["ents"]
    assert json.loads(Path("distilled/report/report.json").read_bytes())["training"]["models"]
    for wheel in re.findall(r"Wrote (\S+)", page):
        assert Path(wheel).is_file()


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
