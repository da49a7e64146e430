"""Tagging files and streams in bulk: in one process, in several, or on a Ray cluster."""

from .tagger import BatchTagger

__all__ = ["BatchTagger"]
