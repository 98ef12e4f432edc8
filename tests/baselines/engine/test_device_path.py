"""What a GPU requires of every method, checked without one."""

import copy

import numpy as np
import pytest
import torch

from lls48.errors import TrainingError
from lls48.frames.resize import ResizeSpec
from lls48_baselines.data.augmentation.batched import BatchAugmentation
from lls48_baselines.data.augmentation.parameters import SAMPLERS
from lls48_baselines.engine.stage_runner import StageRunner
from lls48_baselines.methods.curconmix.pretraining import HardPairContrastiveLoss
from lls48_baselines.methods.registry import METHODS
from lls48_baselines.nn.gru import GruStage
from lls48_baselines.stages.frame import ClassificationLoss
from tests.support.training import hash_stage_outputs, read_stage_records

CASES = [
    *((name, {}) for name in METHODS if name != "prior"),
    ("curconmix", {"pretrain.feature_mixup": 0}),
    ("joint", {"frozen": True}),
    ("tecno", {"double_softmax": True}),
]


def copy_to_meta(objective):
    objective = copy.deepcopy(objective).to("meta").train()
    # Its stage puts the bank on the engine's device.
    if isinstance(objective, HardPairContrastiveLoss):
        objective.bank = objective.bank.to("meta")
    return objective


def check_lesson_on_meta(lesson):
    """Run a step without data. A CPU tensor, or a read of a tensor's values, raises."""
    objective = copy_to_meta(lesson.objective)
    rows = np.arange(min(lesson.schedule.batch, lesson.sample_count, 4))
    batch = lesson.load_batch(rows, np.random.default_rng(0))
    batch = {name: tensor.to("meta") for name, tensor in batch.items()}
    for epoch in (0, 1):
        sum(objective(batch, epoch).values()).backward()
    objective.after_step()
    trained_parameters = [p for p in objective.parameters() if p.requires_grad]
    assert all(parameter.grad is not None for parameter in trained_parameters)
    return objective, batch


@pytest.mark.slow
@pytest.mark.parametrize(("method", "settings"), CASES)
def test_objectives_run_on_the_meta_device_and_compile_without_graph_breaks(
    method, settings, train_run, monkeypatch
):
    checked_classes = set()

    def check_lesson(runner, lesson):
        kind = type(lesson.objective), type(lesson.objective.model)
        if kind not in checked_classes:
            checked_classes.add(kind)
            objective, batch = check_lesson_on_meta(lesson)
            # cuDNN runs a whole GRU in one call, which `torch.compile` does not trace.
            if not any(isinstance(module, GruStage) for module in objective.modules()):
                torch.compiler.reset()
                torch.compile(objective, fullgraph=True, backend="eager")(batch, 1)
        return lesson.objective.model.state_dict()

    monkeypatch.setattr(StageRunner, "fit", check_lesson)
    train_run(method, settings=settings, level=METHODS[method].levels[-1])
    assert checked_classes


@pytest.mark.parametrize("policy", SAMPLERS)
def test_batched_augmentation_runs_on_the_meta_device(policy):
    module = BatchAugmentation(policy, ResizeSpec(32, 48)).to("meta")
    rng = np.random.default_rng(0)
    parameters = module.encode_parameters([SAMPLERS[policy](32, 48, rng) for _ in range(6)])
    images = torch.empty(3, 2, 32, 48, 3, dtype=torch.uint8, device="meta")
    assert module(images, parameters.to("meta")).shape == images.shape


def limit_batch_size(monkeypatch, max_size):
    """Make a classifier's step fail as a GPU would, after it has changed its running statistics."""
    forward = ClassificationLoss.forward

    def forward_within_limit(objective, batch, epoch):
        losses = forward(objective, batch, epoch)
        if len(batch["images"]) > max_size:
            raise torch.OutOfMemoryError
        return losses

    monkeypatch.setattr(ClassificationLoss, "forward", forward_within_limit)


def test_out_of_memory_gives_the_weights_of_the_accumulation_that_it_names(
    train_run, monkeypatch, caplog
):
    expected = hash_stage_outputs(train_run("finetune", "expected", {"train.accumulate": 4}))
    limit_batch_size(monkeypatch, 8)
    directory = train_run("finetune")
    assert set(hash_stage_outputs(directory).values()) == set(expected.values())
    assert "train.accumulate=4" in caplog.text
    assert read_stage_records(directory)["finetune"]["accumulate"] == 4


def test_out_of_memory_in_the_smallest_micro_batch_names_the_settings(train_run, monkeypatch):
    limit_batch_size(monkeypatch, 1)
    with pytest.raises(TrainingError, match=r"accumulate=16"):
        train_run("finetune")
