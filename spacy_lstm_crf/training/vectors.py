"""The import path that a release's project scripts use. The code is in `vectors/`."""

from ..vectors.loading import as_pipeline

__all__ = ["as_pipeline"]
