"""Time systems on raw text that they have not seen: strings in, entities out, on one thread.

A machine's speed drifts within seconds. So each system has a process of its own, and they take
turns batch by batch, in an order that rotates. The first system is the baseline: each other one is
compared with it on the same batches. The spread is that of the ratio over tenths of the text.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from .common import ONE_THREAD, machine, read_texts, save_result
from .tagging_worker import RUNNERS

_BATCH_SIZE = 256
_N_PARTS = 10


class System(NamedTuple):
    name: str
    runner: str
    model: str
    share: float


def parse_system(values: list[str]) -> System:
    name, runner, model, *options = values
    if runner not in RUNNERS:
        sys.exit(f"{runner} is no runner. Choose from {', '.join(RUNNERS)}.")
    return System(name, runner, model, float(options[0]) if options else 1.0)


def count_words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def take_turns(systems: list[System], batches: list[list[str]]) -> numpy.ndarray:
    """(systems, batches, 4): words, CPU seconds, wall-clock seconds and entities."""
    measured = numpy.zeros((len(systems), len(batches), 4))
    with ExitStack() as stack:
        workers: list[Any] = []
        for system in systems:
            script = Path(__file__).with_name("tagging_worker.py")
            worker = subprocess.Popen(
                [sys.executable, script, system.runner, system.model],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | ONE_THREAD,
            )
            workers.append(stack.enter_context(worker))
            if workers[-1].stdout.readline() != "ready\n":
                sys.exit(f"{system.name} did not start.")
        for number, batch in enumerate(batches):
            for index in numpy.roll(range(len(systems)), number):
                texts = batch[: max(1, round(systems[index].share * len(batch)))]
                print(json.dumps(texts), file=workers[index].stdin, flush=True)
                answer = json.loads(workers[index].stdout.readline())
                measured[index, number] = count_words(texts), *answer
    return measured


def summarize(own: numpy.ndarray, baseline: numpy.ndarray) -> dict[str, float]:
    """One system's figures, from its and the baseline's rows of `take_turns`."""

    def ratio(batches: Any) -> float:
        rates = [rows[batches, 0].sum() / rows[batches, 1].sum() for rows in (own, baseline)]
        return float(f"{rates[0] / rates[1]:.3g}")

    parts = numpy.array_split(numpy.arange(len(own)), min(_N_PARTS, len(own)))
    words, cpu_seconds, wall_seconds, entities = own.sum(axis=0).tolist()
    return {
        "words": int(words),
        "entities": int(entities),
        "words_per_second": round(words / cpu_seconds),
        "words_per_wall_second": round(words / wall_seconds),
        "ratio": ratio(slice(None)),
        "lowest_ratio": min(map(ratio, parts)),
        "highest_ratio": max(map(ratio, parts)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, help="a text on each line; it may be gzipped")
    parser.add_argument(
        "--system",
        nargs="+",
        action="append",
        required=True,
        metavar="NAME RUNNER MODEL",
        help=f"RUNNER is one of {', '.join(RUNNERS)}. A fourth value, such as 0.1, gives a slow "
        "system only that share of each batch.",
    )
    parser.add_argument("--words", type=int, default=1_000_000, help="counted between spaces")
    parser.add_argument("--save", metavar="NAME", help="keep the figures in results/NAME.json")
    args = parser.parse_args()

    systems, texts = list(map(parse_system, args.system)), read_texts(args.texts, args.words)
    batches = [texts[start : start + _BATCH_SIZE] for start in range(0, len(texts), _BATCH_SIZE)]
    measured = take_turns(systems, batches)
    figures = {
        system.name: summarize(own, measured[0])
        for system, own in zip(systems, measured, strict=True)
    }
    result = {"machine": machine(), "texts": len(texts), "words": count_words(texts)}
    if args.save:
        save_result(args.save, result | {"systems": figures})
    else:
        for name, own in figures.items():
            print(name, json.dumps(own))


if __name__ == "__main__":
    main()
