"""A large language model as a teacher, behind any server with OpenAI's chat completions API."""

from .teacher import build_teacher

__all__ = ["build_teacher"]
