"""Numbering distinct keys by hashing. The plain twin is `numpy.unique`, which has to sort."""

import numpy
from numpy import ndarray

from .jit import kernel


@kernel
def number_keys(keys: ndarray) -> tuple[ndarray, ndarray]:
    """Where each distinct key first occurs, and each key's number. Keys must be hashes."""
    n_slots = 2
    while n_slots < 2 * len(keys):
        n_slots *= 2
    slots = numpy.full(n_slots, -1)
    firsts = numpy.empty(len(keys), numpy.int64)
    numbers = numpy.empty(len(keys), numpy.int64)
    n_distinct = 0
    for position in range(len(keys)):
        slot = keys[position] & (n_slots - 1)
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != keys[position]:
            slot = (slot + 1) & (n_slots - 1)
        if slots[slot] < 0:
            slots[slot], firsts[n_distinct] = n_distinct, position
            n_distinct += 1
        numbers[position] = slots[slot]
    return firsts[:n_distinct], numbers
