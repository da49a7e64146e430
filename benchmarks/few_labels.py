"""Test F1 from a few labelled sentences, with or without raw text and a teacher."""

import argparse
import time
from pathlib import Path

import spacy_lstm_crf

from .common import RUNS, machine, save_result
from .draws import as_raw_text, draw, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name for this corpus's runs and results")
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path, help="only scored on; nothing is chosen by it")
    parser.add_argument("--sentences", type=int, default=500)
    parser.add_argument("--draw", type=int, default=0, help="a seed, or 0 for the first documents")
    parser.add_argument("--text", help="raw text, or `rest` for the other training documents")
    parser.add_argument("--teacher")
    parser.add_argument("--init", help="a pipeline to start from, or `none`")
    parser.add_argument("--terms", help="[LABEL=]FILE")
    parser.add_argument("--lang", default="en")
    parser.add_argument("--vectors")
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()

    labelled, rest = draw(read(args.train, args.lang), args.sentences, args.draw)
    run = f"{args.corpus} {args.sentences} {args.draw}"
    for flag in ("teacher", "terms", "init"):
        if value := getattr(args, flag):
            run += f" {flag}={Path(value).stem}"
    start = time.monotonic()
    result = spacy_lstm_crf.train(
        labelled or None,
        RUNS / "few-labels" / run.replace(" ", "-"),  # Other texts then reuse the teacher.
        test=args.test,
        text=map(as_raw_text, rest) if args.text == "rest" else args.text,
        teacher=args.teacher,
        init=args.init,
        terms=args.terms,
        lang=args.lang,
        vectors=args.vectors,
        cores=args.cores,
        curve=False,
        force=True,
    )
    models = result.report["training"]["models"]
    figures = {
        "f1": round(100 * result.scores["ents_f"], 2),
        "calibration_error": round(result.report["probabilities"]["calibration_error"], 4),
        "models": {row["name"]: round(100 * row["f1"], 2) for row in models},
        "seconds": round(time.monotonic() - start),
        "machine": machine(),
    }
    if args.text:
        run += f" text={Path(args.text).name.partition('.')[0]}"
    save_result("few-labels", {run: figures})


if __name__ == "__main__":
    main()
