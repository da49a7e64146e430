"""Joining a Ray cluster, or starting one that talks to nothing off this machine."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from ..errors import InputError

CLUSTER_CONFIG = "ray_bootstrap_config.yaml"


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
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        try:
            yield
        finally:
            for name in settings:
                os.environ.pop(name, None)
            os.environ.update(before)


def _check_reachable(address: str) -> None:
    """Fail at once on a wrong address, which Ray would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"No Ray cluster answers at {address}. {error}") from None
