"""Confidence intervals and significance tests from resampled scores, by Student's t."""

__lazy_modules__ = ["scipy.special"]

import numpy as np
from scipy.special import stdtr, stdtrit

from lls48.metrics.aggregation import compute_population_std
from lls48.metrics.types import FloatArray

SIGNIFICANCE_LEVEL = 0.05
"""The level of every two-sided test. Confidence intervals cover `1 - SIGNIFICANCE_LEVEL`."""


def is_significant(p_value: float | None) -> bool:
    """Return whether `p_value` is below `SIGNIFICANCE_LEVEL`. None and NaN are not."""
    return p_value is not None and bool(p_value < SIGNIFICANCE_LEVEL)


def compute_standard_error(resampled_scores: FloatArray, scale: float) -> float:
    """Estimate a standard error as `scale` times the standard deviation of the resamples."""
    return scale * compute_population_std(resampled_scores)


def compute_critical_t(degrees_of_freedom: int) -> float:
    """Compute the half-width of a confidence interval, in standard errors."""
    return float(stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2))


def compute_p_value(difference: float, standard_error: float, degrees_of_freedom: int) -> float:
    """Compute the two-sided p-value of `difference`, or NaN without any degree of freedom."""
    if not degrees_of_freedom:
        return np.nan
    if difference == 0 and standard_error == 0:
        return 1.0
    with np.errstate(divide="ignore"):
        t_statistic = np.divide(abs(difference), standard_error)
    return float(2 * stdtr(degrees_of_freedom, -t_statistic))
