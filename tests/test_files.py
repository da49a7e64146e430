"""We never replace or remove an input, and we remove only what we can tell that we wrote."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import spacy

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.files import (
    check_outputs,
    protect_inputs,
    remove_if_ours,
    replacing,
    replacing_folder,
)
from spacy_lstm_crf.ownership import MANIFEST, SQLITE_APPLICATION_ID, list_contents

RELEASED = Path(__file__).parent / "release" / "pipelines" / "format-2"
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and process ids")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def write_folder(name, *files):
    with replacing_folder(Path(name)) as partial:
        for file in files:
            put(partial / file, "ours")


def contents(name):
    return sorted(set(list_contents(Path(name))) - {MANIFEST})


@posix
@pytest.mark.parametrize("given", ["data/a", "data", ".", "to-file", "to-folder", "links", "hard"])
@pytest.mark.parametrize("output", ["data/a", "to-file", "to-folder/a", "data/../data/a"])
def test_an_input_is_not_replaced_by_any_route(given, output):
    file = put("data/a").absolute()
    Path("to-file").symlink_to(file)
    Path("to-folder").symlink_to(file.parent)
    Path("links").mkdir()
    Path("links/loop").symlink_to(".")
    Path("links/data").symlink_to(file.parent)
    os.link(file, "hard")
    with protect_inputs(given), pytest.raises(InputError, match="is also an input"):
        replacing(Path(output)).__enter__()


def test_inputs_add_up_and_end_with_their_block():
    first, second = put("a"), put("b")
    with protect_inputs(first, None, ["a text"], "org/model", "x" * 5000):
        with protect_inputs(second), pytest.raises(InputError):
            replacing(first).__enter__()
        with replacing(second) as partial:
            partial.write_text("new")
    assert second.read_text() == "new"


def test_an_installed_package_is_an_input(monkeypatch, tmp_path):
    module = put("site/en_mine/__init__.py", "")
    monkeypatch.syspath_prepend(tmp_path / "site")
    with protect_inputs("en_mine"), pytest.raises(InputError, match="also an input"):
        replacing(module).__enter__()


def test_a_folder_of_ours_is_kept_while_it_holds_an_input():
    write_folder("out", "sub/a")
    with protect_inputs("out/sub/a"), pytest.raises(InputError, match="holds .* also an input"):
        write_folder("out", "b")
    assert contents("out") == ["sub/a"]


def test_what_lies_in_a_pipeline_but_is_no_part_of_it_can_be_written_again():
    shutil.copytree(RELEASED, "model")
    with protect_inputs("model"):
        for _ in range(2):
            write_folder("model/out", "a")
        for part in ("meta.json", "tokenizer", "vocab/vectors", "lstm_crf_ner/model"):
            with pytest.raises(InputError, match="also an input"):
                replacing(Path("model", part)).__enter__()


def test_files_that_the_user_added_are_kept_and_our_old_ones_go():
    write_folder("out", "old", "sub/old")
    put("out/notes"), put("out/sub/notes"), Path("out/empty").mkdir()
    for _ in range(2):
        write_folder("out", "new")
        assert contents("out") == ["empty", "new", "notes", "sub/notes"]
    with pytest.raises(InputError, match="notes exists"):
        write_folder("out", "notes")
    assert Path("out/notes").read_text() == "mine" and os.listdir() == ["out"]


def test_a_failure_leaves_the_earlier_folder():
    write_folder("out", "old")
    with pytest.raises(KeyboardInterrupt), replacing_folder(Path("out")):
        raise KeyboardInterrupt
    assert contents(".") == [f"out/{MANIFEST}", "out/old"]


def test_folders_of_a_release_are_known_by_their_content():
    shutil.copytree(RELEASED, "model-best", ignore=shutil.ignore_patterns("expected*"))
    put("model-best/lstm_crf_ner/notes")
    spacy.blank("en", meta={"vectors_key": "0"}).to_disk("vectors")
    spacy.blank("en", meta={"teacher_key": "0"}).to_disk("teacher")
    put("taught/0123456789abcdef.spacy", "x"), put("taught/my-own-labels-01.spacy", "x")
    for name in os.listdir():
        write_folder(name, "new")
    assert contents("model-best") == ["lstm_crf_ner/notes", "new"]
    assert contents("vectors") == contents("teacher") == ["new"]
    assert contents("taught") == ["my-own-labels-01.spacy", "new"]


@pytest.mark.parametrize("name", ["model-best", "vectors", "teacher"])
def test_the_users_folders_are_refused(name):
    put(f"plain/{name}/glove.txt")
    Path("pipeline").mkdir()
    spacy.blank("en").to_disk(f"pipeline/{name}")
    write_folder("moved/mine", "a")
    os.rename("moved/mine", f"moved/{name}")
    for folder in os.listdir():
        with pytest.raises(InputError, match="did not write it"):
            write_folder(f"{folder}/{name}", "new")


@pytest.mark.parametrize(
    "name",
    ["config.cfg", "report/report.html", "report/report.json", "terms-used.jsonl", "a.sqlite"],
)
def test_the_users_files_are_refused_and_not_removed(name):
    check_outputs(Path("out"), name)
    file = put(f"out/{name}")
    with pytest.raises(InputError, match="did not write it"):
        check_outputs(Path("out"), name)
    remove_if_ours(file)
    assert file.exists()


def test_our_files_are_known_by_their_content():
    put("config.cfg", (RELEASED / "config.cfg").read_text() + 'path = "terms-used.jsonl"')
    terms = put("terms-used.jsonl")
    with closing(sqlite3.connect("a.sqlite")) as store:
        store.execute(f"PRAGMA application_id = {SQLITE_APPLICATION_ID}")
    check_outputs(Path(), *os.listdir())
    with protect_inputs(terms):
        remove_if_ours(terms)
    assert terms.exists()
    remove_if_ours(terms)
    assert not terms.exists()


@posix
def test_a_link_to_a_folder_and_its_permissions_are_kept():
    Path("real").mkdir(0o700)
    Path("link").symlink_to("real")
    for _ in range(2):
        write_folder("link", "a")
    assert contents("real") == ["a"] and Path("link").is_symlink()
    assert Path("real").stat().st_mode & 0o777 == 0o700


@posix
@pytest.mark.parametrize("killed", ["writing", "between the renames", "after the renames"])
@pytest.mark.parametrize("suffix", ["{pid}.partial", "k3_x9abc"])
def test_leftovers_of_a_killed_run_go_but_nothing_of_the_users(killed, suffix):
    with subprocess.Popen(["true"]) as ended:
        pass
    scratch = Path(f".out.{suffix.format(pid=ended.pid)}")
    write_folder("out", "a")
    put("out/notes"), put(".out.backup01/a"), put(scratch / "new" / "b")
    if killed != "writing":
        os.rename("out", scratch / "old")
    if killed == "after the renames":
        shutil.rmtree(scratch / "new")
        write_folder("elsewhere/out", "a")
        os.renames("elsewhere/out", "out")
    check_outputs(Path(), "out")
    assert sorted(os.listdir()) == [".out.backup01", "out"] and contents("out") == ["a", "notes"]
