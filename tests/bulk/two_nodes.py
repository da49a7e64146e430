"""Start a Ray cluster of two nodes, and run a command with `RAY_ADDRESS` set to it.

Only `test_ray.py` runs this, inside a network namespace.
"""

import os
import subprocess
import sys

import ray
from ray.cluster_utils import Cluster


def main(command):
    # A head that `ray.init` did not start would report that its usage statistics are off.
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""
    cluster = Cluster()
    try:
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
