"""Time a new process from `import spacy` being done to its first entity, with no PyTorch.

The systems take turns, after a round that is not counted and fills the kernel cache. The first
system is the baseline, and each ratio is between two runs of one round. The last system is also
timed once with an empty kernel cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from .common import environment_for, machine, save_result

_FIRST_ENTITY = """
import sys, time
sys.modules["torch"] = None
start = time.perf_counter()
import spacy
imported = time.perf_counter()
assert spacy.load(sys.argv[1])("Ada Brook flew to Oslo, and Ada stayed.").ents
print(imported - start, time.perf_counter() - imported)
"""


def time_start(model: str, plugin: str | None = None, **variables: str) -> tuple[float, float]:
    """The seconds to import spaCy, and from then to the first entity."""
    environment = environment_for(Path(plugin) if plugin else None) | variables
    # An installed package has its bytecode, so a checkout must be allowed to write its own.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", _FIRST_ENTITY, os.path.abspath(model)]
    # Python would import a plugin from the current folder first.
    output = subprocess.check_output(command, env=environment, cwd=environment["PYTHONPATH"])
    importing, rest = output.split()
    return float(importing), float(rest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--system", nargs="+", action="append", required=True, metavar="NAME MODEL [PLUGIN_FOLDER]"
    )
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    first, *rounds = (
        {name: time_start(*rest) for name, *rest in args.system} for _ in range(1 + args.rounds)
    )
    baseline, systems = args.system[0][0], {}
    for name in first:
        ratios = [times[name][1] / times[baseline][1] for times in rounds]
        systems[name] = {
            "import_seconds": round(median(times[name][0] for times in rounds), 2),
            "seconds": round(median(times[name][1] for times in rounds), 2),
            "ratio": round(median(ratios), 3),
            "lowest_ratio": round(min(ratios), 3),
            "highest_ratio": round(max(ratios), 3),
        }
    name, *rest = args.system[-1]
    with tempfile.TemporaryDirectory() as empty:
        systems[name]["uncached_seconds"] = round(time_start(*rest, NUMBA_CACHE_DIR=empty)[1], 1)
    save_result("start-up", {"machine": machine(), "rounds": args.rounds, "systems": systems})


if __name__ == "__main__":
    main()
