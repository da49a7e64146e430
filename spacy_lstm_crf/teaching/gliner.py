"""GLiNER (Zaratiana et al. 2024) as a teacher: a small model that finds labels by their names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import srsly
from spacy.util import minibatch

from ..errors import InputError
from ..files import digest
from .protocol import Answer, LabelGuide, ScoredSpan, TeacherContext

_CONFIG = "gliner_config.json"
_MIN_ENTITY_PROB, _MIN_CANDIDATE_PROB = 0.5, 0.05
_MAX_WORDS_IN_NAME = 5
# A description's first phrase, without its article.
_FIRST_PHRASE = re.compile(r"\s*(?:(?:an?|the)\s+)?([^,.:;(]*)", re.IGNORECASE)
# The settings that name each network inside a GLiNER model, and that may hold a copy of its config.
_BACKBONES = {
    "model_name": "encoder_config",
    "labels_encoder": "labels_encoder_config",
    "labels_decoder": "labels_decoder_config",
}


def build_teacher(name: str, context: TeacherContext) -> "GLiNERTeacher":
    """Build the teacher `gliner:NAME`. Its weights are loaded when it gets its first text.

    name: The model's folder, or its name on the Hub.
    context: Gives the labels, the threads and the GPU.

    Raises `InputError` if there are no labels, or if the model cannot be used.
    """
    if not context.labels:
        raise InputError(
            f"The teacher 'gliner:{name}' has no labels to find. List them in a file, and pass it "
            "as --labels."
        )
    if find_spec("gliner") is None:
        raise InputError("This teacher needs `gliner`. Run: pip install 'spacy-lstm-crf[gliner]'")
    return GLiNERTeacher(name, context)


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
    """A `Teacher` that runs the GLiNER model `name` over overlapping windows of each text."""

    is_complete = True

    def __init__(self, name: str, context: TeacherContext) -> None:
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
        self.key = digest("gliner", self._commit or Path(name), self._label_of)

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
            model = GLiNER.from_pretrained(self._name, revision=self._commit, map_location=device)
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

        for batch in minibatch(texts, 64):
            windows = [list(self._windows(text)) for text in batch]
            parts = [
                text[start:end]
                for text, own in zip(batch, windows, strict=True)
                for start, end, _ in own
            ]
            model, names = self._model, list(self._label_of)
            with using_threads(self._context.threads):
                found = iter(model.inference(parts, names, threshold=_MIN_CANDIDATE_PROB))
            for own in windows:
                spans = [
                    ScoredSpan(
                        start + each["start"],
                        start + each["end"],
                        self._label_of[each["label"]],
                        round(each["score"], 4),
                    )
                    for (start, _, middle), entities in zip(own, found, strict=False)
                    for each in entities
                    if start + each["start"] in middle
                ]
                yield _choose_entities(spans)

    def _windows(self, text: str) -> Iterator[tuple[int, int, range]]:
        """The start and end of each window, and the offsets of its middle part.

        GLiNER ignores all but the start of a long text. The windows are half of its limit in words,
        because its encoder has a limit in subwords too. Their middle parts tile the text, and a
        span is taken from the window in whose middle it starts.
        """
        words = list(self._model.data_processor.words_splitter(text))
        margin = max(1, self._model.config.max_len // 16)
        step = 6 * margin
        starts = [start for _, start, _ in words] + [len(text)]
        for first in range(0, len(words), step):
            last = min(first + step, len(words))
            end = words[min(last + margin, len(words)) - 1][2]
            yield starts[max(0, first - margin)], end, range(starts[first], starts[last])


def _choose_entities(spans: list[ScoredSpan]) -> list[ScoredSpan]:
    """Mark as candidates the spans that are unlikely, or that overlap a likelier one."""
    taken: set[int] = set()
    marked = []
    for span in sorted(spans, key=lambda span: -span.prob):
        characters = range(span.start, span.end)
        is_entity = span.prob >= _MIN_ENTITY_PROB and taken.isdisjoint(characters)
        if is_entity:
            taken.update(characters)
        marked.append(span._replace(is_candidate=not is_entity))
    return sorted(marked)
