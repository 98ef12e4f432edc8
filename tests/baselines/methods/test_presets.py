"""The learning rate curves that the presets use."""

import pytest
import torch

from lls48_baselines.methods.presets import ARCHITECTURAL_STUDY_SCHEDULES, FINETUNE_SCHEDULES


def test_finetune_schedule_equals_cosine_annealing_over_one_more_epoch():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=2e-4)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=11, eta_min=2e-5)
    for epoch in range(10):
        assert FINETUNE_SCHEDULES["paper"].rates(epoch) == pytest.approx(scheduler.get_last_lr())
        optimizer.step()
        scheduler.step()


def test_architectural_study_schedule_decays_once_at_each_of_its_drops():
    schedule = ARCHITECTURAL_STUDY_SCHEDULES["temporal"]
    rates = [schedule.rates(epoch)[0] for epoch in (0, 9.9, 10, 19.9, 20, 29)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4, 1e-5, 1e-5])
