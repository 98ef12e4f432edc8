import pickle
import shutil

import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import lls48
from lls48_baselines import open_models, predict
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.engine.runtime import Runtime
from tests.support.crash import run_cli_until_crash
from tests.support.files import read_rows, write_rows
from tests.support.training import (
    format_set_options,
    get_modification_times,
    get_quick_overrides,
    get_stage_names,
    hash_stage_outputs,
    read_json_file,
    read_scores,
)

FROM_MRTT = {"mrtt", "predict"}
FROM_STUDENT = {"student", "features", *FROM_MRTT}
FROM_TEACHER = {"teacher", "soft-labels", *FROM_STUDENT}
FROM_PRETRAINING = {"pretrain", *FROM_TEACHER}


def load_stage_output(run_directory, stage_name):
    return load_file(next(run_directory.glob(f"stages/{stage_name}-*/output.safetensors")))


def test_prior_predicts_the_training_frequencies(get_shared_run, dataset):
    frequencies = dataset.fold(0).train.labels().mean(axis=0)
    scores = read_scores(get_shared_run("prior"))
    np.testing.assert_allclose(scores, np.tile(frequencies, (30, 1)), atol=1e-12)


@pytest.mark.slow
def test_loaded_probe_fits_its_training_features(train_run, dataset):
    run_directory = train_run("probe", settings={"train.epochs": 60, "precision": "fp32"})
    weights = load_stage_output(run_directory, "probe")
    features = load_stage_output(run_directory, "bank")["features"]
    train_set = dataset.fold(0).train
    predictor = open_models([run_directory])[0].folds[0].load_predictor()
    logits = predictor.predict_logits(FrameSequence(train_set, 48), Runtime("fp32"))
    expected = features @ weights["head.weight"].T + weights["head.bias"]
    torch.testing.assert_close(logits, expected, atol=1e-2, rtol=0)
    assert FrameLabels(train_set).compute_validation_score(logits) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("method", ["probe", "curconmix-plus"])
def test_labels_and_images_of_test_cases_change_no_weight(train_run, dataset_copy, method):
    settings = {"validation_cases": 1}
    original_outputs = hash_stage_outputs(train_run(method, "original", settings))
    test_set = lls48.open_dataset(dataset_copy).fold(0).test
    for image_name in test_set.get_column("image"):
        path = dataset_copy / "data" / image_name
        cv2.imwrite(path, 255 - cv2.imread(path))
    table_path = dataset_copy / "dataframe/LLS48_TRI195.csv"
    rows = read_rows(table_path)
    for row in rows:
        if row[0] in test_set.cases:
            row[5:] = [1 - int(label) for label in row[5:]]
    write_rows(table_path, rows)

    # Equal stage keys would skip training in the same directory, so use another.
    run_directory = train_run(method, "inverted", settings, lls48.open_dataset(dataset_copy))
    outputs = hash_stage_outputs(run_directory)
    changed_directories = [name for name, _ in original_outputs.items() ^ outputs.items()]
    assert get_stage_names(changed_directories) == {"predict"}
    assert len(set(original_outputs.values()) ^ set(outputs.values())) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "expected_stages"),
    [
        ({}, set()),
        ({"smooth": "clip"}, set()),
        ({"mrtt.strides": "2,3"}, FROM_MRTT),
        ({"mrtt.learn_beta": False}, FROM_MRTT),
        ({"mrtt.learn_gamma": False}, FROM_MRTT),
        ({"student.rate": 0.01}, FROM_STUDENT),
        ({"input_mixup": 0}, FROM_TEACHER),
        ({"pretrain.epochs": 0}, FROM_TEACHER),
        ({"pretrain.curriculum": "v,vt,ivt"}, {"hard-pairs", *FROM_PRETRAINING}),
        ({"pretrain.feature_mixup": 0.1}, FROM_PRETRAINING),
        ({"pretrain.feature_mixup": 0}, FROM_PRETRAINING),
        ({"seed": 1}, {"bank", "hard-pairs", *FROM_PRETRAINING}),
    ],
)
def test_changed_setting_reruns_only_dependent_stages_and_changes_the_scores(
    train_run, get_shared_run, tmp_path, overrides, expected_stages
):
    original_directory = get_shared_run("curconmix-plus")
    run_directory = shutil.copytree(original_directory, tmp_path / "run")
    modification_times = get_modification_times(run_directory)
    train_run(settings=overrides)
    new_directories = hash_stage_outputs(run_directory).keys() - hash_stage_outputs(
        original_directory
    )
    assert get_stage_names(new_directories) == expected_stages
    assert modification_times.items() <= get_modification_times(run_directory).items()
    has_equal_scores = read_scores(run_directory).equals(read_scores(original_directory))
    assert has_equal_scores == (not overrides)


