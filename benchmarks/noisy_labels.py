"""Test F1 from imperfect labels and a little gold data, on NoiseBench.

The `llm` labels are a replay: a mock server on loopback answers with the strings that NoiseBench's
language model gave, so they pass through the LLM teacher and its aligner.
"""

import argparse
import random
import time
from contextlib import ExitStack
from pathlib import Path

from spacy.tokens import Doc, Span

import spacy_lstm_crf
from spacy_lstm_crf.corpus import write_docs
from tests.teaching.llm_server import llm_server

from .common import RUNS, machine, save_result
from .draws import read

FIRST_DRAW = [4, 6, 28, 29, 36, 62, 65, 68, 150, 185, 191, 279, 299, 319, 381]


def with_random_labels(docs: list[Doc]) -> list[Doc]:
    """Copies in which an eighth of the tokens, chosen at random, are entities of random labels."""
    generator, labels = random.Random(0), sorted({ent.label_ for doc in docs for ent in doc.ents})
    copies = [doc.copy() for doc in docs]
    for doc in copies:
        places = generator.sample(range(len(doc)), len(doc) // 8)
        doc.set_ents([Span(doc, i, i + 1, generator.choice(labels)) for i in places])
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="with clean.iob2.gz, llm.iob2.gz, test.iob2.gz..."
    )
    parser.add_argument("--sources", nargs="*", default=[], help="files' names, replay or random")
    parser.add_argument("--teacher", nargs="*", default=[])
    parser.add_argument("--draw", type=int, default=0, help="a seed for the 15 gold documents")
    parser.add_argument("--no-gold", action="store_true")
    parser.add_argument("--tune", action="store_true", help="score on 100 of clean's documents")
    parser.add_argument("--vectors")
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()

    clean = read(args.folder / "clean.iob2.gz")
    places = random.Random(args.draw).sample(range(len(clean)), 15) if args.draw else FIRST_DRAW
    others = [doc for place, doc in enumerate(clean) if place not in places]
    name = " + ".join([*args.sources, *(Path(teacher).name for teacher in args.teacher)]) or "none"
    run = f"{'no gold' if args.no_gold else f'draw {args.draw}'}: {name}"
    output = RUNS / "noisy-labels" / run.replace(" ", "").replace(":", "-")
    options: dict = {"teacher": args.teacher, "taught": []}
    start = time.monotonic()
    with ExitStack() as stack:
        for source in args.sources:
            if source == "replay":
                docs = read(args.folder / "llm.iob2.gz")
                answers = {doc.text: [(ent.text, ent.label_) for ent in doc.ents] for doc in docs}
                server = stack.enter_context(llm_server(lambda text, a=answers: a.get(text, [])))
                options["teacher"] = [*args.teacher, "llm:replay"]
                options |= {"llm_url": server.url, "llm_texts": 1000}
            elif source == "random":
                write_docs(with_random_labels(clean), path := RUNS / "random-labels.spacy")
                options["taught"].append(path)
            else:
                options["taught"].append(args.folder / f"{source}.iob2.gz")
        if options["teacher"]:
            options["text"] = [doc.text for doc in clean]
        result = spacy_lstm_crf.train(
            None if args.no_gold else [clean[place] for place in places],
            output,
            test=others[-100:] if args.tune else args.folder / "test.iob2.gz",
            vectors=args.vectors,
            cores=args.cores,
            curve=False,
            force=True,
            **options | {"taught": options["taught"] or None},
        )
    figures = {
        "f1": round(100 * result.scores["ents_f"], 2),
        "kept": next((r["name"] for r in result.report["training"]["models"] if r["kept"]), None),
        "seconds": round(time.monotonic() - start),
        "machine": machine(),
    }
    if not args.tune:
        save_result("noisy-labels", {run: figures})


if __name__ == "__main__":
    main()
