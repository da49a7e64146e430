"""Hugging Face encoders and taggers as teachers.

spaCy imports `component` in every program, for its factory, so that module and this one import
PyTorch and transformers only inside functions.
"""
