"""Made-up texts that a tiny model learns in a few steps."""

import random

import srsly

from .. import toy

PEOPLE = ["Ann Lee", "Bob", "Carla Diaz", "Dmitri", "Eve Okafor", "Farid", "Greta Holm", "Hana"]
PLACES = ["Oslo", "New York", "Lima", "Cape Town", "Porto", "Osaka"]
FILLER = ["the", "of", "quiet", "morning", "rain", "letter", "train", "coffee", "window", "paper"]
FILLER += ["market", "river", "plan", "song"]
TINY = {
    f"components.lstm_crf_ner.model.tok2vec.{name}": value
    for name, value in toy.ENCODER.items()
    if not name.startswith("@")
} | {
    "training.max_steps": 80,
    "training.optimizer.learn_rate.peak_rate": 0.03,
    "training.dropout": 0.1,
}


def pairs(number, seed=0):
    generator, made = random.Random(seed), []
    for _ in range(number):
        before, between, after = (" ".join(generator.sample(FILLER, 4)) for _ in range(3))
        person, place = generator.choice(PEOPLE), generator.choice(PLACES)
        text = f"{before} met {person} {between} in {place} {after}."
        found = (text.index(person), person, "PER"), (text.index(place), place, "LOC")
        made.append((text, [(start, start + len(name), label) for start, name, label in found]))
    return made


def only_memorable(number):
    """Texts in which a name's label is random, so a model can know it only from that very text."""
    generator, made = random.Random(0), []
    for _ in range(number):
        name = "".join(generator.sample("bcdfghjklmnpqrstvwxz", 6)).title()
        text = " ".join([name, *generator.sample(FILLER, 6)])
        made.append((text, [(0, len(name), generator.choice("ABCDE"))]))
    return made


def texts(number, seed=1):
    return [text for text, _ in pairs(number, seed)]


def write_jsonl(path, made):
    srsly.write_jsonl(path, [{"text": text, "label": spans} for text, spans in made])
    return path


def flags(settings=TINY):
    return [word for name, value in settings.items() for word in (f"--{name}", str(value))]


class FunctionTeacher:
    """A teacher that answers with `function(text)`, and records what it is asked."""

    labels, is_complete = frozenset(), True

    def __init__(self, function, key="function"):
        self.function, self.key, self.asked = function, key, []

    def annotate(self, texts):
        for text in texts:
            self.asked.append(text)
            yield self.function(text)
