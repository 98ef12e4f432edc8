"""Type aliases and constants that every layer uses."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lls48.schema import Component, LevelName

IndexArray = NDArray[np.int64]
NamedTensors = dict[str, Tensor]
"""A batch, a state dict, or the outputs of a model or a stage."""

ACTION_HEADS: tuple[Component, ...] = ("ivt", "i", "v", "t")
"""The order of a triplet model's output heads: triplet, instrument, verb, target."""
ALL_LEVELS: tuple[LevelName, ...] = get_args(LevelName)
