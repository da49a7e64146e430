"""Every kind of teacher, as a spaCy pipeline that sets entities."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.audit import count_labels
from ..corpus.language import tokenize_usable
from ..errors import InputError
from ..files import digest, replacing_folder
from ..pipeline import LSTMCRFRecognizer
from ..progress import Console, duration
from .huggingface.component import HubTeacher, gpu_in_use
from .huggingface.tags import gold_tags, iob_tags, labels_of, visible_words

if TYPE_CHECKING:
    from .huggingface.fine_tuning import TaggedText
    from .huggingface.tagger import PretrainedTagger

SELF = "self"
CANDIDATES = "teacher_candidates"
_PASSAGES_FOR_LABELS = 200
# Fine-tuning on a word takes about this many times as long as labelling it.
_COST_OF_TUNING = 2.5


class Teacher:
    """A pipeline that sets entities, and a key that changes if what it finds may have changed."""

    def __init__(self, nlp: Language | None, key: str, *, threads: int = 1) -> None:
        self.nlp, self.key = nlp, key
        self._pipes = nlp.pipeline if nlp else []
        self.set_threads(threads)

    def set_threads(self, number: int) -> None:
        for _, pipe in self._pipes:
            if isinstance(pipe, HubTeacher):
                pipe.threads = number

    def find(self, passages: Sequence[str]) -> list[Doc]:
        """The passages with entities, and with their rivals in `CANDIDATES` where we have those.

        A passage that the tokenizer refuses is left out.
        """
        nlp = cast(Language, self.nlp)
        docs = tokenize_usable(passages, nlp)
        ours = [pipe for _, pipe in self._pipes if isinstance(pipe, HubTeacher | LSTMCRFRecognizer)]
        keys = [pipe.spans_key for pipe in ours]
        try:
            for pipe in ours:
                pipe.spans_key = CANDIDATES
            return list(nlp.pipe(docs))
        finally:
            for pipe, key in zip(ours, keys, strict=True):
                pipe.spans_key = key

    def find_labels(self, passages: Sequence[str]) -> set[str]:
        """The labels that its components declare or, if one does not, that it also finds here."""
        nlp = cast(Language, self.nlp)
        declared = [
            getattr(pipe, "labels", ())
            for name, pipe in self._pipes
            if "doc.ents" in nlp.get_pipe_meta(name).assigns
        ]
        tried = [] if declared and all(declared) else self.find(passages[:_PASSAGES_FOR_LABELS])
        return {label for own in declared for label in own} | set(count_labels(tried))


class Recorded(Teacher):
    """A teacher that ran elsewhere, of which only the docs that it labelled are here."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        super().__init__(None, "recorded")
        self._docs = {doc.text: doc for doc in docs}
        self.passages = list(self._docs)

    def find(self, passages: Sequence[str]) -> list[Doc]:
        return [self._docs[passage] for passage in passages]

    def find_labels(self, passages: Sequence[str]) -> set[str]:
        return set(count_labels(self._docs.values()))


def is_pipeline(name: str) -> bool:
    """Whether `name` is an installed spaCy pipeline or the folder of one."""
    return (Path(name) / "config.cfg").is_file() or name in spacy.util.get_installed_models()


def needs_labels(name: str) -> bool:
    """Whether the teacher must first learn from labelled data. Refuses one that cannot load."""
    if name == SELF or is_pipeline(name):
        return name == SELF
    from .huggingface.tagger import read_config

    architectures = read_config(name).architectures or ()
    return not any(kind.endswith("ForTokenClassification") for kind in architectures)


def load_teacher(name: str, folder: Path, *, lang: str, threads: int) -> Teacher:
    """A spaCy pipeline, or a Hugging Face tagger, which is also saved in `folder` as a pipeline."""
    if not is_pipeline(name):
        from .huggingface.tagger import PretrainedTagger

        key = digest(_revision(name), lang)
        if _saved_key(folder) != key:
            tagger = PretrainedTagger(name)
            if not labels_of(tagger.tags) or "LABEL_0" in tagger.tags:
                raise InputError(f"The teacher {name!r} does not name its tags in `id2label`.")
            _save(tagger, folder, key, lang=lang, strict=False)
        return _load_saved(folder, threads)
    try:
        nlp = spacy.load(name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"The teacher {name!r} does not load. {error}") from error
    return Teacher(nlp, digest(Path(nlp.path)), threads=threads)


