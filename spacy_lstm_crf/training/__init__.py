"""What `spacy train` uses around the component: a reader, a batcher, a schedule, calibration."""

from .batcher import create_batcher
from .calibration import calibrate, create_calibrator
from .reader import create_corpus
from .schedule import linear_decay

__all__ = ["calibrate", "create_batcher", "create_calibrator", "create_corpus", "linear_decay"]
