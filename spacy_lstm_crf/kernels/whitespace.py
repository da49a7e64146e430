"""Splitting text at whitespace as spaCy's tokenizer does, and hashing the chunks.

The reference implementation is spaCy's tokenizer with no rules.
"""

import numpy
from numpy import ndarray, uint64

from .jit import kernel

# U+3000 is the last whitespace character. The entry after it stands for all later characters.
_IS_SPACE = numpy.array([chr(code).isspace() for code in range(0x3002)])
_MULTIPLIER = uint64(0x9E3779B97F4A7C15)
_SHIFT = uint64(32)


def find_chunks(texts: str, bounds: ndarray, seed: int) -> tuple[ndarray, ndarray, ndarray]:
    """The start, end and hash of each chunk of `texts`, which lie end to end between `bounds`.

    A chunk is a run of whitespace or of other characters. One space after a word is in no chunk.
    """
    codes = numpy.frombuffer(texts.encode("utf-32-le"), "<u4")
    starts, ends, hashes = numpy.empty((3, len(codes)), "int64")
    n_chunks = _find_chunks(codes, bounds, _IS_SPACE, seed, starts, ends, hashes)
    return starts[:n_chunks], ends[:n_chunks], hashes[:n_chunks]


@kernel
def _find_chunks(
    codes: ndarray,
    bounds: ndarray,
    is_space: ndarray,
    seed: int,
    starts: ndarray,
    ends: ndarray,
    hashes: ndarray,
) -> int:
    n_chunks, last = 0, len(is_space) - 1
    for text in range(len(bounds) - 1):
        position, end = bounds[text], bounds[text + 1]
        while position < end:
            starts[n_chunks] = position
            in_space = is_space[min(codes[position], last)]
            state = uint64(seed)
            while position < end and is_space[min(codes[position], last)] == in_space:
                state = (state ^ uint64(codes[position])) * _MULTIPLIER
                state ^= state >> _SHIFT
                position += 1
            ends[n_chunks], hashes[n_chunks] = position, state
            n_chunks += 1
            if position < end and not in_space and codes[position] == ord(" "):
                position += 1
    return n_chunks
