"""The factories, their defaults, and what they change in the pipeline that they join."""

import re
from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from thinc.api import Model

from .. import __version__
from ..errors import InputError
from ..models import TagScores
from .by_label import ByLabel
from .recognizer import LSTMCRFRecognizer
from .span_recognizer import LSTMCRFSpanRecognizer

PLUGIN = "spacy-lstm-crf"
# How many whitespace-separated chunks spaCy's tokenizer caches: by default, and in our pipelines.
_DEFAULT_CACHE_SIZE, _CACHE_SIZE = 10_000, 200_000


def require_plugin(nlp: Language) -> None:
    """Make `nlp` require this version of the plugin or any later one, beside its other needs.

    Left to itself, `spacy package` would refuse the plugin's next minor version.
    """
    lines = nlp.meta.get("requirements", ())
    others = [line for line in lines if not re.match(rf"{PLUGIN}(?![\w.-])", line)]
    extra = "[ja]" if nlp.lang == "ja" else ""
    # A requirement with `>=` may not have a local version, such as the server wheel's "+server".
    version = __version__.partition("+")[0]
    nlp.meta["requirements"] = [*others, f"{PLUGIN}{extra}>={version}"]


def _enlarge_tokenizer_cache(nlp: Language) -> None:
    """With spaCy's default, the tokenizer would take longer than our components do."""
    tokenizer: Any = nlp.tokenizer
    if isinstance(tokenizer, Tokenizer) and tokenizer.max_cache_size == _DEFAULT_CACHE_SIZE:
        tokenizer.max_cache_size = _CACHE_SIZE


@Language.factory(
    "lstm_crf_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "span._.ner_prob"],
    default_config={
        "model": {
            "@architectures": "spacy_lstm_crf.CRFTagger.v1",
            "tok2vec": {"@architectures": "spacy_lstm_crf.BiLSTMEncoder.v1"},
        },
        "probabilities": True,
        "min_prob": 0.0,
        "recall_bias": 0.0,
        "token_threshold": None,
        "overwrite": False,
        "spans_key": None,
        "spans_min_prob": 0.05,
        "incorrect_spans_key": None,
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
        "decode_each_token": False,
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_lstm_crf_ner(
    nlp: Language,
    name: str,
    model: Model[list[Doc], TagScores],
    probabilities: bool,
    min_prob: ByLabel,
    recall_bias: ByLabel,
    overwrite: bool,
    spans_key: str | None,
    spans_min_prob: float,
    incorrect_spans_key: str | None,
    scorer: Callable | None,
    decode_each_token: bool = False,
    token_threshold: ByLabel | None = None,
    moves: Any = None,
    update_with_oracle_cut_size: int | None = None,
) -> LSTMCRFRecognizer:
    """A BiLSTM-CRF entity recogniser. docs/reference.md describes the settings.

    The last two belong to spaCy's `ner`. If they were not declared, a config that still has them
    would fail before this function could say what to change.
    """
    if moves is not None or update_with_oracle_cut_size is not None or model.name == "parser_model":
        raise InputError(
            f"'{name}' has the factory lstm_crf_ner, but the settings of spaCy's ner. Delete moves "
            "and update_with_oracle_cut_size, and delete its model block or make that a "
            "spacy_lstm_crf.CRFTagger.v1. To convert a config, run: "
            "spacy lstm-crf init-config NEW.cfg --from OLD.cfg"
        )
    require_plugin(nlp)
    _enlarge_tokenizer_cache(nlp)
    return LSTMCRFRecognizer(
        nlp.vocab,
        model,
        name,
        probabilities=probabilities,
        min_prob=min_prob,
        recall_bias=recall_bias,
        token_threshold=token_threshold,
        overwrite=overwrite,
        spans_key=spans_key,
        spans_min_prob=spans_min_prob,
        incorrect_spans_key=incorrect_spans_key,
        scorer=scorer,
        decode_each_token=decode_each_token,
    )


@Language.factory(
    "lstm_crf_spans",
    assigns=["doc.spans"],
    default_config={
        "model": {
            "@architectures": "spacy_lstm_crf.SpanCRFTagger.v1",
            "tok2vec": {"@architectures": "spacy_lstm_crf.BiLSTMEncoder.v1"},
        },
        "spans_key": "sc",
        "min_prob": 0.0,
        "recall_bias": 0.0,
        "token_threshold": None,
        "annotate_ents": False,
        "overwrite": False,
        "incorrect_spans_key": None,
        "scorer": {"@scorers": "spacy.spancat_scorer.v1"},
    },
    default_score_weights={"spans_sc_f": 1.0, "spans_sc_p": 0.0, "spans_sc_r": 0.0},
)
def make_lstm_crf_spans(
    nlp: Language,
    name: str,
    model: Model[list[Doc], TagScores],
    spans_key: str,
    min_prob: ByLabel,
    recall_bias: ByLabel,
    annotate_ents: bool,
    overwrite: bool,
    incorrect_spans_key: str | None,
    scorer: Callable | None,
    token_threshold: ByLabel | None = None,
) -> LSTMCRFSpanRecognizer:
    """A BiLSTM-CRF recogniser of nested entities. docs/reference.md describes the settings."""
    require_plugin(nlp)
    _enlarge_tokenizer_cache(nlp)
    return LSTMCRFSpanRecognizer(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        min_prob=min_prob,
        recall_bias=recall_bias,
        token_threshold=token_threshold,
        annotate_ents=annotate_ents,
        overwrite=overwrite,
        incorrect_spans_key=incorrect_spans_key,
        scorer=scorer,
    )
