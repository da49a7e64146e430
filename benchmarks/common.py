"""What the benchmarks share: their folders, their results and how they score."""

import gzip
import os
import platform
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_lstm_crf.annotation import without_annotation
from spacy_lstm_crf.corpus import blank_pipeline, read_corpus
from spacy_lstm_crf.evaluation.comparison import Comparison, compare
from spacy_lstm_crf.evaluation.confidence import expected_calibration_error
from spacy_lstm_crf.evaluation.scores import total
from spacy_lstm_crf.kernels.tile import HAS_VNNI

RESULTS = Path(__file__).parent / "results"
RUNS = Path(os.environ.get("LSTM_CRF_RUNS", Path(__file__).parent / "runs")).resolve()
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def read_texts(path: Path, n_words: int) -> list[str]:
    """The first lines of a text file, which may be gzipped, until they have `n_words` words."""
    texts = []
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        for line in filter(str.strip, file):
            texts.append(line.rstrip("\n"))
            if (n_words := n_words - len(line.split())) <= 0:
                break
    return texts


def data_path(corpus: str, part: str) -> Path:
    return RUNS / corpus / f"{part}.spacy"


def model_path(corpus: str, system: str, seed: int = 0) -> Path:
    return RUNS / corpus / f"{system}-{seed}" / "model-best"


def read_docs(corpus: str, part: str, vocab: Vocab) -> list[Doc]:
    return list(DocBin().from_disk(data_path(corpus, part)).get_docs(vocab))


def write_docs(corpus: str, part: str, docs: Sequence[Doc]) -> None:
    data_path(corpus, part).parent.mkdir(parents=True, exist_ok=True)
    DocBin(docs=docs).to_disk(data_path(corpus, part))


def read_files(paths: Sequence[Path] | None, lang: str) -> Iterator[tuple[str, list[Doc]]]:
    """The name and the docs of each of a corpus's three parts, if their files are given."""
    for part, path in zip(("train", "dev", "test"), paths or (), strict=False):
        yield part, read_corpus(path, blank_pipeline(lang)).docs


def calibration_error(comparisons: Iterable[Comparison]) -> float:
    outcomes = [outcome for comparison in comparisons for outcome in comparison.outcomes]
    return round(expected_calibration_error(outcomes) or 0.0, 4)


def sentences(docs: Sequence[Doc]) -> list[Doc]:
    return [sentence.as_doc() for doc in docs for sentence in doc.sents]


def f1(nlp: Language, gold: Sequence[Doc], inputs: Sequence[Doc] | None = None) -> float:
    """Entity F1 in per cent. The inputs default to the gold tokens and sentence starts."""
    inputs = inputs or [without_annotation(doc) for doc in gold]
    pairs = zip(gold, nlp.pipe(inputs), strict=True)
    return round(100 * total(compare(*pair).counts for pair in pairs).f1, 2)


def load_result(name: str) -> dict[str, Any]:
    path = RESULTS / f"{name}.json"
    return dict(srsly.read_json(path)) if path.exists() else {}


def save_result(name: str, values: dict[str, Any]) -> None:
    """Merge `values` into results/NAME.json, and print them."""
    RESULTS.mkdir(exist_ok=True)
    srsly.write_json(RESULTS / f"{name}.json", load_result(name) | values)
    print(srsly.json_dumps(values, indent=2))


def machine() -> str:
    cpu = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        cpu = names[0].split(":")[1].strip() if names else cpu
    packages = ", ".join(f"{name} {version(name)}" for name in ("spacy", "torch", "numba"))
    cpu += " with AVX-512 VNNI" if HAS_VNNI else " with no VNNI"
    return f"{cpu}, {os.cpu_count()} cores; {packages}"
