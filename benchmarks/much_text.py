"""The peak memory of `train` on a given amount of raw text. For Linux."""

import argparse
import resource
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy

import spacy_lstm_crf
from spacy_lstm_crf.teaching.passages import cut_passages, each_text, take_words

from .common import save_result

# This is enough to read more shards than are held at once. More steps would only take longer.
STEPS = 800


def endless(path: Path) -> Iterator[str]:
    """The file's passages again and again. A number keeps them from being dropped as duplicates."""
    for number in count():
        for passage in cut_passages(each_text(path, text_field=None)):
            yield f"{number} {passage}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--words", type=int, default=1_000_000)
    args = parser.parse_args()

    # The teacher's own time and memory are not in question, so it is the cheapest that there is.
    teacher = spacy.blank("en")
    patterns = [{"label": "PLACE", "pattern": name} for name in ("London", "Japan", "New York")]
    teacher.add_pipe("entity_ruler").add_patterns(patterns)
    with TemporaryDirectory() as folder:
        teacher.to_disk(folder)
        spacy_lstm_crf.train(
            text=take_words(endless(args.text), args.words),
            teacher=folder,
            max_words=args.words,
            overrides={"training.max_steps": STEPS},
            cores=1,  # All the work is then in this process.
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    save_result("much-text", {str(args.words): {"peak_mb": peak, "steps": STEPS}})


if __name__ == "__main__":
    main()
