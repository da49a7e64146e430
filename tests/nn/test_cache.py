"""The cache of compiled kernels never gives old code, and its faults cost only a compile."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numba
import pytest

import spacy_lstm_crf
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.kernels import cache, jit


def add_one(x):
    return x + 1


def is_from_cache():
    """Compile as a new process would."""
    compiled = jit.kernel(add_one)
    assert compiled(1) == 2
    return bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache.warn_of_no_cache.cache_clear()


@pytest.mark.slow
def test_a_change_to_one_file_recompiles_the_kernels_of_another(tmp_path):
    package = tmp_path / "copied"
    source = Path(spacy_lstm_crf.__file__).parent
    shutil.copytree(source / "kernels", package / "kernels", ignore=lambda *_: ["__pycache__"])
    for name in ("errors.py", "files.py"):
        shutil.copy(source / name, package)
    (package / "kernels" / "user.py").write_text(
        "from .jit import kernel\nfrom .constant import N\n@kernel\ndef get(): return N\n"
    )

    def run(value):
        (package / "kernels" / "constant.py").write_text(f"N = {value}")
        script = "from copied.kernels.user import get; print(get(), len(get.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]
    assert len(list(tmp_path.rglob("*.kernel"))) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:999], lambda data: data[:999] + b"?" * 9 + data[1008:]],
)
def test_a_damaged_file_is_compiled_again_and_replaced(tmp_path, damage):
    assert [is_from_cache(), is_from_cache()] == [False, True]
    (path,) = tmp_path.rglob("*.kernel")
    path.write_bytes(damage(path.read_bytes()))
    assert [is_from_cache(), is_from_cache()] == [False, True]


def write_to_full_disk(path, data):
    path.touch()
    raise OSError(errno.ENOSPC, "No space left on device")


def refuse_to_write(*args, **options):
    raise OSError(errno.EROFS, "Read-only file system")


# Numba tests a folder by making a temporary file in it. Permissions would not stop root.
READ_ONLY = tempfile, "TemporaryFile", refuse_to_write


def test_a_warm_cache_is_used_once_it_is_read_only(monkeypatch):
    assert not is_from_cache()
    monkeypatch.setattr(*READ_ONLY)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert is_from_cache()


@pytest.mark.parametrize("fault", [(Path, "write_bytes", write_to_full_disk), READ_ONLY])
def test_with_no_room_or_no_folder_kernels_work_and_say_so_once(fault, tmp_path, monkeypatch):
    monkeypatch.setattr(*fault)
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR") as caught:
        assert [is_from_cache(), is_from_cache()] == [False, False]
    assert len(caught) == 1
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_disabling_the_compiler_is_refused(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="NUMBA_DISABLE_JIT"):
        jit.kernel(add_one)
