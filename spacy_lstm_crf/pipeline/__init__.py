"""The `lstm_crf_ner` component: Docs to constraints, and tags to entities."""

from .factory import make_lstm_crf_ner
from .recognizer import LSTMCRFRecognizer

__all__ = ["LSTMCRFRecognizer", "make_lstm_crf_ner"]
