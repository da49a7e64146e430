"""We never replace or remove an input, and we remove only what we can tell that we wrote."""

import os
import shutil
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

RELEASED = Path(__file__).parent / "release" / "pipelines" / "format-2"
posix = pytest.mark.skipif(os.name != "posix", reason="needs links")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def write_folder(name, *files, stale=()):
    with replacing_folder(Path(name), stale=stale) as partial:
        for file in files:
            put(partial / file, "ours")


def contents(name):
    """The files and empty folders in `name`, but for our markers."""
    leaves = (path for path in Path(name).rglob("*") if path.is_file() or not any(path.iterdir()))
    names = (path.relative_to(name).as_posix() for path in leaves)
    return sorted(name for name in names if ".spacy-lstm-crf." not in name)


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


def test_what_the_user_added_is_kept_and_our_stale_files_go():
    write_folder("out", "1.shard", "sub/a")
    put("out/notes"), put("out/sub/notes"), Path("out/empty").mkdir()
    for _ in range(2):
        write_folder("out", "2.shard", "sub/a", stale=["?.shard"])
        assert contents("out") == ["2.shard", "empty", "notes", "sub/a", "sub/notes"]
    assert Path("out/notes").read_text() == "mine" and os.listdir() == ["out"]


def test_an_earlier_pipelines_components_go_but_not_the_users_files_among_them():
    with replacing_folder(Path("out")) as partial:
        shutil.copytree(RELEASED, partial, dirs_exist_ok=True)
    put("out/lstm_crf_ner/notes"), put("out/lstm_crf_ner.bak/model")
    with replacing_folder(Path("out")) as partial:
        spacy.blank("en").to_disk(partial)
    assert contents("out/lstm_crf_ner") == ["notes"] and not Path("out/lstm_crf_spans").exists()
    assert Path("out/lstm_crf_ner.bak/model").exists()


def test_a_failure_leaves_the_earlier_folder():
    write_folder("out", "old")
    with pytest.raises(KeyboardInterrupt), replacing_folder(Path("out")):
        raise KeyboardInterrupt
    assert contents(".") == ["out/old"]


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


def test_the_users_file_is_neither_replaced_nor_removed_beside_output_of_another_kind():
    config = put("out/config.cfg")
    with replacing(Path("out/report.json"), kind="report") as partial:
        partial.write_text("ours")
    with pytest.raises(InputError, match="did not write it"):
        check_outputs(Path("out"), "config.cfg", kind="train")
    with pytest.raises(InputError, match="did not write it"):
        replacing(config, kind="train").__enter__()
    remove_if_ours(config, "train")
    assert config.read_text() == "mine"


def test_our_file_is_replaced_and_removed_unless_it_is_an_input():
    terms = Path("out/terms.jsonl")
    for text in ("first", "second"):
        with replacing(terms, kind="train") as partial:
            partial.write_text(text)
    with protect_inputs(terms):
        remove_if_ours(terms, "train")
    assert terms.read_text() == "second"
    remove_if_ours(terms, "train")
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
def test_a_link_to_a_file_and_its_permissions_are_kept():
    put("real").chmod(0o640)
    Path("link").symlink_to("real")
    with replacing(Path("link")) as partial:
        partial.write_text("new")
        assert partial.stat().st_mode & 0o777 == 0o600
    assert Path("link").is_symlink() and Path("real").read_text() == "new"
    assert Path("real").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", [".out.backup01/old/a", ".out.backup01/new/a", ".out.1.partial/a"])
def test_hidden_folders_beside_ours_are_left_alone(name):
    put(name)
    for _ in range(2):
        write_folder("out", "a")
    assert contents(".") == [name, "out/a"]
