"""Start a Ray cluster of two nodes, and run a command with `RAY_ADDRESS` set to it.

Only `test_ray.py` runs this, inside a network namespace.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster


def grow(cluster, command):
    """Add the second node only once a worker on the first has rows."""
    cluster.add_node(num_cpus=1, include_dashboard=False)
    with subprocess.Popen(command, env=os.environ | {"RAY_ADDRESS": cluster.address}) as process:
        events = Path("events")
        while process.poll() is None and not (events.exists() and "MEET" in events.read_text()):
            time.sleep(0.2)
        cluster.add_node(num_cpus=2)
    return process.returncode


def main(command):
    # A head that `ray.init` did not start would report that its usage statistics are off.
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""
    cluster = Cluster()
    try:
        if command[0] == "--late":
            return grow(cluster, command[1:])
        cluster.add_node(num_cpus=2, resources={"head": 1}, include_dashboard=False)
        cluster.add_node(num_cpus=1)
        ray.init(cluster.address)
        # Another job holds one of the head's CPUs. That leaves one for a worker on each node,
        # and none for reading.
        assert ray.util.placement_group([{"CPU": 1, "head": 1}]).wait(60)
        return subprocess.call(command, env=os.environ | {"RAY_ADDRESS": cluster.address})
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
