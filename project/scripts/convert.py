"""Turn one, two or three annotated files into train.spacy, dev.spacy and test.spacy."""

from pathlib import Path

from spacy.tokens import Doc
from wasabi import msg

from spacy_lstm_crf.cli._reading import read_and_tell
from spacy_lstm_crf.corpus import ReadOptions, blank_pipeline, split_docs, write_docs
from spacy_lstm_crf.corpus.problems import printable
from spacy_lstm_crf.errors import InputError

from ._cli import PARTS, SAMPLE, SIZE_FILE, is_sample, run_script


def main(output: Path, lang: str = "en", train: str = "", dev: str = "", test: str = "") -> None:
    """Write train.spacy, dev.spacy and test.spacy to the folder OUTPUT."""
    targets = {part: output / f"{part}.spacy" for part in PARTS}
    sources = find_sources({"train": train, "dev": dev, "test": test})
    for part, source in sources.items():
        if any(target.resolve().is_relative_to(source.resolve()) for target in targets.values()):
            cause = (
                f"{source} is, or holds, a file that this step writes. Keep your data elsewhere."
            )
            raise InputError(printable(f"--vars.{part}: {cause}"))
    nlp = blank_pipeline(lang)
    docs = {part: read_and_tell(path, nlp, ReadOptions()).docs for part, path in sources.items()}
    for part, part_docs in split_off_missing(docs).items():
        write_docs(part_docs, targets[part])
        n_ents = sum(len(doc.ents) for doc in part_docs)
        n_tokens = sum(map(len, part_docs))
        print(f"{targets[part]}: {len(part_docs):,} docs, {n_tokens:,} tokens, {n_ents:,} entities")
        if part == "train":
            (output / SIZE_FILE).write_text(str(n_tokens), encoding="utf-8")
        if not n_ents and part != "train":
            msg.warn(f"There are no entities in {part}, so its scores will mean nothing.")


def find_sources(variables: dict[str, str]) -> dict[str, Path]:
    """The path of each part that has one. The sample's dev and test go only with its train."""
    sources = {part: Path(value).expanduser() for part, value in variables.items() if value}
    if "train" not in sources:
        raise InputError("--vars.train is empty. Name a file or a folder of annotations.")
    for part, path in sources.items():
        if not path.exists():
            hint = "" if path.is_absolute() else f" A relative path starts from {Path.cwd()}."
            raise InputError(printable(f"--vars.{part}: there is no file or folder {path}.{hint}"))
    if not is_sample(sources["train"]):
        return sources
    msg.info("Training on the sample, which is model-written and model-labelled.")
    return SAMPLE | sources


def split_off_missing(given: dict[str, list[Doc]]) -> dict[str, list[Doc]]:
    """Take dev and test out of train where they are not given. One that is given stays whole."""
    missing = [part for part in PARTS if part not in given]
    if not missing:
        return given
    # The seed is not the training seed, so that runs with different seeds share their test set.
    split = dict(zip(PARTS, split_docs(given["train"], seed=0), strict=True))
    spare = [doc for part in PARTS if part not in missing for doc in split[part]]
    unit = "document" if any(doc is spare[0] for doc in given["train"]) else "sentence"
    msg.info(
        f"No {' or '.join(missing)} data was given: split a tenth off train for "
        f"{'each' if len(missing) > 1 else 'it'}, by {unit}, with a fixed seed."
    )
    return split | given | {"train": spare}


if __name__ == "__main__":
    run_script(main)
