"""The registered architectures: Thinc models around the modules in `nn/`."""

from .encoder import build_bilstm_encoder
from .tagger import TagScores, build_crf_tagger, build_span_crf_tagger

__all__ = ["TagScores", "build_bilstm_encoder", "build_crf_tagger", "build_span_crf_tagger"]
