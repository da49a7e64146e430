"""The public surface of the installed version: names, arguments, settings, flags and defaults.

`python -m tests.release.surface` prints it as JSON.
"""

import inspect
import json
from importlib import import_module
from importlib.metadata import distribution

import spacy
import typer

import spacy_lstm_crf
from spacy_lstm_crf.cli import app
from spacy_lstm_crf.training.presets import PRESETS

ANY_KEYWORDS = "**"
# The names in docs/reference.md. LSTMCRFNlpEngine is left out, as importing it needs Presidio.
DOCUMENTED = {
    "pipeline": [
        "LSTMCRFRecognizer",
        "LSTMCRFSpanRecognizer",
        "Rule",
        "add_rules",
        "save_pipeline",
    ],
    "training": ["calibrate"],
    "corpus": ["read_corpus", "ReadOptions", "split_docs", "write_docs", "blank_pipeline"],
    "bulk": ["BatchTagger"],
    "serving.app": ["create_app"],
    "teaching.protocol": ["ScoredSpan", "TeacherContext"],
}
# Users copy the folder project/, so what a release's scripts import has to keep working too.
USED_BY_PROJECT_SCRIPTS = {
    "cli._app": ["exit_on_bad_input"],
    "cli._reading": ["read_and_tell"],
    "corpus.problems": ["printable"],
    "files": ["replacing"],
    "training.presets": ["choose_config"],
    "training.sizing": ["settings_for_size"],
    "training.vectors": ["as_pipeline"],
    "workflows.packaging": ["check_names", "package", "write_source"],
    "workflows.pruning": ["find_similar_rows", "prune_vectors"],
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


def is_plain(value):
    return value is None or isinstance(value, str | int | float)


def arguments(function):
    """Each argument's position (None if it is keyword-only) and its default."""
    described = {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        default = parameter.default
        if parameter.kind == parameter.VAR_KEYWORD:
            described[name] = ANY_KEYWORDS
            continue
        if not is_plain(default):
            default = "required" if default is parameter.empty else "optional"
        described[name] = [None if parameter.kind == parameter.KEYWORD_ONLY else position, default]
    return described


def flags(command):
    """Whether each of a command's flags and arguments is required, its default and its position."""
    described = {}
    for param in command.params:
        described |= dict.fromkeys([*param.opts, *param.secondary_opts], param.required)
        if not param.required and is_plain(param.default):
            described[f"{param.opts[0]} default"] = param.default
    positional = [param for param in command.params if param.param_type_name == "argument"]
    return described | {f"{param.name} position": n for n, param in enumerate(positional)}


def surface():
    """A flat dict, with an entry for each public name and one for each of its arguments."""
    package = distribution("spacy-lstm-crf")
    found = {}
    for entry in package.entry_points:
        if entry.group != "spacy_cli":
            found[f"{entry.group}:{entry.name}"] = arguments(entry.load())
    for module, names in (DOCUMENTED | USED_BY_PROJECT_SCRIPTS).items():
        imported = import_module(f"spacy_lstm_crf.{module}")
        found |= {f"{module}.{name}": arguments(getattr(imported, name)) for name in names}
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
        found[f"spacy lstm-crf {name}"] = flags(command)
    found["presets"] = dict.fromkeys(PRESETS, True)
    found["extras"] = dict.fromkeys(package.metadata.get_all("Provides-Extra"), True)
    return {
        f"{owner} {key}": value for owner, keys in found.items() for key, value in keys.items()
    } | dict.fromkeys(found, True)


if __name__ == "__main__":
    entries = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in surface().items()]
    print("{\n  " + ",\n  ".join(sorted(entries)) + "\n}")
