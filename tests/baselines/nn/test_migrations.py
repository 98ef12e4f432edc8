"""Keys as version 0.1 stored them. tests/compatibility also opens a stored `joint` run."""

import pytest
import torch

from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.methods.mt4mtl_kd.student import DistillationLoss
from lls48_baselines.methods.terl.tail_contrast import TailContrastConfig, TailContrastLoss
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.migrations import migrate_state_dict
from lls48_baselines.postprocessing.hmm import HiddenMarkovModel


def number_keys(*keys):
    """Return a state dict whose values are the indices of their keys."""
    return {key: torch.tensor(index) for index, key in enumerate(keys)}


def list_objective_keys(objective):
    """Return the checkpoint keys of an objective, except those of its frame models."""
    return {key for key in objective.state_dict(prefix="objective.") if "model." not in key}


@pytest.fixture
def frame_model():
    return FrameModel(BackboneSpec(name="test_resnet", size=32), num_outputs=25)


@pytest.mark.parametrize(
    ("extra_names", "expected_median"), [((), 0), (("median_frame_count",), 4)]
)
def test_migration_renames_hmm_buffers(extra_names, expected_median):
    old_names = ["shares", "moves", "ends", "timetable", *extra_names]
    migrated = migrate_state_dict(number_keys(*(f"chains.step.{name}" for name in old_names)))
    assert migrated.keys() == HiddenMarkovModel(2).state_dict(prefix="hmms.step.").keys()
    assert migrated == {
        "hmms.step.class_prior": 0,
        "hmms.step.transition_matrices": 1,
        "hmms.step.boundary_probabilities": 2,
        "hmms.step.position_prior": 3,
        "hmms.step.median_frame_count": expected_median,
    }


def test_migration_renames_a_terl_checkpoint(frame_model, dataset):
    old_names = ["is_tail", "components", "queue", "queued", "unseen_prototypes"]
    old_names += ["join.weight", "join.bias", "key_join.weight", "key_join.bias"]
    migrated = migrate_state_dict(number_keys(*(f"objective.{name}" for name in old_names)))
    objective = TailContrastLoss(frame_model, FrameLabels(dataset), TailContrastConfig(queue=4))
    assert migrated.keys() == list_objective_keys(objective)
    assert migrated["objective.projection.weight"] == old_names.index("join.weight")


def test_migration_renames_an_mt4mtl_kd_checkpoint(frame_model, dataset):
    old_keys = [
        f"objective.{module}.{index}.{parameter}"
        for module in ("narrow", "widen")
        for index in range(3)
        for parameter in ("weight", "bias")
    ]
    migrated = migrate_state_dict(number_keys(*old_keys, "objective.weights"))
    objective = DistillationLoss(frame_model, FrameLabels(dataset), teacher_dim=4)
    assert migrated.keys() == list_objective_keys(objective)
    assert migrated["objective.teacher_to_student.0.weight"] == 0


def test_migration_shifts_the_optimizer_state_of_a_tod_checkpoint():
    checkpoint = number_keys("optimiser.1.exp_avg", "optimiser.2.exp_avg")
    checkpoint["objective.mean"] = torch.zeros(9, 3)
    checkpoint["objective.model.head.bias"] = torch.zeros(3)
    migrated = migrate_state_dict(checkpoint)
    assert list(migrated) == [
        "optimiser.0.exp_avg",
        "optimiser.1.exp_avg",
        "objective.mean_probabilities",
        "objective.model.head.bias",
    ]
    assert migrate_state_dict(migrated) is migrated


def test_migration_ignores_similar_keys_of_a_plug_in():
    checkpoint = number_keys(
        "objective.join.weight", "objective.narrow.weight", "chains.step.moves", "optimiser.0.step"
    )
    checkpoint["objective.mean"] = torch.zeros(9, 3)
    checkpoint["objective.model.head.bias"] = torch.zeros(3)
    assert migrate_state_dict(checkpoint) is checkpoint
