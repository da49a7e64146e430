"""Write the transformer of `en_core_web_trf` as a Hugging Face tagger, for `pretrain --teacher`.

    python -m tools.export_trf PIPELINE_FOLDER TEXT OUTPUT

The pipeline's `ner` is a transition system, which a Hugging Face model cannot hold. So a linear
classifier is fitted to the tags that it gives to a sample of TEXT.
"""

import io
import sys
from pathlib import Path
from typing import Any

import numpy
import spacy
import srsly
import torch
from numpy import ndarray
from transformers import AutoConfig, AutoTokenizer, RobertaForTokenClassification

from spacy_lstm_crf.sources import read_texts
from spacy_lstm_crf.teaching.huggingface.tagger import Passage, PretrainedTagger
from spacy_lstm_crf.teaching.huggingface.tags import iob_tags, visible_words
from spacy_lstm_crf.teaching.passages import Sample, cut_passages

BASE = "FacebookAI/roberta-base"
SAMPLE_WORDS = 30_000
# The names of the weights in curated-transformers, and in transformers.
RENAMED = {
    "curated_encoder.embeddings.inner.layer_norm": "embeddings.LayerNorm",
    "curated_encoder.embeddings.inner": "embeddings",
    "curated_encoder.layers": "encoder.layer",
    "mha.output": "attention.output.dense",
    "attn_output_layernorm": "attention.output.LayerNorm",
    "ffn.intermediate": "intermediate.dense",
    "ffn.output": "output.dense",
    "ffn_output_layernorm": "output.LayerNorm",
}


def read_transformer(pipeline: Path) -> dict[str, torch.Tensor]:
    saved: Any = srsly.read_msgpack(pipeline / "transformer" / "model")
    shim: Any = srsly.msgpack_loads(saved["shims"][-1][0])
    weights = {}
    for name, value in torch.load(io.BytesIO(shim["state"]), "cpu", weights_only=True).items():
        for old, new in RENAMED.items():
            name = name.replace(old, new)
        if "mha.input" in name:
            for part, own in zip(("query", "key", "value"), value.chunk(3), strict=True):
                weights[name.replace("mha.input", f"attention.self.{part}")] = own
        else:
            weights[name] = value
    return weights


class GreedyNer:
    """The `ner` of the pipeline, which reads the states of the transformer's last layer."""

    def __init__(self, pipeline: Path) -> None:
        saved: Any = srsly.read_msgpack(pipeline / "ner" / "model")
        params = {n["name"]: p for n, p in zip(saved["nodes"], saved["params"], strict=True)}
        self.linear, self.lower = params["linear"], params["precomputable_affine"]
        moves = spacy.blank("en").add_pipe("ner").moves  # type: ignore[attr-defined]
        moves.from_disk(pipeline / "ner" / "moves", exclude=["strings"])
        self.moves = [moves.get_class_name(place) for place in range(moves.n_moves)]
        self.labels = sorted({move[2:] for move in self.moves} - {""})

    def project(self, states: ndarray) -> ndarray:
        return states @ self.linear["W"].T + self.linear["b"]

    def tag(self, projected: ndarray) -> list[str]:
        """The IOB tag of each word."""
        parts = numpy.einsum("wi,fmpi->wfmp", projected, self.lower["W"])
        tags, first, label = [], 0, None
        for word in range(len(parts)):
            # Its features are the word and, inside an entity, the first word and the last one.
            if label:
                others = parts[first, 1] + parts[word - 1, 2]
                allowed: tuple[str, ...] = (f"I-{label}", f"L-{label}")
            else:
                others, allowed = self.lower["pad"][0, 1:].sum(axis=0), ("B-", "U-", "O")
            scores = (parts[word, 0] + others + self.lower["b"]).max(axis=1)
            legal = [move.startswith(allowed) and move != "U-" for move in self.moves]
            move = self.moves[numpy.where(legal, scores, -numpy.inf).argmax()]
            tags.append(move if move == "O" else f"{'I' if label else 'B'}-{move[2:]}")
            first = first if label else word
            label = move[2:] if move[0] in "BI" else None
        return tags


def fit_classifier(inputs: ndarray, targets: list[int], n_tags: int) -> torch.nn.Linear:
    """Logistic regression."""
    classifier = torch.nn.Linear(inputs.shape[1], n_tags)
    optimizer = torch.optim.LBFGS(
        classifier.parameters(), max_iter=200, line_search_fn="strong_wolfe"
    )
    rows, gold = torch.from_numpy(inputs), torch.tensor(targets)

    def loss() -> Any:
        optimizer.zero_grad()
        total = torch.nn.functional.cross_entropy(classifier(rows), gold)
        total = total + 1e-4 * classifier.weight.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    print(f"It agrees on {(classifier(rows).argmax(1) == gold).float().mean():.1%} of the words.")
    return classifier.requires_grad_(False)


def main(pipeline: Path, text: Path, output: Path) -> None:
    torch.manual_seed(0)
    ner = GreedyNer(pipeline)
    tags = iob_tags(ner.labels)
    config = AutoConfig.from_pretrained(BASE, id2label=dict(enumerate(tags)))
    model: Any = RobertaForTokenClassification(config)
    model.roberta.load_state_dict(read_transformer(pipeline))
    model.save_pretrained(output)
    AutoTokenizer.from_pretrained(BASE).save_pretrained(output)

    tagger = PretrainedTagger(str(output), int8=True)
    passages: list[Passage] = []
    for doc in spacy.blank("en").pipe(Sample(cut_passages(read_texts(text)), SAMPLE_WORDS)):
        passages += tagger.passages(*visible_words(doc)[1:])
    last = tagger.states(passages, config.num_hidden_layers)
    projected = [ner.project(states[:, : config.hidden_size]) for states in last]
    targets = [tags.index(tag) for each in projected for tag in ner.tag(each)]
    classifier = fit_classifier(numpy.concatenate(projected), targets, len(tags))
    model.classifier.weight.data = classifier.weight @ torch.tensor(ner.linear["W"])
    model.classifier.bias.data = classifier(torch.tensor(ner.linear["b"]))
    model.save_pretrained(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
