"""A component that misbehaves on cue. Other processes get this file as `--code`."""

import os
import signal
import time
from pathlib import Path

from spacy.language import Language


class Witness:
    """Obey words in a text, and leave in `folder` a record of which process saw it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.is_broken = False
        self.note("loaded")
        if self.node() != "-" and (self.folder / "kills-workers").exists():
            os.kill(os.getpid(), signal.SIGKILL)

    def note(self, event):
        with (self.folder / "events").open("a") as file:
            file.write(f"{event}\t{os.getpid()}\t{self.node()}\t{Path.home()}\n")

    def node(self):
        if "RAY_RAYLET_PID" not in os.environ:
            return "-"
        import ray

        return ray.get_runtime_context().get_node_id()

    def events(self, name):
        return read_events(self.folder, name)

    def __call__(self, doc):
        cue = doc.text.split(" ")[0]
        self.is_broken |= cue == "BREAK"
        if cue == "DISK":
            raise OSError(28, "No space left on device")
        if cue == "RAISE" or self.is_broken:
            raise KeyError("on cue")
        if cue == "PRINT":
            print("noise")
        if cue == "SLOW":
            time.sleep(0.3)
        if cue in ("NOTE", "MEET"):
            self.note(cue)
        if cue == "MEET":  # hold the first worker until a second has rows too
            deadline = time.monotonic() + 120
            while len({pid for pid, _, _ in self.events(cue)}) < 2 and time.monotonic() < deadline:
                time.sleep(0.05)
        if cue == "DIE" or cue == "DIE-ONCE" and not self.events(cue):
            self.note(cue)
            os.kill(os.getpid(), signal.SIGKILL)
        return doc


def read_events(folder, name):
    """Give the process, the Ray node and the home folder of each event with this name."""
    path = folder / "events"
    lines = [line.split("\t") for line in path.read_text().splitlines()] if path.exists() else []
    return [tuple(rest) for event, *rest in lines if event == name]


@Language.factory("test_witness")
def make_witness(nlp, name, folder: str):
    return Witness(folder)
