"""Aliases for the array types that metrics take and return."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
IndexArray = NDArray[np.int64]
FloatArray = NDArray[np.float64]
ScoreArray = NDArray[np.floating[Any]]
"""Probabilities or logits, in float32 or float64."""