def tune_teacher(
    name: str,
    docs: Sequence[Doc],
    folder: Path,
    *,
    lang: str,
    seed: int,
    threads: int,
    n_words_to_label: int,
    console: Console,
) -> Teacher:
    """Fine-tune the Hugging Face encoder `name` on `docs`, and save it in `folder` as a pipeline.

    A teacher that is there already, made of the same, is used as it is. A killed run goes on from
    its checkpoint. `n_words_to_label` serves only to say how long the teacher's work will take.
    """
    from .huggingface.fine_tuning import UNKNOWN_TAG, Recipe, TaggedText, fine_tune
    from .huggingface.tagger import PretrainedTagger

    tags = iob_tags(sorted({ent.label_ for doc in docs for ent in doc.ents}))
    texts = []
    for doc in docs:
        places, words, breaks = visible_words(doc)
        texts.append(TaggedText(words, breaks, gold_tags(doc, tags, UNKNOWN_TAG)[places]))
    recipe = Recipe()
    lessons = [(text.words, text.breaks.tolist(), text.tags.tolist()) for text in texts]
    key = digest(_revision(name), lang, tags, lessons, recipe, seed)
    checkpoint = folder.with_name(f"{folder.name}-{key}.checkpoint")
    if _saved_key(folder) == key:
        console.say(f"The teacher in {folder} has already learned from these labels.")
        return _load_saved(folder, threads)
    tagger = PretrainedTagger(name, tags=tags, gpu_id=gpu_in_use())
    n_words = sum(len(text.words) for text in texts)
    seconds_for_word = _seconds_for_word(tagger, texts, threads)
    tuning = seconds_for_word * _COST_OF_TUNING * n_words * recipe.n_epochs(n_words)
    console.say(
        f"The teacher will take {duration(tuning)} to learn, and "
        f"{duration(seconds_for_word * n_words_to_label)} to label the text."
    )
    if checkpoint.exists():
        console.say("It goes on from where the last run stopped.")
    with console.progress("Fine-tuning the teacher") as update:
        steps = fine_tune(tagger, texts, checkpoint, recipe=recipe, seed=seed, threads=threads)
        for done, total in steps:
            update(done / total)
    _save(tagger, folder, key, lang=lang, strict=True)
    for finished in folder.parent.glob(f"{folder.name}-*.checkpoint"):
        finished.unlink()
    return _load_saved(folder, threads)


def _seconds_for_word(
    tagger: "PretrainedTagger", texts: Sequence["TaggedText"], threads: int
) -> float:
    passages = [each for text in texts[:50] for each in tagger.passages(text.words, text.breaks)]
    sample = passages[: 8 * threads]
    tagger.predict(sample[:1])  # Packs the weights, and perhaps compiles.
    start = time.perf_counter()
    tagger.predict(sample, threads=threads)
    return (time.perf_counter() - start) / sum(len(passage.firsts) for passage in sample)


def _revision(name: str) -> Path | tuple[str, str]:
    from transformers.utils import cached_file

    if Path(name).is_dir():
        return Path(name)
    # The Hub's cache has a folder for each commit.
    return name, Path(str(cached_file(name, "config.json"))).parent.name


def _saved_key(folder: Path) -> str | None:
    meta = folder / "meta.json"
    return spacy.util.load_meta(meta).get("teacher_key") if meta.is_file() else None


def _save(tagger: "PretrainedTagger", folder: Path, key: str, *, lang: str, strict: bool) -> None:
    nlp = spacy.blank(lang, meta={"name": "teacher", "teacher_key": key})
    cast(HubTeacher, nlp.add_pipe("lstm_crf_teacher", config={"strict": strict})).tagger = tagger
    with replacing_folder(folder) as partial:
        nlp.to_disk(partial)


def _load_saved(folder: Path, threads: int) -> Teacher:
    nlp = spacy.load(folder)
    return Teacher(nlp, nlp.meta["teacher_key"], threads=threads)
