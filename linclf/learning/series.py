# mypy: disable-error-code="untyped-decorator"
"""The log loss by Taylor series, for several rows at once, which the C library's calls prevent."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from linclf.learning.compiling import inlined

# Highest power first, with enough terms for a double.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(31, 0, -2))
_LEAST_EXPONENT = -708.0


@intrinsic
def _polynomial(_context: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule written out, since an inner loop would keep the outer from being vectorised."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        total, *others = (
            builder.extract_value(arguments[0], at) for at in range(len(coefficients))
        )
        for coefficient in others:
            product = builder.fmul(total, arguments[1], flags=["contract"])
            total = builder.fadd(product, coefficient, flags=["contract"])
        return total

    return types.float64(coefficients, x), generate


@inlined
def exp(x: float) -> float:
    """For x of at most 0."""
    doublings = np.rint((x if x > _LEAST_EXPONENT else _LEAST_EXPONENT) * (1 / math.log(2)))
    power_of_two = np.int64((np.int64(doublings) + 1023) << 52).view(np.float64)
    rest = _polynomial(_EXP_SERIES, x - doublings * math.log(2))
    return 0.0 if x < _LEAST_EXPONENT else float(power_of_two * rest)


@inlined
def _log1p(x: float) -> float:
    """For x from 0 to 1, as 2 atanh(x / (2 + x))."""
    ratio = x / (2 + x)
    return float(2 * ratio * _polynomial(_ATANH_SERIES, ratio * ratio))


@inlined
def logistic_error(z: float, is_target: bool) -> tuple[float, float]:
    """The log loss's negative slope in the score z, and the loss."""
    margin = z if is_target else -z
    small = exp(-abs(z))
    wrong = (small if margin >= 0 else 1.0) / (1 + small)
    return wrong if is_target else -wrong, _log1p(small) + (0.0 if margin >= 0 else -margin)
