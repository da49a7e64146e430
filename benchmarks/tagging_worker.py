"""One system in a process of its own, which tags each batch that `speed` sends and times itself.

    python tagging_worker.py RUNNER MODEL

Each line of input is a JSON list of texts. Each line of output has the CPU seconds, the wall-clock
seconds and the number of entities for that batch.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import groupby

# From texts to each text's entities, as plain values.
Runner = Callable[[list[str]], list[list]]

# It loads the kernels and whatever else is loaded on first use.
_WARM_UP = "Ada Brook flew to Oslo, and Ada stayed."


def batch_tagger(model: str) -> Runner:
    from spacy_lstm_crf.bulk import BatchTagger

    tagger = BatchTagger(model)
    return lambda texts: [row["ents"] for row in tagger(texts)]


def redactor(model: str) -> Runner:
    """`BatchTagger` with the six built-in rules added, redacting."""
    import spacy

    from spacy_lstm_crf.bulk import BatchTagger
    from spacy_lstm_crf.pipeline import Rule, add_rules

    nlp, builtins = spacy.load(model), ["email", "url", "phone", "ip", "iban", "card"]
    add_rules(nlp, [Rule(name.upper(), builtin=name) for name in builtins])
    tagger = BatchTagger(nlp, redact="label")
    return lambda texts: [row["ents"] for row in tagger(texts)]


def pipe(model: str, *, numpy_blas: bool = False) -> Runner:
    import spacy
    from thinc.api import NumpyOps

    nlp = spacy.load(model)
    for _, component in nlp.pipeline if numpy_blas else ():
        for node in component.model.walk():
            node.ops = NumpyOps(use_blis=False)
    return lambda texts: [
        [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents] for doc in nlp.pipe(texts)
    ]


def transformer(model: str) -> Runner:
    """A Hugging Face token classifier in float32, on one window at a time, so with no padding."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForTokenClassification.from_pretrained(model).eval()

    def tag(text: str) -> list:
        windows = tokenizer(
            text,
            truncation=True,
            max_length=256,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        entities = []
        for ids, offsets in zip(windows["input_ids"], windows["offset_mapping"], strict=True):
            with torch.inference_mode():
                tags = network(torch.tensor([ids])).logits[0].argmax(1).tolist()
            labels = [network.config.id2label[tag].rpartition("-")[2] for tag in tags]
            for label, run in groupby(range(1, len(ids) - 1), labels.__getitem__):
                if label != "O" and (places := list(run)):
                    entities.append((offsets[places[0]][0], offsets[places[-1]][1], label))
        return entities

    return lambda texts: list(map(tag, texts))


RUNNERS: dict[str, Callable[[str], Runner]] = {
    "BatchTagger": batch_tagger,
    "redact": redactor,
    "pipe": pipe,
    "pipe-numpy-blas": lambda model: pipe(model, numpy_blas=True),
    "transformer": transformer,
}


def main(runner: str, model: str) -> None:
    tag = RUNNERS[runner](model)
    tag([_WARM_UP])
    print("ready", flush=True)
    for line in sys.stdin:
        texts = json.loads(line)
        cpu, wall = time.process_time(), time.perf_counter()
        n_entities = sum(map(len, tag(texts)))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        print(json.dumps([cpu, wall, n_entities]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
