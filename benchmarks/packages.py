"""Build a pipeline's wheel in several ways, and measure each one's size, F1 and memory. For Linux.

The wheels are unpacked in the runs' folder, under `packages/`, for `speed` to time.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import spacy

import spacy_lstm_crf
from spacy_lstm_crf.annotation import without_annotation

from .common import ONE_THREAD, RUNS, f1, machine, read_docs, read_texts, save_result

# Python answers `import torch` as if it were not installed. The texts come a batch at a time.
_MEMORY = """
import json, re, sys
sys.modules["torch"] = None
from spacy_lstm_crf.bulk import BatchTagger

def megabytes(field):
    kibibytes = re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]
    return round(int(kibibytes) * 1024 / 1e6)

tag = BatchTagger(sys.argv[1])
tag(["Ada Brook flew to Oslo."])
first = megabytes("VmRSS")
for line in sys.stdin:
    tag(json.loads(line))
fields = {"after_mb": "VmRSS", "after_private_mb": "RssAnon", "peak_mb": "VmHWM"}
print(json.dumps({"first_mb": first} | {name: megabytes(field) for name, field in fields.items()}))
"""


def build(model: Path, folder: Path, **options: Any) -> float:
    """Put the pipeline from its wheel in `folder`, and return the wheel's megabytes."""
    with tempfile.TemporaryDirectory() as scratch:
        wheel = spacy_lstm_crf.package(model, scratch, quiet=True, **options).pipeline
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(scratch)
        (config,) = Path(scratch).glob("*/*/config.cfg")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(config.parent, folder)
        return round(wheel.stat().st_size / 1e6, 1)


def measure_memory(folder: Path, texts: list[str]) -> dict[str, int]:
    batches = (json.dumps(texts[start : start + 256]) for start in range(0, len(texts), 256))
    command = [sys.executable, "-c", _MEMORY, str(folder)]
    output = subprocess.check_output(
        command, input="\n".join(batches), text=True, env=os.environ | ONE_THREAD
    )
    return json.loads(output)


def predict(nlp: spacy.Language, corpus: str) -> dict[tuple, float]:
    """The probability of each entity that is found in the dev set."""
    docs = nlp.pipe(map(without_annotation, read_docs(corpus, "dev", nlp.vocab)))
    return {
        (number, ent.start, ent.end, ent.label_): ent._.ner_prob
        for number, doc in enumerate(docs)
        for ent in doc.ents
    }


def score(folder: Path, corpus: str, reference: dict[tuple, float]) -> dict[str, float]:
    """F1, and how far the dev set's entities are from those of `reference`."""
    nlp = spacy.load(folder)
    found = predict(nlp, corpus)
    changes = [abs(found[place] - reference[place]) for place in found.keys() & reference.keys()]
    return {
        "dev_f1": f1(nlp, read_docs(corpus, "dev", nlp.vocab)),
        "test_f1": f1(nlp, read_docs(corpus, "test", nlp.vocab)),
        "share_changed": round(1 - len(changes) / len(reference), 4),
        "mean_prob_change": round(sum(changes) / len(changes), 4),
        "largest_prob_change": round(max(changes), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="as named to `accuracy`")
    parser.add_argument("model", type=Path, help="a pipeline that was trained on it, with vectors")
    parser.add_argument("texts", type=Path, help="raw texts, to tag while memory is measured")
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument(
        "--wheels",
        nargs="+",
        default=["full", "compact", "compact-80000"],
        help="each is `full` or `compact`, and may end in -ROWS to prune the vectors",
    )
    args = parser.parse_args()

    in_float = {"components.lstm_crf_ner.model.tok2vec.use_int8": False}
    reference = predict(spacy.load(args.model, config=in_float), args.corpus)
    texts = read_texts(args.texts, args.words)
    (RUNS / "packages").mkdir(parents=True, exist_ok=True)
    for name in args.wheels:
        kind, _, rows = name.partition("-")
        folder = RUNS / "packages" / name
        size = build(args.model, folder, compact=kind == "compact", prune_vectors=int(rows or 0))
        figures = score(folder, args.corpus, reference) | measure_memory(folder, texts)
        shared = {"machine": machine(), "words": args.words}
        save_result("packages", shared | {name: {"wheel_mb": size} | figures})


if __name__ == "__main__":
    main()
