"""A measured number with its 95% interval."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, half_width: float) -> Self:
        return cls(value, value - half_width, value + half_width)

    @classmethod
    def of_mean(cls, samples: ArrayLike) -> Self:
        """Student's t interval, which for one sample is unbounded."""
        from scipy import stats  # slow to import

        values = np.asarray(samples, dtype=float)
        if len(values) == 1:
            return cls.around(values[0], math.inf)
        return cls.around(values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))

    @classmethod
    def of_factor(cls, factors: ArrayLike) -> Self:
        """The geometric mean, with the t interval of the logarithms."""
        return cls(*np.exp(cls.of_mean(np.log(np.asarray(factors, dtype=float)))))

    @classmethod
    def of_ratio(cls, numerators: ArrayLike, denominators: ArrayLike) -> Self:
        """The ratio of the means of paired samples, by the delta method; NaN if it has none."""
        above, below = np.asarray(numerators, dtype=float), np.asarray(denominators, dtype=float)
        scale = below.mean() or math.nan
        ratio = above.mean() / scale
        return cls.of_mean(ratio + (above - ratio * below) / scale)
