"""What a term list costs: words a second with and without it, and a million terms' load."""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy

from spacy_lstm_crf.annotation import without_annotation
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.terms.reading import read_terms

from .common import save_result

N_TERMS, ROUNDS = 1_000_000, 7


def speeds(models: dict[str, Path], corpus: Path) -> dict[str, dict[str, int]]:
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    pipelines = {name: spacy.load(path) for name, path in models.items()}
    gold = {name: read_corpus(corpus, nlp).docs for name, nlp in pipelines.items()}
    for _ in range(ROUNDS):
        for name, nlp in pipelines.items():
            pipe = nlp.get_pipe("lstm_crf_ner")
            pipe.from_bytes(pipe.to_bytes(exclude=["vocab"]))  # empties its table of words
            nlp("It is ready.")
            for kind in ("cold", "warm"):
                docs = list(map(without_annotation, gold[name]))
                start = time.perf_counter()
                n_words = sum(map(len, nlp.pipe(docs)))
                samples[name][kind].append(n_words / (time.perf_counter() - start))
    return {
        name: {kind: round(statistics.median(values)) for kind, values in kinds.items()}
        for name, kinds in samples.items()
    }


def load(model: str, terms: str, output: str) -> None:
    """Print the cost of loading `model` and adding any `terms`. It needs a process of its own."""
    start = time.perf_counter()
    nlp = spacy.load(model)
    if terms:
        label, _, path = terms.partition("=")
        patterns = read_terms(Path(path), label, default_label=label)
        nlp.get_pipe("lstm_crf_ner").add_terms(label, [each["pattern"] for each in patterns])
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(json.dumps({"seconds": round(seconds, 1), "peak_mb": peak}))
    if terms:
        nlp.to_disk(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("without", type=Path, help="a pipeline with no list")
    parser.add_argument("with_terms", type=Path, help="one like it, with a list")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("terms", help="LABEL=FILE, whose words make up the million terms")
    args = parser.parse_args()
    label, _, path = args.terms.partition("=")
    words, generator = Path(path).read_text("utf-8").split(), random.Random(0)
    with TemporaryDirectory() as scratch:
        made: set[str] = set()
        while len(made) < N_TERMS:
            made.add(" ".join(generator.choices(words, k=generator.randint(2, 4))))
        Path(scratch, "terms.txt").write_text("\n".join(made), "utf-8")

        def cost(model: Path, terms: str = "") -> dict[str, float]:
            code = "import sys; from benchmarks.term_cost import load; load(*sys.argv[1:])"
            command = [sys.executable, "-c", code, str(model), terms, f"{scratch}/model"]
            return json.loads(subprocess.check_output(command))

        loading = {
            "before": cost(args.with_terms),
            "adding": cost(args.with_terms, f"{label}={scratch}/terms.txt"),
            "saved": cost(Path(scratch, "model")),
        }
    timed = speeds({"without": args.without, "with": args.with_terms}, args.corpus)
    save_result("term-cost", {"speed": timed, "million": loading})


if __name__ == "__main__":
    main()
