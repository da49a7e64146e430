"""Numba kernels over plain arrays, for the CPU.

Importing a module from here imports Numba, so nothing that spaCy loads at start-up may.
The kernels start no threads and release the GIL: they are safe to share and to fork.
"""