def test_manifest_names_every_stage_of_a_finetuned_model(get_shared_run):
    """The manual lets users delete the stages that it does not name."""
    run_directory = get_shared_run("finetune", folds=(0, 1))
    manifest_text = (run_directory / "run.json").read_text()
    assert all(path.name in manifest_text for path in run_directory.glob("stages/*"))


def test_result_includes_folds_of_earlier_calls(train_run):
    train_run("prior", folds=(3,))
    result = read_json_file(train_run("prior", folds=(0,)), "result.json")
    assert result["protocol"]["folds"] == [0, 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    "replacement", [{"method": "prior", "level": "step"}, {"settings": {"train.epochs": 1}}]
)
def test_replaced_model_is_archived_and_restored_without_training(
    train_run, get_shared_run, dataset, tmp_path, caplog, replacement
):
    original_directory = get_shared_run("finetune", folds=(0, 1))
    expected_scores = read_scores(original_directory)
    run_directory = shutil.copytree(original_directory, tmp_path / "run")
    train_run(**{"method": "finetune"} | replacement)
    archive = run_directory / "previous/1"
    assert str(archive) in caplog.text
    assert read_scores(archive).equals(expected_scores)
    assert read_json_file(archive, "result.json") == read_json_file(
        original_directory, "result.json"
    )
    predictions = predict(open_models([archive]), dataset)
    np.testing.assert_array_equal(predictions.triplet, expected_scores.loc[predictions.frame_ids])

    modification_times = get_modification_times(run_directory)
    assert read_scores(train_run("finetune")).equals(expected_scores)
    assert get_modification_times(run_directory) == modification_times
    train_run("finetune", folds=(2,))
    assert {path.name for path in run_directory.glob("previous/*")} == {"1", "2"}


@pytest.mark.slow
def test_model_that_is_replaced_twice_is_archived_once(train_run):
    for seed in (0, 1, 0, 1):
        run_directory = train_run("prior", settings={"seed": seed})
    assert {path.name for path in run_directory.glob("previous/*")} == {"1", "2"}


@pytest.mark.slow
def test_killed_process_resumes_to_the_same_weights(cli, get_shared_run, dataset, tmp_path):
    command = ["train", "curconmix-plus", "--preset", "tiny", "--fold", 0, "--data", dataset.root]
    command += ["--out", tmp_path / "run"]
    command += format_set_options(get_quick_overrides("curconmix-plus"))
    run_cli_until_crash(3, *command, path_substring="/student-")
    assert list(tmp_path.glob("run/stages/student-*/resume.safetensors"))
    assert "step 2" in cli(*command).error
    expected_outputs = hash_stage_outputs(get_shared_run("curconmix-plus"))
    assert hash_stage_outputs(tmp_path / "run") == expected_outputs


def test_directory_with_other_files_is_rejected(train_run, tmp_path):
    user_file = tmp_path / "run/predictions.parquet"
    user_file.parent.mkdir()
    user_file.write_text("mine")
    with pytest.raises(lls48.InputError) as error:
        train_run("prior")
    assert str(user_file.parent) in str(error.value)
    assert user_file.read_text() == "mine"


def test_weights_have_the_permissions_of_other_run_files(get_shared_run):
    run_directory = get_shared_run("prior")
    modes = {path.stat().st_mode for path in run_directory.glob("stages/*/output.safetensors")}
    assert modes == {(run_directory / "run.json").stat().st_mode}


@pytest.mark.slow
def test_weights_file_is_copied_into_the_run(train_run, tmp_path):
    state_dict = timm.create_model("test_resnet").state_dict()
    weights_path = tmp_path / "backbone.safetensors"
    save_file(state_dict, weights_path)
    run_directory = train_run("probe", settings={"weights": str(weights_path)})
    stored = load_stage_output(run_directory, "probe")
    assert stored["encoder.network.conv1.0.weight"].equal(state_dict["conv1.0.weight"])
    weights_path.unlink()
    assert open_models([run_directory])[0].folds[0].load_predictor()


@pytest.mark.slow
def test_weights_file_cannot_run_code(train_run, tmp_path):
    weights_path = tmp_path / "weights/pickle.pth"
    weights_path.parent.mkdir()

    class DeleteDirectory:
        def __reduce__(self):
            return shutil.rmtree, (str(weights_path.parent),)

    weights_path.write_bytes(pickle.dumps(DeleteDirectory(), protocol=2))
    with pytest.raises(lls48.InputError, match=weights_path.name):
        train_run("probe", settings={"weights": str(weights_path)})
    assert weights_path.exists()
