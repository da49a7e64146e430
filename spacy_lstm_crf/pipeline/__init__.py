"""The components `lstm_crf_ner` and `lstm_crf_spans`: Docs to constraints, and tags to spans."""

from .base import CRFPipe
from .factory import make_lstm_crf_ner, make_lstm_crf_spans
from .recognizer import LSTMCRFRecognizer
from .span_recognizer import LSTMCRFSpanRecognizer, spans_key_of

__all__ = [
    "CRFPipe",
    "LSTMCRFRecognizer",
    "LSTMCRFSpanRecognizer",
    "make_lstm_crf_ner",
    "make_lstm_crf_spans",
    "spans_key_of",
]
