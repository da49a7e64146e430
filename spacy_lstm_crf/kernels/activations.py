"""tanh and the sigmoid as one ratio of polynomials, which vectorises where libm's do not."""

from numpy import float32

from .jit import inner_kernel

# A minimax fit of x * P(x^2) / Q(x^2) to tanh on [0, 8]. In float32 it errs by under 5e-7.
_P = tuple(map(float32, (0.99999997, 0.134381983, 0.00356416485, 2.17733987e-05, 1.50620473e-08)))
_Q = tuple(map(float32, (1.0, 0.467715191, 0.0261360484, 0.000339919402, 8.45375309e-07)))
_LIMIT = float32(8)
_HALF = float32(0.5)
# The same on [0, 5], with fewer terms. It errs by under 1e-4.
_ROUGH_P = tuple(map(float32, (0.999810119, 0.10172277, 0.000654933076)))
_ROUGH_Q = tuple(map(float32, (1.0, 0.434503635, 0.0126390711)))
_ROUGH_LIMIT = float32(5)


@inner_kernel
def tanh(x: float32, rough: bool = False) -> float32:
    limit = _ROUGH_LIMIT if rough else _LIMIT
    # Unlike min and max, these comparisons let a NaN through to where it is reported.
    x = limit if x > limit else x
    x = -limit if x < -limit else x
    z = x * x
    if rough:
        above = _ROUGH_P[0] + z * (_ROUGH_P[1] + z * _ROUGH_P[2])
        return x * above / (_ROUGH_Q[0] + z * (_ROUGH_Q[1] + z * _ROUGH_Q[2]))
    above = _P[0] + z * (_P[1] + z * (_P[2] + z * (_P[3] + z * _P[4])))
    below = _Q[0] + z * (_Q[1] + z * (_Q[2] + z * (_Q[3] + z * _Q[4])))
    return x * above / below


@inner_kernel
def sigmoid(x: float32, rough: bool = False) -> float32:
    return _HALF + _HALF * tanh(_HALF * x, rough)
