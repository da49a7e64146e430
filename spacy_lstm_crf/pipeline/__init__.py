"""The components `lstm_crf_ner` and `lstm_crf_spans`: Docs to constraints, and tags to spans."""

from .base import CRFPipe, entity_labels
from .factory import make_lstm_crf_ner, make_lstm_crf_spans
from .recognizer import LSTMCRFRecognizer
from .rules import Rule, RuleMatcher, add_rules, make_lstm_crf_rules
from .span_recognizer import LSTMCRFSpanRecognizer, spans_key_of
from .strings import create_string_dropper, save_pipeline

__all__ = [
    "CRFPipe",
    "LSTMCRFRecognizer",
    "LSTMCRFSpanRecognizer",
    "Rule",
    "RuleMatcher",
    "add_rules",
    "create_string_dropper",
    "entity_labels",
    "make_lstm_crf_ner",
    "make_lstm_crf_rules",
    "make_lstm_crf_spans",
    "save_pipeline",
    "spans_key_of",
]
