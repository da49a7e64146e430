"""Small, seeded checks of how well the student learns, on names that no gold text has."""

import random
import re

import pytest

import spacy_lstm_crf
from spacy_lstm_crf.teaching.registry import teachers

from ..data import FILLER, TINY, FunctionTeacher

# Only its ending tells what a name is, and a few gold texts do not show all the endings.
ENDINGS = {
    "PER": ["son", "ova", "ez", "ski", "ini", "yan"],
    "LOC": ["burg", "ville", "polis", "stad", "grad", "ford"],
}
SETTINGS = TINY | {
    "training.max_steps": 160,
    "components.lstm_crf_ner.model.tok2vec.char_width": 24,
    "components.lstm_crf_ner.model.tok2vec.max_words": 1,
}


def true_spans(text):
    return [
        (*match.span(), label)
        for label, endings in ENDINGS.items()
        for match in re.finditer(rf"[A-Z]\w+({'|'.join(endings)})\b", text)
    ]


def made_up(number, seed):
    generator, texts = random.Random(seed), []
    for _ in range(number):
        words = []
        for _ in range(2):
            stem = "".join(generator.choice(letters) for letters in ("BDKLMT", "aeiou", "lmnrt"))
            ending = generator.choice([*ENDINGS["PER"], *ENDINGS["LOC"]])
            words += [*generator.sample(FILLER, 3), stem + ending]
        texts.append(" ".join([*words, generator.choice(FILLER)]))
    return [(text, true_spans(text)) for text in texts]


def scores(n_gold, function):
    teachers.register("function", func=lambda name, context: FunctionTeacher(function))
    result = spacy_lstm_crf.train(
        made_up(n_gold, 0),
        dev=made_up(5, 1),
        test=made_up(60, 2),
        text=[text for text, _ in made_up(200, 3)],
        teacher="function:",
        overrides=SETTINGS,
        quiet=True,
    )
    return {row["name"]: row["f1"] for row in result.report["training"]["models"]}


def test_distillation_beats_the_baseline_on_unseen_names():
    f1 = scores(4, true_spans)
    assert f1["student"] > 0.92 and f1["student"] > f1["ours alone"] + 0.15, f1


@pytest.mark.slow
def test_a_noisy_source_does_not_drag_the_student_down():
    def wrong(text):
        generator = random.Random(text)
        words = [match.span() for match in re.finditer(r"\w+", text)]
        swapped = [(*span[:2], "LOC") for span in true_spans(text)]
        return swapped + [(*span, "PER") for span in generator.sample(words[:3], 1)]

    f1 = scores(40, wrong)
    assert f1["student"] > f1["ours alone"] - 0.03 > 0.75, f1
