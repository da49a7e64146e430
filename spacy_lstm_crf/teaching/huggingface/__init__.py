"""Hugging Face encoders and taggers as teachers.

spaCy imports `component` in every program, for its factory. So that module, and those that it or
the registry needs, import PyTorch and transformers only inside functions.
"""
