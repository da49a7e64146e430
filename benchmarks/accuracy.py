"""Train systems on a corpus and score them on its test set."""

import argparse
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lstm_crf.annotation import without_annotation
from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.models.tagger import head_of
from spacy_lstm_crf.training.augmentation import in_one_case
from spacy_lstm_crf.vectors.loading import as_pipeline

from .common import (
    RUNS,
    calibration_error,
    f1,
    load_result,
    read_docs,
    read_files,
    save_result,
    sentences,
    write_docs,
)
from .draws import draw
from .systems import ABLATIONS, SYSTEMS, train


def _f1_in_one_case(nlp: Language, gold: list[Doc], upper: bool) -> float:
    recased = [in_one_case(doc, upper=upper) for doc in gold]
    for doc, original in zip(recased, gold, strict=True):
        doc.from_array(["ENT_IOB", "ENT_TYPE"], original.to_array(["ENT_IOB", "ENT_TYPE"]))
    return f1(nlp, recased)


def score(corpus: str, model: Path) -> dict[str, Any]:
    nlp = spacy.load(model)
    gold = read_docs(corpus, "test", nlp.vocab)
    scores = {
        "dev": round(100 * nlp.meta["performance"]["ents_f"], 2),
        "documents": f1(nlp, gold),
        "sentences": f1(nlp, sentences(gold)),
        "raw": f1(nlp, gold, [nlp.make_doc(doc.text) for doc in gold]),
    }
    if "lstm_crf_ner" in nlp.pipe_names:
        predicted = nlp.pipe(map(without_annotation, gold))
        scores["calibration_error"] = calibration_error(map(compare, gold, predicted))
        scores["lower"] = _f1_in_one_case(nlp, gold, upper=False)
        scores["upper"] = _f1_in_one_case(nlp, gold, upper=True)
        ner = nlp.get_pipe("lstm_crf_ner")
        if not head_of(ner.model).use_crf:
            ner.decode_each_token = True
            scores["each_token"] = f1(nlp, gold)
    training = dict(srsly.read_json(model.with_name("training.json")))
    return scores | {
        "cpu_seconds": round(training["cpu_seconds"]),
        "numpy_blas": training.get("numpy_blas", False),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name for this corpus's runs and results")
    parser.add_argument(
        "--files",
        nargs=3,
        type=Path,
        metavar=("TRAIN", "DEV", "TEST"),
        help="needed the first time",
    )
    parser.add_argument("--sentences", type=int, help="train on only the first so many")
    parser.add_argument("--lang", default="en")
    parser.add_argument("--vectors", nargs="+", help="as for `train`: several are joined")
    parser.add_argument(
        "--systems",
        nargs="*",
        choices=[*SYSTEMS, "ablations"],
        default=["default", "ner-efficiency"],
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--numpy-blas", action="store_true", help="see numpy_blas.py")
    args = parser.parse_args()

    for part, docs in read_files(args.files, args.lang):
        if part == "train" and args.sentences:
            docs = draw(docs, args.sentences, 0)[0]
        write_docs(args.corpus, part, docs)
    vectors = args.vectors and as_pipeline(args.vectors, args.lang, RUNS / args.corpus / "vectors")
    options = {
        "lang": args.lang,
        "vectors": vectors,
        "numpy_blas": args.numpy_blas,
    }
    for name in args.systems:
        for system in ABLATIONS if name == "ablations" else [name]:
            for seed in args.seeds:
                scores = score(args.corpus, train(args.corpus, system, seed=seed, **options))
                earlier = load_result(f"accuracy-{args.corpus}").get(system, {})
                save_result(f"accuracy-{args.corpus}", {system: earlier | {str(seed): scores}})


if __name__ == "__main__":
    main()
