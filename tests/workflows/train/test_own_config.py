"""`--config`, `--code` and `--training.logger`."""

import subprocess
import sys

import pytest
import spacy
import srsly
from spacy.cli.init_config import init_config

import spacy_lstm_crf
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.training import trainer

from ... import toy
from ..data import TINY, pairs, write_jsonl

PARTS = {"dev": pairs(3, 8), "test": pairs(3, 9), "curve": False, "quiet": True}
CODE = """
import spacy

@spacy.Language.component("shout")
def shout(doc):
    return doc

@spacy.registry.callbacks("split_at_hash")
def create_callback():
    def split_at_hash(nlp):
        nlp.tokenizer.infix_finditer = spacy.util.compile_infix_regex(["#"]).finditer
    return split_at_hash
"""


def own_config(path, **changes):
    """Our component under another name, with spaCy's own readers, batcher and optimizer."""
    nlp = spacy.blank("en")
    nlp.add_pipe("lstm_crf_ner", "names", config=toy.config())
    nlp.add_pipe("sentencizer")
    config = nlp.config
    for name, value in ({"training.max_steps": 4, "training.patience": 0} | changes).items():
        section, _, key = name.rpartition(".")
        spacy.util.dot_to_object(config, section)[key] = value
    config.to_disk(path, interpolate=False)
    return path


def test_a_config_is_trained_as_it_is_written_but_on_the_given_data(tmp_path):
    @spacy.registry.callbacks("test.sign")
    def create_signer():
        return lambda nlp: nlp.meta.update(author="Me") or nlp

    changes = {"corpora.train.path": "elsewhere.spacy", "system.seed": 3}
    changes["training.before_to_disk"] = {"@callbacks": "test.sign"}
    config = own_config(tmp_path / "own.cfg", **changes)
    spacy_lstm_crf.train(pairs(12), tmp_path / "out", config=config, **PARTS)
    nlp = spacy.load(tmp_path / "out" / "model-best")
    assert nlp.pipe_names == ["names", "sentencizer"] and nlp.meta["author"] == "Me"
    assert nlp.get_pipe("names").labels == ("LOC", "PER") and nlp.meta["held_out"]
    assert (nlp.config["training"]["max_steps"], nlp.config["system"]["seed"]) == (4, 3)


def test_the_config_of_a_run_trains_the_same_model_again(tmp_path):
    settings = TINY | {"training.max_steps": 3}
    first = spacy_lstm_crf.train(pairs(12), tmp_path, overrides=settings, **PARTS)
    again = spacy_lstm_crf.train(pairs(12), config=tmp_path / "config.cfg", **PARTS)
    assert toy.weights(again.nlp) == toy.weights(first.nlp)


def test_a_stock_config_has_its_ner_replaced_and_gets_a_dev_set_to_stop_on(tmp_path):
    init_config(pipeline=["ner"], silent=True).to_disk(tmp_path / "stock.cfg", interpolate=False)
    result = spacy_lstm_crf.train(
        pairs(20), config=tmp_path / "stock.cfg", overrides={"training.max_steps": 2}, quiet=True
    )
    factories = [result.nlp.get_pipe_meta(name).factory for name in result.nlp.pipe_names]
    assert factories[-1] == "lstm_crf_ner" and "ner" not in factories


def test_a_recogniser_from_another_pipeline_keeps_its_weights(trained, tmp_path):
    trained.to_disk(tmp_path / "base")
    source = {"source": str(tmp_path / "base"), "component": "lstm_crf_ner"}
    config = own_config(tmp_path / "own.cfg", **{"components.names": source})
    assert toy.knows(spacy_lstm_crf.train(toy.DATA, config=config, **PARTS).nlp)


@pytest.mark.parametrize(
    "changes, options, cause",
    [
        ({}, {"preset": "fast"}, "drop --preset"),
        ({}, {"vary_case": False}, "drop --vary-case"),
        ({}, {"lang": "de"}, "is for 'en'"),
        ({}, {"config": "absent.cfg"}, "absent.cfg"),
        ({"nlp.pipeline": ["sentencizer"]}, {}, "no `ner` to replace"),
        ({"components.sentencizer": {"factory": "unknown"}}, {}, "--code"),
        ({"training.max_steps": 0}, {}, "never end"),
    ],
)
def test_refusals(tmp_path, changes, options, cause):
    options = {"config": own_config(tmp_path / "own.cfg", **changes)} | options
    with pytest.raises(InputError, match=cause):
        spacy_lstm_crf.train(pairs(12), **options, **PARTS)


def test_the_logger_gets_the_steps_of_one_model(tmp_path):
    log = tmp_path / "log.jsonl"
    settings = TINY | {"training.max_steps": 4, "training.eval_frequency": 2}
    settings["training.logger.@loggers"] = "spacy.ConsoleLogger.v3"
    settings["training.logger.output_file"] = str(log)
    spacy_lstm_crf.train(pairs(10), overrides=settings, curve=False, quiet=True)
    rows = list(srsly.read_jsonl(log))
    assert [row["step"] for row in rows] == [2, 4]
    assert rows[0]["losses"]["lstm_crf_ner"] > 0 and "ents_f" in rows[0]["scores"]


@pytest.mark.slow
def test_code_reaches_the_reader_the_workers_and_report(tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "spacy", "lstm-crf", *words, "--code", "code_file.py"]
        subprocess.run(command, cwd=tmp_path, check=True)

    (tmp_path / "code_file.py").write_text(CODE)
    changes = {"components.sentencizer": {"factory": "shout"}, "training.max_steps": 100}
    changes["initialize.before_init"] = {"@callbacks": "split_at_hash"}
    own_config(tmp_path / "own.cfg", **changes)
    made = [(f"{text} Ref#Oslo", [(len(text) + 5, len(text) + 9, "LOC")]) for text, _ in pairs(10)]
    write_jsonl(tmp_path / "data.jsonl", made)
    run("train", "data.jsonl", "--config", "own.cfg", "--cores", "2", "--no-curve", "-o", "out")
    run("report", "out", "data.jsonl", "-o", "report")
    for folder in ("out/report", "report"):
        assert srsly.read_json(tmp_path / folder / "report.json")["total"]["correct"] == 10


@pytest.mark.slow
def test_functions_that_only_this_program_has_are_used_without_workers(monkeypatch, capsys):
    monkeypatch.setattr(trainer, "_FEWEST_STEPS_FOR_PROCESSES", 0)
    calls = []
    spacy.registry.callbacks.register("test.local", func=lambda: lambda *_: calls.append(1))
    settings = {"training.max_steps": 2, "training.before_update": {"@callbacks": "test.local"}}
    spacy_lstm_crf.train(pairs(10), overrides=TINY | settings, curve=False, cores=2)
    assert len(calls) == 6 * 3 and "give it as `code`" in capsys.readouterr().out
