"""What `spacy train` uses around the component: a reader, a batcher and calibration."""

from .batcher import create_batcher
from .calibration import create_calibrator
from .reader import create_corpus

__all__ = ["create_batcher", "create_calibrator", "create_corpus"]
