import importlib
import shutil
import sys
from dataclasses import dataclass

import spacy
from spacy.tokens import DocBin
from weasel.cli import run as weasel_run
from weasel.util import parse_config_overrides

from project.scripts._cli import CHECKOUT, run_script, run_spacy


@dataclass
class Run:
    status: int
    output: str
    steps: list[str]


class Project:
    """`spacy project run` in a folder of its own. The steps run in this process, for speed."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.monkeypatch, self.capsys = folder, monkeypatch, capsys
        (folder / "project").mkdir(parents=True)
        (folder / "project" / "data").symlink_to(CHECKOUT / "project" / "data")
        shutil.copy(CHECKOUT / "project.yml", folder)
        monkeypatch.setattr(weasel_run, "run_command", self._run_step)

    def run(self, command, *arguments, **variables):
        words = [word for name, value in variables.items() for word in (f"--vars.{name}", value)]
        overrides = parse_config_overrides([*arguments, *map(str, words)])
        self.steps, status = [], 0
        try:
            weasel_run.project_run(self.folder, command, overrides=overrides)
        except SystemExit as end:
            status = end.code
        return Run(status, " ".join("".join(self.capsys.readouterr()).split()), self.steps)

    def texts(self, part):
        docs = DocBin().from_disk(self.folder / "corpus" / f"{part}.spacy")
        return [doc.text.strip() for doc in docs.get_docs(spacy.blank("en").vocab)]

    def _run_step(self, command, capture):
        python, flag, module, *args = command
        assert (python, flag) == (sys.executable, "-m")
        if module == "spacy":
            self.steps.append(args[1])
            return run_spacy(*args)
        self.steps.append(module.rpartition(".")[2])
        self.monkeypatch.setattr(sys, "argv", [module, *args])
        try:
            run_script(importlib.import_module(module).main)
        except SystemExit as end:
            if end.code:
                raise


def write_conll(path, names, *, one_document=False):
    """One sentence, "We met NAME.", for each name."""
    start = "" if one_document else "-DOCSTART- O\n\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{start}We O\nmet O\n{name} B-PERSON\n. O\n\n" for name in names)
    path.write_text("-DOCSTART- O\n\n" * one_document + rows, encoding="utf-8")
    return path


def names(prefix, number):
    return [f"{prefix}{i}" for i in range(number)]


def sentences(prefix, number):
    return [f"We met {name}." for name in names(prefix, number)]
