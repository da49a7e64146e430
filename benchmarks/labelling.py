"""What `suggest` saves: words to label in a simulated loop, and planted mistakes that it finds."""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

import spacy_lstm_crf
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.progress import Console
from spacy_lstm_crf.training.recipe import Recipe
from spacy_lstm_crf.training.trainer import Task, Trainer, count_tokens
from spacy_lstm_crf.vectors.loading import load_vectors

from .common import f1, load_result, save_result, sentences

CHOSEN_SHARES = 0.03, 0.08, 0.15, 0.25, 0.35
RANDOM_SHARES = 0.15, 0.35, 0.7, 1.0
CORRUPTED_SHARE, FLAGGED = 0.05, 100


def fit(docs: list[Doc], nlp: Language, vectors: str, steps: float) -> Language:
    """`default`, for the share `steps` of the steps that `train` would take."""
    n_steps = Recipe().config(count_tokens(docs))["training"]["max_steps"] * steps
    overrides = {"training.max_steps": round(n_steps)}
    recipe = Recipe(vectors=vectors, vary_case=False, overrides=overrides)
    labels = sorted({ent.label_ for doc in docs for ent in doc.ents})
    with TemporaryDirectory() as scratch:
        trainer = Trainer(recipe, nlp.vocab, Path(scratch), 1, -1, Console(quiet=True))
        return trainer.train("", [Task(docs, labels)])[0]


def filled(docs: list[Doc], more: list[Doc], n_words: float) -> list[Doc]:
    docs, size = list(docs), count_tokens(docs)
    for doc in more:
        if (size := size + len(doc)) > n_words:
            break
        docs.append(doc)
    return docs


def loop(train: list[Doc], test: list[Doc], nlp: Language, args: argparse.Namespace) -> None:
    pool = list({doc.text: doc for doc in sentences(train)}.values())
    random.Random(0).shuffle(pool)
    test, n_words = sentences(test), count_tokens(pool)
    scores: dict[str, dict[str, float]] = {"suggest": {}, "random": {}}

    def record(way: str, docs: list[Doc]) -> Language:
        model = fit(docs, nlp, args.vectors, args.steps)
        scores[way][f"{100 * count_tokens(docs) / n_words:.0f}"] = f1(model, test)
        save_result("labelling", {"loop": scores | {"steps": args.steps}})
        return model

    labelled = filled([], pool, CHOSEN_SHARES[0] * n_words)
    model = record("suggest", labelled)
    for share in CHOSEN_SHARES[1:]:
        done = {doc.text for doc in labelled}
        rest = {doc.text: doc for doc in pool if doc.text not in done}
        found = spacy_lstm_crf.suggest(model, list(rest), n=len(pool) // 4, quiet=True)
        labelled = filled(labelled, [rest[one.text] for one in found], share * n_words)
        model = record("suggest", labelled)
    for share in RANDOM_SHARES:
        record("random", filled([], pool, share * n_words))


def corrupt(doc: Doc, labels: list[str], generator: random.Random) -> list[tuple[int, int]]:
    """Drop, relabel or lengthen some entities, and say which characters they had."""
    ents, places = [], []
    for ent in doc.ents:
        if generator.random() >= CORRUPTED_SHARE:
            ents.append(ent)
            continue
        places.append((ent.start_char, ent.end_char))
        kind = generator.choice(["drop", "label", "edge"])
        if kind == "edge" and ent.end < ent.sent.end and not doc[ent.end].ent_type:
            ents.append(Span(doc, ent.start, ent.end + 1, ent.label_))
        elif kind != "drop" and (others := [label for label in labels if label != ent.label_]):
            ents.append(Span(doc, ent.start, ent.end, generator.choice(others)))
    doc.set_ents(ents)
    return places


def mistakes(train: list[Doc], nlp: Language, args: argparse.Namespace) -> None:
    labels = sorted({ent.label_ for doc in train for ent in doc.ents})
    docs, generator = list({doc.text: doc for doc in train}.values()), random.Random(0)
    planted = {doc.text: corrupt(doc, labels, generator) for doc in docs}
    steps = Recipe().config(count_tokens(docs) // 2)["training"]["max_steps"] * args.steps
    nlp.add_pipe("lstm_crf_ner")
    found = spacy_lstm_crf.suggest(
        nlp, docs, n=FLAGGED, mistakes=True, cores=1, overrides={"training.max_steps": round(steps)}
    )
    n_right = sum(
        any(start < last and first < end for first, last in planted[one.text])
        for one in found
        for start, end in one.suspects
    )
    figures = {"planted": sum(map(len, planted.values())), "flagged": FLAGGED, "right": n_right}
    save_result("labelling", {"mistakes": figures | {"steps": args.steps}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--vectors", required=True)
    parser.add_argument("--steps", type=float, default=1.0, help="a share of the usual steps")
    args = parser.parse_args()
    nlp = spacy.blank("en")
    load_vectors(nlp, args.vectors)
    train, test = (read_corpus(path, nlp).docs for path in (args.train, args.test))
    if "100" not in load_result("labelling").get("loop", {}).get("random", ()):
        loop(train, test, nlp, args)
    mistakes(train, nlp, args)


if __name__ == "__main__":
    main()
