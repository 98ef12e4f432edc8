"""A case is recognized by its image content, under any name and encoding."""

import shutil

import cv2
import numpy as np
import pytest

import lls48
from lls48.datasets.synthetic import generate_dataset
from lls48.errors import DataLeakageError
from lls48_baselines import open_models
from tests.support.training import read_scores, replace_card

pytestmark = pytest.mark.slow


def reencode_images(directory):
    """Resize and compress every image. Decoders detect the format, so the file names stay."""
    for path in directory.rglob("*.png"):
        image = cv2.resize(cv2.imread(path), (100, 75), interpolation=cv2.INTER_AREA)
        path.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes())


def open_renamed_dataset(directory):
    return replace_card(lls48.open_dataset(directory), name="Mine", citation="")


@pytest.fixture(scope="module")
def reencoded_directory(synthetic_directory, tmp_path_factory):
    directory = shutil.copytree(synthetic_directory, tmp_path_factory.mktemp("reencoded") / "data")
    reencode_images(directory)
    return directory


def test_reencoded_copy_is_held_out_by_the_same_folds(get_shared_run, reencoded_directory, dataset):
    (model,) = open_models([get_shared_run("finetune", folds=(0, 1))])
    expected = {fold_index: dataset.fold(fold_index).test.cases for fold_index in (0, 1)}
    assert model.find_held_out_cases(open_renamed_dataset(reencoded_directory)) == expected


def test_encoder_is_rejected_for_a_reencoded_copy_of_its_training_cases(
    train_run, get_shared_run, reencoded_directory
):
    settings = {"features": str(get_shared_run("finetune", folds=(0, 1)))}
    copy = open_renamed_dataset(reencoded_directory)
    with pytest.raises(DataLeakageError, match="VID03"):
        train_run("probe", settings=settings, data=copy, folds=(2,))
    assert len(read_scores(train_run("probe", settings=settings, data=copy, folds=(0,)))) == 30


def test_run_inherits_the_training_cases_of_its_encoder(
    train_run, get_shared_run, dataset, reencoded_directory
):
    settings = {"features": str(get_shared_run("finetune", folds=(0, 1)))}
    subset = dataset.select(["VID01", "VID02", "VID03"])
    (model,) = open_models([train_run("probe", settings=settings, data=subset)])
    copy = open_renamed_dataset(reencoded_directory)
    assert model.find_held_out_cases(copy) == {0: ["VID01", "VID06"]}


@pytest.fixture
def dataset_with_duplicate(dataset_copy):
    """VID01, which fold 0 tests, is a re-encoded copy of VID10, which it trains on."""
    source_paths = sorted(dataset_copy.glob("data/VID10/*/*.png"))
    target_paths = sorted(dataset_copy.glob("data/VID01/*/*.png"))
    for source_path, target_path in zip(source_paths, target_paths, strict=True):
        shutil.copyfile(source_path, target_path)
    reencode_images(dataset_copy / "data/VID01")
    return lls48.open_dataset(dataset_copy)


@pytest.mark.parametrize("validation_cases", [0, 2])
def test_train_rejects_a_test_case_that_copies_a_training_or_validation_case(
    train_run, dataset_with_duplicate, tmp_path, validation_cases
):
    settings = {"validation_cases": validation_cases}
    with pytest.raises(DataLeakageError, match=r"VID01.*VID10"):
        train_run("probe", settings=settings, data=dataset_with_duplicate)
    assert not list(tmp_path.glob("run/stages/*"))


def test_train_accepts_duplicates_among_the_training_cases(train_run, dataset_with_duplicate):
    assert len(read_scores(train_run("probe", data=dataset_with_duplicate, folds=(1,)))) == 30


def test_blank_frames_and_title_cards_do_not_identify_a_case(train_run, dataset_copy, tmp_path):
    generate_dataset(tmp_path / "new", case_count=5, clips_per_case=1, seed=9)
    training_paths = sorted(dataset_copy.rglob("*.png"))
    new_paths = sorted((tmp_path / "new").rglob("*.png"))
    for path in (*training_paths[::15], new_paths[0]):
        cv2.imwrite(path, np.zeros((36, 64, 3), np.uint8))
    for path in (*training_paths[16::15], new_paths[5], new_paths[10]):
        shutil.copyfile(training_paths[1], path)
    (model,) = open_models([train_run("probe", data=lls48.open_dataset(dataset_copy))])
    new_dataset = open_renamed_dataset(tmp_path / "new")
    assert model.find_held_out_cases(new_dataset) == {0: new_dataset.cases}
