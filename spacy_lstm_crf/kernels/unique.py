"""Numbering distinct keys by hashing. The reference implementation is a dict.

Keys must be hashes already. A table is an array of slots, each a key and its number plus one.
"""

import numpy
from numpy import ndarray

from .jit import inner_kernel, kernel


def empty_slots(capacity: int) -> ndarray:
    """A table for up to `capacity` keys."""
    return numpy.zeros((2 << capacity.bit_length(), 2), numpy.int64)


@inner_kernel
def _slot_of(slots: ndarray, key: int) -> int:
    """Where the key is, or where it would go."""
    slot = key & (len(slots) - 1)
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def add_keys(slots: ndarray, keys: ndarray, first_number: int) -> None:
    """Put distinct new keys in the table, numbered in order."""
    for position in range(len(keys)):
        slot = _slot_of(slots, keys[position])
        slots[slot, 0], slots[slot, 1] = keys[position], first_number + position + 1


@kernel
def _find(
    slots: ndarray, new_slots: ndarray, keys: ndarray, n_known: int, numbers: ndarray, new: ndarray
) -> int:
    n_new = 0
    for position in range(len(keys)):
        key = keys[position]
        number = slots[_slot_of(slots, key), 1]
        if not number:
            slot = _slot_of(new_slots, key)
            if not new_slots[slot, 1]:
                new[n_new] = key
                n_new += 1
                new_slots[slot, 0], new_slots[slot, 1] = key, n_known + n_new
            number = new_slots[slot, 1]
        numbers[position] = number - 1
    return n_new


def find_keys(slots: ndarray, keys: ndarray, n_known: int) -> tuple[ndarray, ndarray]:
    """Each key's number, and the distinct keys that the table lacks, which it does not add.

    Those are numbered from `n_known`, in the order in which they first occur.
    """
    numbers, new = numpy.empty_like(keys), numpy.empty_like(keys)
    return numbers, new[: _find(slots, empty_slots(len(keys)), keys, n_known, numbers, new)]


def number_keys(keys: ndarray) -> ndarray:
    """Each key's number, in the order in which the distinct keys first occur."""
    return find_keys(empty_slots(0), keys, 0)[0]
