import copy

import pytest
import torch

from lls48.errors import TrainingError
from lls48_baselines.engine import trainer
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.recipe import Lesson, Objective
from lls48_baselines.schedule import Schedule

INPUTS = torch.linspace(-1, 1, 24).reshape(12, 2)


class RegressionObjective(Objective):
    def __init__(self):
        torch.manual_seed(0)
        super().__init__(torch.nn.Linear(2, 1))
        self.state_dicts = []

    def forward(self, batch, epoch):
        return {"error": (self.model(batch["inputs"]) - 1).square().mean()}

    def after_step(self):
        self.state_dicts.append(copy.deepcopy(self.model.state_dict()))


def fit_objective(objective, schedule, directory, inputs=INPUTS, validate=None):
    def load_batch(indices, rng):
        return {"inputs": inputs[indices]}

    lesson = Lesson(objective, schedule, len(inputs), load_batch, validate)
    return trainer.Trainer(lesson, Runtime("fp32"), directory, seed=0).fit("test")


@pytest.mark.parametrize("accumulate", [1, 5])
def test_trainer_equals_a_plain_adamw_loop(tmp_path, accumulate):
    reference = RegressionObjective()
    optimizer = torch.optim.AdamW(reference.parameters(), 0.1, weight_decay=1e-6)
    for _ in range(6):
        reference({"inputs": INPUTS}, 0)["error"].backward()
        optimizer.step()
        optimizer.zero_grad()

    schedule = Schedule(epochs=6, batch=12, rate=0.1, final_share=1, accumulate=accumulate)
    state_dict = fit_objective(RegressionObjective(), schedule, tmp_path)
    torch.testing.assert_close(state_dict, dict(reference.model.state_dict()))
    assert list(tmp_path.glob("events.out.tfevents.*"))


def test_trainer_returns_the_best_epoch_from_before_a_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", -1)
    monkeypatch.setattr(trainer, "MIN_INTERVAL_TO_SAVE_RATIO", -1)
    schedule = Schedule(epochs=4, batch=12, rate=0.1)
    interrupted = RegressionObjective()
    with pytest.raises(IndexError):  # The third validation has no score left.
        fit_objective(interrupted, schedule, tmp_path, validate=[0.9, 0.2].pop)

    resumed = RegressionObjective()
    state_dict = fit_objective(resumed, schedule, tmp_path, validate=lambda: 0.5)
    assert len(resumed.state_dicts) == 2
    torch.testing.assert_close(state_dict, dict(interrupted.state_dicts[1]), check_device=False)


def test_trainer_raises_on_a_non_finite_loss(tmp_path):
    with pytest.raises(TrainingError, match="'error'"):
        fit_objective(RegressionObjective(), Schedule(epochs=1), tmp_path, INPUTS * torch.inf)


def test_training_leaves_the_callers_random_state_unchanged(train_run):
    state = torch.get_rng_state()
    train_run("finetune")
    assert torch.get_rng_state().equal(state)
