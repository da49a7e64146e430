"""The examples of docs/deployment.md and docs/tagging.md run, and what they assert holds."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import requests

from spacy_lstm_crf.bulk import BatchTagger

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_serving(serve, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model, "model-best")
    page = (DOCS / "deployment.md").read_text("utf-8").partition("## Serve over HTTP")[2]
    page = page.partition("\n## ")[0].replace(":8080", f":{serve(BatchTagger(model))}")
    exec("\n".join(blocks(page, "py")), {})
    _, url, _, body = shlex.split(blocks(page, "bash")[0].splitlines()[-1])
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # as `curl -d` sends
    assert requests.post(url, data=body, headers=form).json()["results"][0]["ents"]
    setup = {"schema": blocks(page, "xml")[0]}
    assert requests.post(url.replace("/tag", "/setup"), json=setup).status_code == 200


def test_the_function_for_spark(witness):
    pandas = pytest.importorskip("pandas")
    [code] = blocks((DOCS / "tagging.md").read_text("utf-8"), "python")
    scope = {}
    exec(code.partition("texts = spark")[0].replace('"en_news"', repr(str(witness))), scope)
    frames = [pandas.DataFrame({"id": [1, 2], "text": ["Ada", None]}, index=[7, 8])]
    [frame] = scope["tag"](iter(frames))
    assert frame["id"].tolist() == [1, 2] and list(map(len, frame["ents"])) == [1, 0]
    assert frame["error"].isna().tolist() == [True, False]
