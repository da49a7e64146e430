"""Test F1 from a few labelled sentences: ours alone, or taught, beside its teacher."""

import argparse
import json
import time
from pathlib import Path

import spacy_lstm_crf
from spacy_lstm_crf.teaching.passages import each_text, take_words
from spacy_lstm_crf.workflows.train.options import MAX_WORDS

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
    parser.add_argument("--first-words", type=int, help="as if there were no more raw text")
    parser.add_argument("--teacher", nargs="*", default=[])
    parser.add_argument("--init", type=Path, help="a trained pipeline to start from")
    parser.add_argument("--terms", help="[LABEL=]FILE")
    parser.add_argument("--dev", type=Path, help="for all of a corpus's labels only")
    parser.add_argument("--max-words", type=int, default=MAX_WORDS)
    parser.add_argument("--vectors", nargs="+")
    parser.add_argument("--preset")
    parser.add_argument("--vary-case", action="store_true", default=None)
    parser.add_argument("--overrides", type=json.loads, help="settings of the config, as JSON")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--no-curve", action="store_true")
    args = parser.parse_args()

    labelled, rest = draw(read(args.train), args.sentences, args.draw)
    text = map(as_raw_text, rest) if args.text == "rest" else args.text
    if args.first_words:
        text = take_words(each_text(text, text_field=None), args.first_words)
    source = Path(args.text or "none").name.partition(".")[0]
    helps = [*args.teacher, *["init"] * bool(args.init)] or [args.preset or "alone"]
    learner = "+".join(Path(name).name for name in helps) + "+terms" * bool(args.terms)
    run = f"{args.corpus} {args.sentences} {args.draw} {learner}"
    start = time.monotonic()
    result = spacy_lstm_crf.train(
        labelled or None,
        RUNS / "few-labels" / run.replace(" ", "-"),  # Other texts then reuse the teacher.
        dev=args.dev,
        test=args.test,
        text=text,
        teacher=args.teacher or None,
        init=args.init,
        terms=args.terms,
        max_words=args.max_words,
        vectors=args.vectors,
        preset=args.preset,
        vary_case=args.vary_case,
        overrides=args.overrides,
        curve=not args.no_curve,
        cores=args.cores,
        force=True,
    )
    figures = {
        "f1": round(100 * result.scores["ents_f"], 2),
        "calibration_error": round(result.report["probabilities"]["calibration_error"], 4),
        "models": {
            row["name"]: {"f1": round(100 * row["f1"], 2), "speed": row["words_per_second"]}
            for row in result.report["training"]["models"]
        },
        "notices": result.report["training"]["notices"],
        "seconds": round(time.monotonic() - start),
        "cores": args.cores,
        "machine": machine(),
    }
    cap = f" first {args.first_words}" if args.first_words else ""
    cap += f" {args.max_words}" if args.max_words != MAX_WORDS else ""
    case = " vary-case" if args.vary_case else ""
    save_result("few-labels", {f"{run} {source}{cap}{case}": figures})


if __name__ == "__main__":
    main()
