"""Several `train --fold K` processes in one run directory."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import lls48
from lls48.errors import StorageError
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.engine.stage_cache import StageCache
from lls48_baselines.training.experiment import Experiment
from lls48_baselines.training.run_lock import join_run
from tests.support.crash import run_cli_until_crash
from tests.support.training import (
    format_set_options,
    get_modification_times,
    get_quick_overrides,
    hash_stage_outputs,
    read_json_file,
    read_scores,
)


def simulate_running_job(run_directory, method, dataset):
    experiment = Experiment.from_preset(method, dataset, "tiny", get_quick_overrides(method))
    return join_run(run_directory, Runtime(), experiment.compute_key)


@pytest.mark.slow
def test_parallel_folds_equal_sequential_ones_and_survive_a_killed_process(
    train_run, dataset, tmp_path, monkeypatch
):
    settings = {"frozen": True}  # The folds then share one stage for each training case.
    sequential = train_run("joint", "sequential", settings, folds=(0, 1, 2))
    monkeypatch.setenv("LLS48_CACHE", str(tmp_path / "empty-cache"))
    parallel = tmp_path / "parallel"
    command = ["train", "joint", "--preset", "tiny", "--data", dataset.root, "--out", parallel]
    command += format_set_options(get_quick_overrides("joint") | settings)
    with ThreadPoolExecutor() as executor:
        jobs = [executor.submit(run_cli_until_crash, 0, *command, "--fold", k) for k in (0, 1)]
        jobs.append(
            executor.submit(run_cli_until_crash, 2, *command, "--fold", 2, path_substring="resume")
        )
    for job in jobs:
        job.result()
    assert read_json_file(parallel, "result.json")["protocol"]["folds"] == [0, 1]

    (checkpoint_path,) = parallel.glob("stages/*/resume.safetensors")
    checkpoint_path.with_name(".tmpAbC123").touch()  # As safetensors leaves when it is killed.
    train_run("joint", "parallel", settings, folds=(2,))
    assert hash_stage_outputs(parallel) == hash_stage_outputs(sequential)
    assert read_scores(parallel).equals(read_scores(sequential))
    assert read_json_file(parallel) == read_json_file(sequential)
    assert {path.name for path in parallel.rglob(".*")} <= {".lock"}


@pytest.mark.slow
def test_dataset_with_other_images_is_rejected_beside_a_job_and_archives_its_model_afterwards(
    train_run, dataset, dataset_copy, tmp_path, caplog
):
    first_path, second_path = (
        dataset_copy / "data" / name for name in dataset.get_column("image")[:2]
    )
    shutil.copyfile(second_path, first_path)
    changed_copy = lls48.open_dataset(dataset_copy)
    with simulate_running_job(tmp_path / "run", "probe", dataset):
        train_run("probe", folds=(0,))
        with pytest.raises(StorageError):
            train_run("probe", data=changed_copy, folds=(1,))
    train_run("probe", data=changed_copy, folds=(1,))
    archive = tmp_path / "run/previous/1"
    assert str(archive) in caplog.text
    assert list(read_json_file(archive)["folds"]) == ["0"]


def test_exclusive_job_rejects_every_other(train_run, tmp_path):
    with join_run(tmp_path / "run", Runtime()):
        with pytest.raises(StorageError):
            train_run("prior")
        with pytest.raises(StorageError), join_run(tmp_path / "run", Runtime()):
            pass


@pytest.mark.parametrize(
    "options",
    [
        {"method": "prior", "settings": {"seed": 1}},
        {"method": "prior", "level": "step"},
        pytest.param({"method": "probe"}, marks=pytest.mark.slow),
    ],
)
def test_other_experiment_is_rejected_only_while_a_job_runs(options, train_run, dataset, tmp_path):
    with simulate_running_job(tmp_path / "run", "prior", dataset):
        train_run("prior", folds=(1,))
        with pytest.raises(StorageError):
            train_run(**options)
    assert read_json_file(train_run(**options))["method"] == options["method"]


def test_stage_that_another_process_finished_is_not_repeated(train_run, monkeypatch):
    run_directory = train_run("prior")
    modification_times = get_modification_times(run_directory)
    # As if the stages were listed just before the other process finished them.
    monkeypatch.setattr(StageCache, "list_pending_stages", lambda cache, stages: stages)
    train_run("prior")
    assert get_modification_times(run_directory) == modification_times


def test_temporary_files_of_other_stages_are_kept(train_run):
    run_directory = train_run("prior")
    temporary_file = next(run_directory.glob("stages/prior-*")) / ".output.1234.unfinished"
    temporary_file.touch()
    train_run("prior", folds=(1,))
    assert temporary_file.exists()
