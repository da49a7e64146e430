"""Pin a release: save tiny pipelines, with the results that they give.

    pip install --no-deps --target release /path/to/the/release
    PYTHONPATH=release python tests/release/pin.py COMMIT

Run it once for each release, and commit what it writes. It needs the extra `teacher`.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy
import spacy
import srsly
import torch

import spacy_lstm_crf
from spacy_lstm_crf.corpus import read_corpus

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parents[1] / "project" / "data"
WIDTHS = {"width": 12, "lstm_width": 16, "char_width": 8, "char_embed_width": 4, "word_width": 4}
N_TEXTS = 3
RULES = """
EMAIL:
  builtin: email
TICKET:
  regex: 'T-\\d{4}'
"""
TEXT_FOR_RULES = "Write to ada@example.org about T-1234 before Ada\u00a0Brook flies to Oslo."


def settings(component="lstm_crf_ner"):
    widths = {f"components.{component}.model.tok2vec.{name}": n for name, n in WIDTHS.items()}
    return widths | {"training.max_steps": 200, "training.optimizer.learn_rate.peak_rate": 0.03}


def write_vectors(path, words):
    rows = numpy.random.default_rng(0).normal(size=(len(words), 4)).round(2)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, rows, strict=True)]
    Path(path).write_text("\n".join(lines) + "\n", "utf-8")


def write_encoder(folder, docs):
    """A tiny BERT whose embeddings already tell the labels apart, as pretraining would."""
    import transformers  # Tests import this module without the extra `teacher`.

    label_of = {token.text: token.ent_type_ for doc in docs for token in doc}
    labels = sorted(set(label_of.values()))
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(label_of)]
    vocab = {subword: number for number, subword in enumerate(subwords)}
    tokenizer = transformers.BertTokenizer(vocab=vocab, do_lower_case=False, model_max_length=512)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    torch.manual_seed(0)
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=len(vocab), num_attention_heads=2, **sizes)
    )
    with torch.no_grad():
        for word, label in label_of.items():
            model.embeddings.word_embeddings.weight[vocab[word], labels.index(label)] += 1
        model.encoder.layer[-1].output.LayerNorm.weight *= 8
    model.save_pretrained(folder)


def write_inputs():
    """Write what `train` reads into the current folder, and return some texts to tag."""
    shutil.copy(SAMPLE / "dev.conll", "labelled.conll")
    labelled, raw = (
        read_corpus(SAMPLE / f"{part}.conll", spacy.blank("en")).docs for part in ("dev", "test")
    )
    Path("raw.txt").write_text("".join(f"{doc.text.strip()}\n" for doc in raw), "utf-8")
    places = sorted({ent.text for doc in labelled + raw for ent in doc.ents if ent.label_ == "LOC"})
    Path("places.txt").write_text("\n".join(places[::2]) + "\n", "utf-8")
    words = sorted({token.text for doc in labelled + raw for token in doc})
    write_vectors("vectors.txt", words[::3])
    Path("labels.yml").write_text(RULES, "utf-8")
    write_encoder("encoder", labelled + raw)
    return [doc.text.strip() for doc in labelled[: N_TEXTS - 1] + raw[:1]]


def write_expected(folder, texts):
    expected = {}
    nlp = spacy.load(folder)
    for text, doc in zip(texts, nlp.pipe(texts), strict=True):
        if "sc" in doc.spans:
            found = zip(doc.spans["sc"], doc.spans["sc"].attrs["scores"], strict=True)
        else:
            found = [(ent, ent._.ner_prob) for ent in doc.ents]
        # A rule's match has no probability.
        expected[text] = [
            [span.text, span.label_, prob and round(float(prob), 4)] for span, prob in found
        ]
    assert any(expected.values()), f"{folder} finds nothing"
    name = "expected-spans.json" if "sc" in doc.spans else "expected.json"
    srsly.write_json(Path(folder, name), expected)


def pin(folder, destination, texts):
    destination.parent.mkdir(exist_ok=True)
    write_expected(shutil.move(folder, destination), texts)


def main(commit):
    texts = write_inputs()
    shared = {"dev": SAMPLE / "test.conll", "curve": False, "cores": 1, "quiet": True}

    options = {"vectors": "vectors.txt", "terms": "LOC=places.txt", "labels": "labels.yml"}
    spacy_lstm_crf.train("labelled.conll", "flat", overrides=settings(), **options, **shared)
    pin("flat/model-best", HERE / "pipelines" / f"{commit}-terms-rules", [*texts, TEXT_FOR_RULES])

    options = {"nested": True, "overrides": settings("lstm_crf_spans")}
    spacy_lstm_crf.train("labelled.conll", "nested", **options, **shared)
    pin("nested/model-best", HERE / "runs" / commit / "nested", texts)

    options = {"text": "raw.txt", "teacher": "encoder", "overrides": settings()}
    spacy_lstm_crf.train("labelled.conll", "distilled", cores=1, quiet=True, **options)
    pin("distilled/teacher", HERE / "runs" / commit / "teacher", texts)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        # Relative paths keep the scratch folder's name out of the saved configs.
        os.chdir(scratch)
        main(sys.argv[1])
