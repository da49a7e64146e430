"""Fitting one model: presets, sizing and the training loop.

The reader, batcher, schedule and callbacks that are exported here also serve `spacy train`.
"""

from .batcher import create_batcher
from .calibration import calibrate, create_calibrator
from .reader import create_corpus
from .schedule import linear_decay
from .warm_start import create_encoder_initializer, create_pretrained_initializer

__all__ = [
    "calibrate",
    "create_batcher",
    "create_calibrator",
    "create_corpus",
    "create_encoder_initializer",
    "create_pretrained_initializer",
    "linear_decay",
]
