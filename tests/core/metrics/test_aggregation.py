import numpy as np

from lls48.metrics.aggregation import average_per_class


def test_average_per_class_weights_folds_equally_and_skips_undefined_values():
    first_fold = [np.array([[0.0, np.nan], [0.4, np.nan]]), np.array([[0.6, np.nan]] * 2)]
    second_fold = [np.array([[1.0, 0.3]])]
    np.testing.assert_allclose(average_per_class([first_fold, second_fold]), [0.7, 0.3])
