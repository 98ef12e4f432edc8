from functools import cache

import pytest
import torch

import lls48
from lls48_baselines import train
from tests.support.training import get_quick_overrides

torch.set_num_threads(1)  # Tests run in parallel processes.


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return torch.device(request.param)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture
def train_run(dataset, tmp_path):
    """A function that trains for a few steps in `tmp_path / out`, and returns that directory."""

    def train_briefly(
        method="curconmix-plus", out="run", settings=None, data=None, folds=(0,), level=None
    ):
        train(
            method,
            data or dataset,
            tmp_path / out,
            preset="tiny",
            settings=get_quick_overrides(method) | (settings or {}),
            folds=folds,
            level=level,
        )
        return tmp_path / out

    return train_briefly


@pytest.fixture(scope="session")
def get_shared_run(synthetic_directory, tmp_path_factory):
    """A function that returns a briefly trained run, which tests share and must not modify."""

    @cache
    def train_once(method, folds=(0,)):
        run_directory = tmp_path_factory.mktemp(method)
        dataset = lls48.open_dataset(synthetic_directory)
        overrides = get_quick_overrides(method)
        train(method, dataset, run_directory, preset="tiny", settings=overrides, folds=folds)
        return run_directory

    return train_once
