"""`serve` under load: its speed beside `BatchTagger`'s, its latency and its memory. For Linux."""

import argparse
import asyncio
import json
import os
import random
import re
import string
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy
from spacy.util import minibatch

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.sources import read_texts

from .common import ONE_THREAD, machine, save_result

N_CLIENTS = 32
N_ROUNDS = 6  # The first warms both up, and is not counted.
TEXTS_IN_ROUND = 1500
TEXTS_IN_BATCH = 128


class Server:
    """A running `serve`. Its clients speak HTTP by hand, to leave the processor to the server."""

    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.port = pid, port

    def post_each(self, texts: Iterable[str], n_clients: int) -> list[tuple[float, bytes]]:
        """Send each text in a request of its own. Return each one's seconds and response body."""
        queue, answers = enumerate(texts), {}

        async def client() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            for place, text in queue:
                body, start = json.dumps({"texts": [text]}).encode(), time.perf_counter()
                head = f"POST /tag HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write(head.encode() + body)
                headers = await reader.readuntil(b"\r\n\r\n")
                length = re.match(rb"(?s)HTTP/1.1 200.*content-length: (\d+)", headers)
                assert length, headers
                answer = await reader.readexactly(int(length[1]))
                answers[place] = time.perf_counter() - start, answer
            writer.close()

        async def run() -> None:
            await asyncio.gather(*(client() for _ in range(n_clients)))

        asyncio.run(run())
        return [answers[place] for place in sorted(answers)]

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_mb(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") // 2**20


@contextmanager
def serving(model: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "spacy", "lstm-crf", "serve", model, "--port", "0"]
    env = os.environ | ONE_THREAD
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            lines = (re.search(r"http://127.0.0.1:(\d+)", line) for line in process.stderr)
            yield Server(process.pid, int(next(filter(None, lines))[1]))
        finally:
            process.terminate()


def throughput(server: Server, tagger: BatchTagger, paragraphs: list[str]) -> dict[str, Any]:
    """The two take turns, each round on paragraphs that neither has seen."""
    rounds, n_different = [], 0
    for texts in minibatch(paragraphs, TEXTS_IN_ROUND):
        start, cpu_start = time.perf_counter(), time.process_time()
        rows = [row for batch in minibatch(texts, TEXTS_IN_BATCH) for row in tagger(batch)]
        direct = time.perf_counter() - start, time.process_time() - cpu_start
        start, cpu_start = time.perf_counter(), server.cpu_seconds()
        answers = server.post_each(texts, N_CLIENTS)
        served = time.perf_counter() - start, server.cpu_seconds() - cpu_start
        rounds.append((sum(len(text.split()) for text in texts), *direct, *served))
        pairs = zip(answers, rows, strict=True)
        n_different += sum(json.loads(body)["results"] != [row] for (_, body), row in pairs)
    n_words, direct_wall, direct_cpu, served_wall, served_cpu = numpy.sum(rounds[1:], axis=0)
    return {
        "clients": N_CLIENTS,
        "words_per_request": round(n_words / (len(paragraphs) - TEXTS_IN_ROUND)),
        "batch_tagger_words_per_second": round(n_words / direct_wall),
        "server_words_per_second": round(n_words / served_wall),
        "share": round(direct_wall / served_wall, 2),
        "share_by_cpu_time": round(direct_cpu / served_cpu, 2),
        "answers": len(paragraphs),
        "answers_that_differ": n_different,
    }


def latency_ms(server: Server, texts: list[str]) -> dict[str, float]:
    seconds = [elapsed for elapsed, _ in server.post_each(texts, n_clients=1)]
    return {f"p{rank}": round(1000 * numpy.percentile(seconds, rank), 2) for rank in (50, 99)}


def memory_mb(server: Server, n_requests: int) -> dict[str, int]:
    """Resident memory after each tenth of the requests, which all have ten new words."""
    draw, step, resident = random.Random(0), n_requests // 10, {}

    def new_text() -> str:
        return " ".join("".join(draw.choices(string.ascii_lowercase, k=8)) for _ in range(10))

    for done in range(step, n_requests + 1, step):
        server.post_each((new_text() for _ in range(step)), N_CLIENTS)
        resident[str(done)] = server.resident_mb()
    return resident


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("texts", type=Path, help="10,000 paragraphs or more, as `tag` reads them")
    parser.add_argument("--requests", type=int, default=100_000, help="for the test of memory")
    args = parser.parse_args()
    texts = read_texts(args.texts)
    with serving(args.model) as server:
        paragraphs = list(islice(texts, N_ROUNDS * TEXTS_IN_ROUND))
        result = {
            "machine": machine(),
            "throughput": throughput(server, BatchTagger(args.model), paragraphs),
            "latency_ms": latency_ms(server, list(islice(texts, 1000))),
            "resident_mb": memory_mb(server, args.requests),
        }
    save_result("serve", result)


if __name__ == "__main__":
    main()
