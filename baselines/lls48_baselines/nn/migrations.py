"""Rename the state-dict keys that earlier releases stored in outputs and checkpoints.

A safetensors file records no version, so each migration recognizes its input by a combination of
keys that is specific to one built-in module. A plug-in's tensors pass through unchanged.
"""

import re

import torch

from lls48_baselines.types import ALL_LEVELS, NamedTensors

_HMM_BUFFERS = {
    "shares": "class_prior",
    "moves": "transition_matrices",
    "ends": "boundary_probabilities",
    "timetable": "position_prior",
}
_TERL_OBJECTIVE_PREFIXES = {
    "objective.join.": "objective.projection.",
    "objective.key_join.": "objective.key_projection.",
    "objective.queued": "objective.queue_labels",
}
_DISTILLATION_OBJECTIVE_PREFIXES = {
    "objective.narrow.": "objective.teacher_to_student.",
    "objective.widen.": "objective.student_to_teacher.",
}


def migrate_state_dict(state_dict: NamedTensors) -> NamedTensors:
    """Return the tensors of a stage's output or checkpoint under their current keys."""
    for level in ALL_LEVELS:
        state_dict = _migrate_hmm(state_dict, level)
    state_dict = _rename_prefixes(state_dict, _TERL_OBJECTIVE_PREFIXES)
    state_dict = _rename_prefixes(state_dict, _DISTILLATION_OBJECTIVE_PREFIXES)
    return _migrate_tod_checkpoint(state_dict)


def _rename_prefixes(state_dict: NamedTensors, prefixes: dict[str, str]) -> NamedTensors:
    """Replace each old key prefix by its new one, but only if all of the old prefixes occur."""
    if not all(any(key.startswith(prefix) for key in state_dict) for prefix in prefixes):
        return state_dict
    pattern = re.compile(f"^(?:{'|'.join(map(re.escape, prefixes))})")
    return {
        pattern.sub(lambda match: prefixes[match[0]], key): tensor
        for key, tensor in state_dict.items()
    }


def _migrate_hmm(state_dict: NamedTensors, level: str) -> NamedTensors:
    """Rename the buffers of one hidden Markov model of `joint`."""
    if not all(f"chains.{level}.{name}" in state_dict for name in _HMM_BUFFERS):
        return state_dict
    migrated = dict(state_dict)
    for old_name, new_name in _HMM_BUFFERS.items():
        migrated[f"hmms.{level}.{new_name}"] = migrated.pop(f"chains.{level}.{old_name}")
    # Version 0.1 decoded every video as a whole operation, which a median of 0 reproduces.
    migrated[f"hmms.{level}.median_frame_count"] = migrated.pop(
        f"chains.{level}.median_frame_count", torch.zeros(())
    )
    return migrated


def _migrate_tod_checkpoint(state_dict: NamedTensors) -> NamedTensors:
    """Turn a `tod` teacher's running mean from parameter 0 into a buffer.

    Optimizer state is keyed by parameter index, so every other index decreases by one.
    """
    mean = state_dict.get("objective.mean")
    head_bias = state_dict.get("objective.model.head.bias")
    if mean is None or head_bias is None or mean.shape[1:] != head_bias.shape:
        return state_dict
    if any(key.startswith("optimiser.0.") for key in state_dict):
        return state_dict
    migrated = {}
    for key, tensor in state_dict.items():
        if key == "objective.mean":
            key = "objective.mean_probabilities"
        elif match := re.fullmatch(r"optimiser\.(\d+)\.(\w+)", key):
            key = f"optimiser.{int(match[1]) - 1}.{match[2]}"
        migrated[key] = tensor
    return migrated
