from dataclasses import replace

import pandas as pd
import pytest

import lls48
from lls48.schema import Split


@pytest.mark.slow
@pytest.mark.parametrize("train_case_count", [0, 4], ids=["cross-validation", "fixed"])
def test_package_has_only_training_labels_and_a_valid_template(
    cli, dataset, tmp_path, train_case_count
):
    train_cases = dataset.cases[:train_case_count]
    if train_cases:
        # The last case is in no subset, so its labels are not public either.
        split = Split(train=train_cases, test=dataset.cases[train_case_count:-1])
        card = dataset.card.model_copy(update={"splits": {"fixed": split}})
        dataset = replace(dataset, card=card)
    data_options = ["--data", tmp_path / "data"]
    board_directory = tmp_path / "board"
    package_directory = tmp_path / "package"
    lls48.write_dataset(dataset, tmp_path / "data")
    cli("leaderboard", "init", board_directory, "--sealed", *data_options)
    cli("leaderboard", "package", board_directory, "--out", package_directory, *data_options)

    package = lls48.open_dataset(package_directory)
    for level in package.vocabulary.levels:
        assert package.where(package.labelled(level)).cases == train_cases
    cli("verify", "--data", package_directory)
    submission_path = tmp_path / "constant.csv"
    pd.read_csv(package_directory / "template.csv").fillna(0.5).to_csv(submission_path, index=False)
    cli("leaderboard", "submit", board_directory, submission_path, "--name", "Constant")
