"""MkDocs hooks that give the site the layout of the repository.

The README is then the home page, and one relative link works both on the site and in a clone.
"""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE_DOCS = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "LICENSE",
    "project/data/README.md",
    "spacy_lstm_crf/training/pretrained/NOTICE.md",
]


def on_config(config: Any) -> None:
    """List under Guides each page of docs/ that mkdocs.yml does not place."""
    sections = {title: pages for entry in config.nav for title, pages in entry.items()}
    for path in sorted(ROOT.glob("docs/*.md")):
        if (page := f"docs/{path.name}") not in str(config.nav):
            sections["Guides"].append(page)


def on_files(files: Files, config: Any) -> Files:
    """Move the files of docs/ into a folder of that name, and add those outside it."""
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [f"docs/{file.src_uri}" for file in files if file.src_dir == config.docs_dir]
    options = str(ROOT), config.site_dir, config.use_directory_urls
    return Files([*of_theme, *(File(path, *options) for path in [*OUTSIDE_DOCS, *paths])])
