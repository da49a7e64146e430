"""What a release promised: its public names, and that its saved pipelines load."""

import inspect
import json
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

import pytest
import spacy
import srsly
import typer

import spacy_lstm_crf
from spacy_lstm_crf.cli import app

from .. import toy

HERE = Path(__file__).parent
PUBLIC = {
    "pipeline": ["LSTMCRFRecognizer", "LSTMCRFSpanRecognizer"],
    "training": ["calibrate"],
    "corpus": ["read_corpus", "ReadOptions", "split_docs", "write_docs", "blank_pipeline"],
    "bulk": ["BatchTagger"],
}
METHODS = [
    "span_probs",
    "nbest",
    "add_label",
    "add_terms",
    "check_vectors",
    "initialize",
    "update",
    "get_loss",
    "predict",
    "set_annotations",
]


def arguments(function):
    """Each argument's place, unless it is keyword-only, and its default."""
    described = {}
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        default = parameter.default
        is_plain = default is None or isinstance(default, str | int | float)
        described[name] = [
            None if parameter.kind == parameter.KEYWORD_ONLY else place,
            default if is_plain else "required" if default is parameter.empty else "optional",
        ]
    return described


def surface():
    found = {}
    for entry in distribution("spacy-lstm-crf").entry_points:
        if entry.group != "spacy_cli":
            found[f"{entry.group}:{entry.name}"] = arguments(entry.load())
    for module, names in PUBLIC.items():
        for name in names:
            found[f"{module}.{name}"] = arguments(
                getattr(import_module(f"spacy_lstm_crf.{module}"), name)
            )
    found |= {name: arguments(getattr(spacy_lstm_crf, name)) for name in spacy_lstm_crf.__all__}
    nlp = spacy.blank("en")
    ner = nlp.add_pipe("lstm_crf_ner")
    found |= {f"ner.{name}": arguments(getattr(ner, name)) for name in METHODS}
    found["default config"] = spacy.util.dict_to_dot(nlp.get_pipe_config("lstm_crf_ner"))
    spans = nlp.add_pipe("lstm_crf_spans")
    found |= {
        f"spans.{name}": arguments(getattr(spans, name)) for name in METHODS if name != "nbest"
    }
    settings = spacy.util.dict_to_dot(nlp.get_pipe_config("lstm_crf_spans"))
    found["default spans config"] = {k: v for k, v in settings.items() if "tok2vec." not in k}
    for name, command in typer.main.get_command(app).commands.items():
        found[f"spacy lstm-crf {name}"] = {
            flag: option.required for option in command.params for flag in option.opts
        }
    return {
        f"{owner} {key}": value for owner, keys in found.items() for key, value in keys.items()
    } | dict.fromkeys(found, True)


def test_the_public_surface_is_as_listed():
    assert surface() == json.loads((HERE / "surface.json").read_text())


@pytest.mark.parametrize(
    "folder", sorted((HERE / "pipelines").iterdir()), ids=lambda path: path.name
)
def test_a_released_pipeline_gives_the_same_results(folder):
    nlp = spacy.load(folder)
    for text, expected in srsly.read_json(folder / "expected.json").items():
        ents = nlp(text).ents
        assert [[ent.text, ent.label_] for ent in ents] == [ent[:2] for ent in expected]
        assert [ent._.ner_prob for ent in ents] == pytest.approx([e[2] for e in expected], abs=5e-3)


def test_a_released_pipeline_gives_the_same_nested_spans():
    folder = HERE / "pipelines" / "format-2"
    nlp = spacy.load(folder)
    for text, expected in srsly.read_json(folder / "expected-spans.json").items():
        doc = nlp(text)
        assert [[span.text, span.label_] for span in doc.spans["sc"]] == [e[:2] for e in expected]
        scores = list(doc.spans["sc"].attrs["scores"])
        assert scores == pytest.approx([e[2] for e in expected], abs=5e-3)


def test_format_1_is_migrated_as_it_is_read(tmp_path):
    old = spacy.load(HERE / "pipelines" / "format-1-default")
    old.to_disk(tmp_path)
    assert srsly.read_json(tmp_path / "lstm_crf_ner" / "cfg")["format_version"] == 2
    texts = list(srsly.read_json(HERE / "pipelines" / "format-1-default" / "expected.json"))
    assert toy.results(spacy.load(tmp_path).pipe(texts)) == toy.results(old.pipe(texts))
