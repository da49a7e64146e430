"""The guides' examples run, their links lead somewhere, and the generated page is up to date."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

import spacy_lstm_crf.cli  # noqa: F401
from spacy_lstm_crf.bulk import BatchTagger
from tools import cli_reference

from . import toy

ROOT = Path(__file__).parent.parent


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8").replace("\\\n", "")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def pages_with_examples():
    """The pages whose Python asserts something, but for those with a test of their own."""
    tested_elsewhere = ("data.md", "privacy.md", "spacy.md", "tutorial.md")
    for path in sorted(ROOT.glob("docs/*.md")):
        code = "\n".join(code_blocks(path.name, "python"))
        if "assert " in code and path.name not in tested_elsewhere:
            yield pytest.param(path.name, marks=[pytest.mark.slow] if "train(" in code else [])


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_examples(page, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training").mkdir()
    trained.to_disk("training/model-best")
    exec("\n".join(code_blocks(page, "python")), {})


def run_command(line):
    """Run `[echo TEXT |] spacy ...` in this process, with training cut short."""
    echo, _, command = line.rpartition(" | ")
    arguments = shlex.split(command)[1:]
    if arguments[0] == "train":
        arguments += ["--training.max_steps", "2", "--training.eval_frequency", "2"]
    elif arguments[1] == "train":
        arguments += ["--cores", "1", "--training.max_steps", "100"]
    result = CliRunner().invoke(spacy.cli.app, arguments, input=" ".join(shlex.split(echo)[1:]))
    assert result.exit_code == 0, (line, result.output)


@pytest.mark.slow
def test_the_guide_to_spacy_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stock = toy.add_vectors(spacy.blank("en"))
    stock.add_pipe("ner")
    toy.train(stock, [("We met Ivo in Oslo today.", [(14, 18, "GPE"), (19, 24, "DATE")])], 30)
    stock.add_pipe("attribute_ruler", first=True).add([[{}]], {"TAG": "X"})
    stock.to_disk("en_core_web_lg")
    for name in ("train.spacy", "dev.spacy"):
        DocBin(docs=[example.reference for example in toy.examples(stock)]).to_disk(name)
    run_command("spacy init config config.cfg --pipeline ner")

    exec("\n".join(code_blocks("spacy.md", "python")), {})
    for line in "".join(code_blocks("spacy.md", "bash")).splitlines():
        run_command(line)
    data = "--paths.train train.spacy --paths.dev dev.spacy"
    for block in code_blocks("spacy.md", "ini"):
        Path("block.cfg").write_text(block, "utf-8")
        run_command("spacy init fill-config block.cfg filled.cfg")
        run_command(f"spacy train filled.cfg --output from-block {data}")
        assert spacy.load("from-block/model-last").get_pipe_meta("ner").factory == "lstm_crf_ner"
    for command in (
        "evaluate combined dev.spacy",
        "apply combined dev.spacy applied.spacy",
        f"init labels new.cfg labels {data}",
        "assemble filled.cfg assembled",
        "package combined . --build none",
    ):
        run_command(f"spacy {command}")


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
