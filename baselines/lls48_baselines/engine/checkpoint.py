"""The state from which an interrupted stage resumes."""

import json
import math
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open

from lls48_baselines.engine.tensor_files import load_tensors, save_tensors
from lls48_baselines.nn.state_dict import add_prefix, clone_to_cpu, strip_prefix
from lls48_baselines.recipe import Objective
from lls48_baselines.types import NamedTensors

# Stored names: users' checkpoints contain these prefixes, and the keys of this table.
_OBJECTIVE_PREFIX = "objective."
_BEST_PREFIX = "best."
_OPTIMIZER_PREFIX = "optimiser."
_ATTRIBUTE_BY_COUNTER_KEY = {
    "step": "step",
    "best_epoch": "best_epoch",
    "best_score": "best_score",
    "seconds": "elapsed_seconds",
    "waiting_seconds": "data_wait_seconds",
}


@dataclass
class TrainingState:
    """Holds no random state, since every step is seeded from its index."""

    objective: Objective
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    step: int = 0
    best_state_dict: NamedTensors = field(default_factory=dict)
    best_epoch: int = 0
    best_score: float = -math.inf
    elapsed_seconds: float = 0
    data_wait_seconds: float = 0

    def serialize(self) -> tuple[NamedTensors, dict[str, str]]:
        """Return a checkpoint's tensors, as copies on the CPU, and its metadata."""
        tensors = add_prefix(_OBJECTIVE_PREFIX, self.objective.state_dict())
        tensors |= add_prefix(_BEST_PREFIX, self.best_state_dict)
        for index, parameter_state in self.optimizer.state_dict()["state"].items():
            tensors |= add_prefix(f"{_OPTIMIZER_PREFIX}{index}.", parameter_state)
        counters = {key: getattr(self, name) for key, name in _ATTRIBUTE_BY_COUNTER_KEY.items()}
        metadata = {
            "counters": json.dumps(counters),
            "scaler": json.dumps(self.scaler.state_dict()),
        }
        return clone_to_cpu(tensors), metadata

    def restore(self, path: Path) -> None:
        """Load the checkpoint at `path` into this state."""
        tensors = load_tensors(path)
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        counters = json.loads(metadata["counters"])
        for key, name in _ATTRIBUTE_BY_COUNTER_KEY.items():
            setattr(self, name, counters[key])
        self.objective.load_state_dict(strip_prefix(_OBJECTIVE_PREFIX, tensors))
        self.best_state_dict = clone_to_cpu(strip_prefix(_BEST_PREFIX, tensors))
        self._restore_optimizer(strip_prefix(_OPTIMIZER_PREFIX, tensors))
        if scaler_state := json.loads(metadata["scaler"]):
            self.scaler.load_state_dict(scaler_state)

    def _restore_optimizer(self, tensors: NamedTensors) -> None:
        groups = self.optimizer.param_groups
        parameters = [parameter for group in groups for parameter in group["params"]]
        state: dict[int, NamedTensors] = defaultdict(dict)
        for key, tensor in tensors.items():
            index, name = key.split(".")
            parameter = parameters[int(index)]
            # A fused optimizer reads raw memory, so a moment needs the strides of its parameter.
            is_moment = tensor.shape == parameter.shape and name != "step"
            template = parameter if is_moment else tensor
            state[int(index)][name] = torch.empty_like(template).copy_(tensor)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})


class CheckpointWriter:
    """Writes checkpoints in a background thread, one at a time, while training continues."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._last_write: Future[None] | None = None

    def save(self, state: TrainingState) -> None:
        """Copy `state` and start writing it. Raise if the previous write failed."""
        self._wait_for_write()
        self._last_write = self._executor.submit(save_tensors, self._path, *state.serialize())

    def close(self) -> None:
        self._executor.shutdown()
        self._wait_for_write()

    def _wait_for_write(self) -> None:
        if self._last_write:
            self._last_write.result()
