"""GLiNER (Zaratiana et al. 2024) as a teacher: a small model that finds labels by their names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy
import srsly

from ..errors import InputError
from ..files import digest
from ..writing_systems import UNSPACED
from .protocol import Answer, LabelGuide, ScoredSpan, TeacherContext

_CONFIG = "gliner_config.json"
_MIN_ENTITY_PROB, _MIN_CANDIDATE_PROB = 0.5, 0.05
_MAX_WORDS_IN_NAME = 5
# GLiNER's encoders were trained on at most this many subwords, even where they accept more.
_MOST_SUBWORDS = 512
# GLiNER's usual words, but for scripts with no spaces, where it would take a clause as one word.
_LETTERS = rf"[^\W{UNSPACED}]+"
_WORD = re.compile(rf"{_LETTERS}(?:-{_LETTERS})*|\S")
# A description's first phrase, without its article.
_FIRST_PHRASE = re.compile(r"\s*(?:(?:an?|the)\s+)?([^,.:;(]*)", re.IGNORECASE)
# The settings that name each network inside a GLiNER model, and that may hold a copy of its config.
_BACKBONES = {
    "model_name": "encoder_config",
    "labels_encoder": "labels_encoder_config",
    "labels_decoder": "labels_decoder_config",
}


def names_for(labels: Mapping[str, LabelGuide]) -> dict[str, str]:
    """Each label, under the name by which GLiNER is asked for it.

    GLiNER was trained on short names in lower case, such as "person". So the name is the first
    phrase of the description if that is short and unique, and otherwise the label itself.
    """
    phrases = {
        label: " ".join(_FIRST_PHRASE.findall(guide.description)[0].lower().split())
        for label, guide in labels.items()
    }
    names: dict[str, str] = {}
    for label, phrase in sorted(phrases.items()):
        is_unique = list(phrases.values()).count(phrase) == 1
        is_usable = is_unique and 0 < len(phrase.split()) <= _MAX_WORDS_IN_NAME
        name = phrase if is_usable else label.lower().replace("_", " ")
        if name in names:
            raise InputError(
                f"GLiNER would know both {names[name]} and {label} as {name!r}. Start their "
                "descriptions with different words."
            )
        names[name] = label
    return names


class GLiNERTeacher:
    """The `Teacher` of `gliner:NAME`. Its weights are loaded when it gets its first text.

    name: The model's folder, or its name on the Hub.
    context: Gives the labels, the threads and the GPU.
    """

    is_complete = True

    def __init__(self, name: str, context: TeacherContext) -> None:
        if not context.labels:
            raise InputError("GLiNER has no labels to find. List them in a file for --labels.")
        if find_spec("gliner") is None:
            raise InputError("GLiNER needs `gliner`. Run: pip install 'spacy-lstm-crf[gliner]'")
        from huggingface_hub import hf_hub_download

        self._name, self._context = name, context
        self._label_of = names_for(context.labels)
        self.labels = frozenset(context.labels)
        is_folder = Path(name).is_dir()
        with self._explaining():
            path = Path(name, _CONFIG) if is_folder else Path(hf_hub_download(name, _CONFIG))
            self._config: Any = srsly.read_json(path)
        # The Hub's cache has a folder for each commit.
        self._commit = None if is_folder else path.parent.name
        self.key = digest("gliner-2", self._commit or Path(name), self._label_of)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The Hub, gliner and each architecture have their own.
            raise InputError(f"The teacher 'gliner:{self._name}' does not load. {error}") from error

    @cached_property
    def _model(self) -> Any:
        context = self._context
        with self._explaining():
            from gliner import GLiNER

            self._refuse_own_code()
            device = f"cuda:{context.gpu_id}" if context.gpu_id >= 0 else "cpu"
            options = {"revision": self._commit, "map_location": device}
            try:
                model = GLiNER.from_pretrained(self._name, strict=True, **options)
            except RuntimeError as error:
                # A missing weight would stay random. A spare one, as older files have, is harmless.
                if "Missing key" in str(error):
                    raise ValueError(f"Its file lacks weights. {str(error)[:300]}") from None
                model = GLiNER.from_pretrained(self._name, **options)
        if model.config.words_splitter_type == "whitespace":
            model.data_processor.words_splitter = _split_words
        asked = ", ".join(f"{name!r} ({label})" for name, label in self._label_of.items())
        context.console.say(f"GLiNER looks for {asked}.")
        return model

    def _refuse_own_code(self) -> None:
        """The gliner package runs any code that a network's config points to, without asking."""
        from transformers import PretrainedConfig

        for name_key, config_key in _BACKBONES.items():
            config, name = self._config.get(config_key), self._config.get(name_key)
            if name and not config:
                config, _ = PretrainedConfig.get_config_dict(name)
            if config and config.get("auto_map"):
                raise ValueError("It comes with code of its own, which is never run.")

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield each text's entities, and its candidates with a probability of 0.05 or more."""
        from ..nn.threads import using_threads

        texts, model = list(texts), self._model
        windows = [(n, *window) for n, text in enumerate(texts) for window in self._windows(text)]
        parts = [texts[n][start:end] for n, start, end, _ in windows]
        with using_threads(self._context.threads):
            results = model.inference(parts, list(self._label_of), threshold=_MIN_CANDIDATE_PROB)
        if isinstance(results, tuple):  # A model that also finds relations returns those second.
            results = results[0]
        answers: list[list[ScoredSpan]] = [[] for _ in texts]
        for (n, offset, _, middle), entities in zip(windows, results, strict=True):
            spans = (self._span(entity, offset) for entity in entities)
            answers[n] += [span for span in spans if span.start in middle]
        yield from answers

    def _span(self, entity: dict[str, Any], offset: int) -> ScoredSpan:
        start, end, prob = offset + entity["start"], offset + entity["end"], entity["score"]
        label = self._label_of[entity["label"]]
        return ScoredSpan(start, end, label, round(prob, 4), is_candidate=prob < _MIN_ENTITY_PROB)

    def _windows(self, text: str) -> Iterator[tuple[int, int, range]]:
        """The start and end of each window, and the offsets of its middle part.

        GLiNER silently ignores what is past its limit in words, or its encoder's in subwords, so a
        window fits within both. The middle parts tile the text, and a span is taken from the
        window in whose middle it starts.
        """
        processor = self._model.data_processor
        if not (words := list(processor.words_splitter(text))):
            return
        strings, starts, ends = zip(*words, strict=True)
        tokenizer = processor.transformer_tokenizer
        # The names come before the text, each with a marker, among three special tokens.
        room = min(tokenizer.model_max_length, _MOST_SUBWORDS) - 3
        room -= sum(len(tokenizer.tokenize(name)) + 2 for name in self._label_of)
        if room < 16:
            raise InputError("The labels' names leave GLiNER no room for text. Give it fewer.")
        encoded = tokenizer(
            list(strings), is_split_into_words=True, add_special_tokens=False, verbose=False
        )
        n_subwords = numpy.bincount(numpy.array(encoded.word_ids(), int), minlength=len(words))
        # In these units a window has a size of 1, of which a margin on either side takes an eighth.
        sizes = numpy.maximum(n_subwords / room, 2 / self._model.config.max_len)
        bounds = numpy.append(0, sizes.cumsum())
        first = 0
        while first < len(words):
            last = max(first + 1, int(bounds.searchsorted(bounds[first] + 3 / 4, "right")) - 1)
            before = bounds.searchsorted(bounds[first] - 1 / 8)
            after = bounds.searchsorted(bounds[last] + 1 / 8, "right") - 1
            yield starts[before], ends[after - 1], range(starts[first], ends[last - 1])
            first = last


def _split_words(text: str) -> Iterator[tuple[str, int, int]]:
    return ((word[0], *word.span()) for word in _WORD.finditer(text))
