"""`tag --ray`: joining a cluster, or starting one that talks to nothing off this machine."""

import logging
import os
import socket
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from ..errors import InputError
from ..sources.inputs import TextFile
from .parts import new_folder
from .rows import RowTagger
from .tally import Tally

CLUSTER_CONFIG = "ray_bootstrap_config.yaml"


def tag_on_ray(
    tagger: RowTagger, sources: list[TextFile], output: Path, address: str | None, n_process: int
) -> Generator[Tally, None, None]:
    """Tag the sources into a new folder of parts, and yield each part's tally."""
    if any(source.file.is_stream for source in sources):
        raise InputError("--ray reads a file or a folder, not standard input or a pipe.")
    with new_folder(output) as folder:
        # A wrong pipeline fails here, before a cluster starts. Workers load their own copies.
        with_unsure = tagger.make_tagger().may_be_unsure
        suffix = ".parquet" if output.suffix.lower() == ".parquet" else ".jsonl"
        with ray_cluster(address):
            from .ray_job import run_job

            yield from run_job(tagger, sources, folder, suffix, with_unsure, n_process)


@contextmanager
def ray_cluster(address: str | None) -> Iterator[None]:
    """Connect to `address`, else to `RAY_ADDRESS`, else to a new cluster that ends with the block.

    Ray reads some settings when it is imported, so import it only inside the block.
    """
    if not all(find_spec(name) for name in ("ray", "pyarrow", "pandas")):
        raise InputError('--ray needs Ray Data: pip install "spacy-lstm-crf[ray]"')
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        options = {}
        if address == "local":
            stack.enter_context(offline_settings())
            options["include_dashboard"] = False
        elif "://" in address:
            raise InputError(
                f"{address!r} is not a Ray cluster's HOST:PORT. Run this command on one of the "
                "cluster's nodes, with the head's address or 'auto'."
            )
        elif address != "auto":
            _check_reachable(address)
        import ray

        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, **options)  # type: ignore[arg-type, unused-ignore]
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(f"Cannot use the Ray cluster {address!r}. {error}") from None
        yield


@contextmanager
def offline_settings() -> Iterator[None]:
    """Set the environment in which a new Ray cluster keeps to this machine.

    Even with usage statistics off, Ray asks cloud metadata services where it runs unless the home
    folder has a cluster config. So it gets a home with one, and with links to all that is in the
    user's: pipelines look there for packages and caches.
    """
    with tempfile.TemporaryDirectory(prefix="lstm-crf-home-") as home:
        Path(home, CLUSTER_CONFIG).write_text("{}\n")
        with suppress(OSError, RuntimeError):  # no home, or no links on this system
            for entry in Path.home().iterdir():
                if entry.name != CLUSTER_CONFIG:
                    Path(home, entry.name).symlink_to(entry)
        settings = {
            "USERPROFILE" if os.name == "nt" else "HOME": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            # On any system this makes Ray listen on loopback alone. Otherwise it finds its own
            # address by opening a socket towards a public one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        with patch.dict(os.environ, settings):
            yield


def _check_reachable(address: str) -> None:
    """Fail at once on a wrong address, which Ray would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"No Ray cluster answers at {address}. {error}") from None
