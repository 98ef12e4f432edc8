import numpy as np
import pytest

from lls48.metrics.significance import compute_critical_t, compute_p_value, is_significant


@pytest.mark.parametrize(
    ("degrees_of_freedom", "tabulated_t"), [(1, 12.7062), (2, 4.3027), (6, 2.4469), (1000, 1.9623)]
)
def test_critical_t_and_p_value_equal_the_t_table(degrees_of_freedom, tabulated_t):
    assert compute_critical_t(degrees_of_freedom) == pytest.approx(tabulated_t, abs=1e-4)
    p_value = compute_p_value(-2 * tabulated_t, 2, degrees_of_freedom)
    assert p_value == pytest.approx(0.05, abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_p_value_handles_zero_standard_error_and_one_case():
    assert compute_p_value(0, 0, 5) == 1
    assert compute_p_value(0.1, 0, 5) == 0
    assert np.isnan(compute_p_value(0.1, 0.1, 0))


@pytest.mark.parametrize(
    ("p_value", "expected"), [(0.049, True), (0.05, False), (None, False), (np.nan, False)]
)
def test_is_significant_requires_a_defined_p_value_below_the_level(p_value, expected):
    assert is_significant(p_value) is expected
