"""`pretrain`: an encoder that has learned to predict a transformer's states on raw text."""

import os
from contextlib import closing
from pathlib import Path

import joblib
from spacy import util
from spacy.language import Language
from thinc.api import fix_random_seed

from ..corpus.language import tokenize_usable
from ..errors import InputError
from ..files import check_outputs, digest, protect_inputs, remove_if_ours, replacing_folder
from ..loading import Pipeline, use_gpu
from ..models.vectors import vector_width
from ..nn import require_torch
from ..pipeline import save_pipeline
from ..progress import Console
from ..teaching.huggingface.states import StateWriter
from ..teaching.passages import Sample, Texts, count_words, cut_passages, each_text
from ..teaching.pretraining import fit_encoder
from ..training.presets import preset_config
from ..training.sizing import count_steps
from ..training.warm_start import PRETRAINING, encoders_of
from ..vectors.folders import pipeline_folder
from ..vectors.loading import as_pipeline, load_vectors

# The states of this many words take about 1.5 GB on disk.
MAX_WORDS = 3_000_000
_PASSAGES_IN_SHARD = 128
# The steps for 200,000 words. They grow more slowly than the text does, as in `train`.
_STEPS = 2400


def pretrain(
    text: Texts,
    *,
    teacher: str | os.PathLike,
    output: str | os.PathLike,
    vectors: Pipeline | None = None,
    lang: str | None = None,
    preset: str = "default",
    layer: int | None = None,
    max_words: int = MAX_WORDS,
    steps: int | None = None,
    text_field: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    cores: int | None = None,
    gpu_id: int = -1,
    force: bool = False,
    quiet: bool = False,
) -> Language:
    """Pretrain an encoder on raw text, as `spacy lstm-crf pretrain` does. It needs no labels.

    text, text_field, encoding: Raw text as a path, strings or `Doc`s, and how to read a file.
    teacher: A Hugging Face encoder or tagger, by its name or folder.
    output: The folder for the teacher's states and for `model-best`. It then serves as `init`.
        A run that was killed goes on from what is there.
    vectors, preset: The word vectors and the encoder's sizes, as for `train`.
    lang: The language, if it is not that of the vectors' pipeline or else English.
    layer: The teacher's layer to predict, from 1. The default is at two thirds of its depth.
    max_words, steps: How much of the text to sample, and how long to train if not as suits that.
    seed, cores, gpu_id, force, quiet: As for `train`.

    Returns a pipeline whose `tok2vec` is the encoder. Raises `InputError` on bad input.
    """
    for flag, value in {"--max-words": max_words, "--steps": steps, "--cores": cores}.items():
        if value is not None and value < 1:
            raise InputError(f"{flag} must be at least 1, not {value}.")
    require_torch()
    use_gpu(gpu_id)
    folder, console = Path(output).expanduser(), Console(quiet)
    with protect_inputs(text, teacher, vectors):
        check_outputs(folder, "model-best", "states")
        if (folder / "model-best").exists() and not force:
            raise InputError(f"{folder} already has a pipeline. Pass --force to replace it.")
        threads = cores or joblib.cpu_count(only_physical_cores=True)
        name = os.path.expanduser(teacher)
        writer = StateWriter(name, folder / "states", layer=layer, gpu_id=gpu_id, threads=threads)
        fix_random_seed(seed)
        nlp = _untrained(preset, lang, vectors, folder)
        passages = cut_passages(each_text(text, text_field=text_field, encoding=encoding))
        with closing(Sample(passages, max_words)) as sample:
            shards = _write_states(sample, nlp, writer, console)
        steps = steps or count_steps(_STEPS, sample.n_words)
        # A checkpoint serves only a run with the same states, settings and vectors.
        key = digest([shard.name for shard in shards], steps, encoders_of(nlp)[0].to_bytes())
        checkpoint = folder / "states" / f"{key}.checkpoint"
        with console.progress("Training the encoder") as update:
            for step in fit_encoder(nlp, shards, steps=steps, checkpoint=checkpoint):
                update(step / steps)
        nlp.meta[PRETRAINING] = {"layer": writer.layer, "words": sample.n_words, "steps": steps}
        with replacing_folder(folder / "model-best") as partial:
            save_pipeline(nlp, partial)
        remove_if_ours(checkpoint, kind="states")
    console.say(f"Train from it with: spacy lstm-crf train DATA --init {folder} --lang {nlp.lang}")
    return nlp


def _untrained(preset: str, lang: str | None, vectors: Pipeline | None, folder: Path) -> Language:
    """A pipeline with the preset's tokenizer, the vectors, and the preset's encoder by itself."""
    if preset == "transformer":
        raise InputError("The preset 'transformer' has no encoder of ours to pretrain.")
    if isinstance(vectors, Language):
        if not vector_width(vectors.vocab):
            raise InputError("--vectors names a pipeline that has no word vectors.")
        lang = lang or vectors.lang
    elif vectors:
        vectors = as_pipeline(os.path.expanduser(vectors), lang or "en", folder / "vectors")
        lang = lang or util.get_model_meta(pipeline_folder(vectors))["lang"]
    config = preset_config(preset, lang=lang or "en")
    encoder = config["components"]["lstm_crf_ner"]["model"]["tok2vec"]
    nlp = util.load_model_from_config(config, exclude=["lstm_crf_ner"])
    if isinstance(vectors, Language):
        nlp.vocab.from_bytes(vectors.vocab.to_bytes(exclude=["lookups"]))
    elif vectors:
        load_vectors(nlp, str(vectors))
    nlp.add_pipe("tok2vec", config={"model": encoder})
    nlp.initialize()
    return nlp


def _write_states(
    sample: Sample, nlp: Language, writer: StateWriter, console: Console
) -> list[Path]:
    shards, n_words = [], 0
    with console.progress(f"The teacher reads {sample.n_words:,} words") as update:
        for passages in util.minibatch(sample, _PASSAGES_IN_SHARD):
            if docs := tokenize_usable(passages, nlp):
                shards.append(writer.write(docs))
            n_words += sum(map(count_words, passages))
            update(n_words / sample.n_words)
    if not shards:
        raise InputError("The text has no words to learn from.")
    return shards
