import pytest

from lls48.errors import ConfigurationError
from lls48.schema import Split
from lls48_baselines.data.output_spec import Target
from lls48_baselines.data.splits import split_train_validation
from tests.support.training import replace_card


@pytest.mark.parametrize(("requested_count", "expected_count"), [(0, 0), (1, 1), (5, 2)])
def test_validation_takes_at_most_a_quarter_of_the_cases(dataset, requested_count, expected_count):
    target = Target(dataset.vocabulary)
    train_set, validation_set = split_train_validation(dataset, target, 0, None, requested_count)
    validation_cases = validation_set.cases if validation_set else []
    assert len(validation_cases) == expected_count
    assert sorted(train_set.cases + validation_cases) == dataset.fold(0).train.cases


def test_case_outside_the_split_is_reported(dataset, caplog):
    split = Split(train=dataset.cases[:6], test=dataset.cases[6:9])
    partial_dataset = replace_card(dataset, splits={"fixed": split})
    split_train_validation(partial_dataset, Target(dataset.vocabulary), 0, None, 0)
    assert dataset.cases[9] in caplog.text


def test_fold_without_training_frames_is_rejected(dataset):
    with pytest.raises(ConfigurationError, match="fold 0"):
        split_train_validation(dataset.fold(0).test, Target(dataset.vocabulary), 0, None, 0)
