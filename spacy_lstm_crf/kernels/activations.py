"""tanh and the sigmoid as one ratio of polynomials, which vectorises where libm's do not."""

from numpy import float32, ndarray

from .jit import inner_kernel, kernel

# A minimax fit of x * P(x^2) / Q(x^2) to tanh on [0, 8]. In float32 it errs by under 5e-7.
_P = tuple(map(float32, (0.99999997, 0.134381983, 0.00356416485, 2.17733987e-05, 1.50620473e-08)))
_Q = tuple(map(float32, (1.0, 0.467715191, 0.0261360484, 0.000339919402, 8.45375309e-07)))
_LIMIT = float32(8)
_HALF = float32(0.5)


@inner_kernel
def tanh(x: float32) -> float32:
    # Unlike min and max, these comparisons let a NaN through to where it is reported.
    x = _LIMIT if x > _LIMIT else x
    x = -_LIMIT if x < -_LIMIT else x
    z = x * x
    above = _P[0] + z * (_P[1] + z * (_P[2] + z * (_P[3] + z * _P[4])))
    below = _Q[0] + z * (_Q[1] + z * (_Q[2] + z * (_Q[3] + z * _Q[4])))
    return x * above / below


@inner_kernel
def sigmoid(x: float32) -> float32:
    return _HALF + _HALF * tanh(_HALF * x)


@kernel
def apply_tanh(values: ndarray) -> None:
    """Replace each value of a flat array by its tanh."""
    for place in range(len(values)):
        values[place] = tanh(values[place])
