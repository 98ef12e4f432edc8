from dataclasses import replace

import numpy as np
import pytest

import lls48
from lls48.datasets.synthetic import generate_dataset
from lls48.errors import ConfigurationError, DataLeakageError
from lls48.schema import Level
from lls48_baselines import open_models, predict
from tests.support.training import read_scores, replace_card


@pytest.fixture
def finetuned_run(get_shared_run):
    return get_shared_run("finetune", folds=(0, 1))


def test_ensemble_is_the_mean_on_the_cases_that_all_models_held_out(
    finetuned_run, get_shared_run, dataset
):
    run_directories = [finetuned_run, get_shared_run("prior", folds=(1, 2))]
    predictions = predict(open_models(run_directories), dataset)
    assert predictions.frame_ids == dataset.fold(1).test.frame_ids
    member_scores = [read_scores(path).loc[predictions.frame_ids] for path in run_directories]
    np.testing.assert_allclose(predictions.triplet, np.mean(member_scores, axis=0))
    assert "8 cases" in predictions.notes[0]


@pytest.mark.slow
def test_renamed_copy_is_predicted_by_the_folds_that_held_it_out(finetuned_run, dataset):
    predictions = predict(open_models([finetuned_run]), replace_card(dataset, name="My copy"))
    assert len(predictions.frame_ids) == 60
    expected = read_scores(finetuned_run).loc[predictions.frame_ids]
    np.testing.assert_array_equal(predictions.triplet, expected)


@pytest.mark.slow
def test_renamed_excerpt_is_predicted_by_the_folds_that_held_it_out(finetuned_run, dataset):
    excerpt = replace_card(dataset.where(np.arange(len(dataset)) % 15 < 2), name="My excerpt")
    predictions = predict(open_models([finetuned_run]), excerpt)
    assert len(predictions.frame_ids) == 8
    expected = read_scores(finetuned_run).loc[predictions.frame_ids]
    np.testing.assert_allclose(predictions.triplet, expected, atol=0.02)


@pytest.mark.slow
def test_new_cases_are_predicted_by_the_mean_of_all_folds(finetuned_run, tmp_path):
    (model,) = open_models([finetuned_run])
    generate_dataset(tmp_path / "new", case_count=5, clips_per_case=1, seed=9)
    new_dataset = replace_card(lls48.open_dataset(tmp_path / "new"), name="Another hospital")
    fold_models = [replace(model, folds={index: fold}) for index, fold in model.folds.items()]
    fold_scores = [predict([fold_model], new_dataset).triplet for fold_model in fold_models]
    np.testing.assert_allclose(predict([model], new_dataset).triplet, np.mean(fold_scores, axis=0))


def test_dataset_of_only_training_cases_is_rejected(get_shared_run, dataset):
    with pytest.raises(DataLeakageError, match=dataset.name):
        predict(open_models([get_shared_run("prior")]), dataset.fold(0).train)


def test_invalid_arguments_are_rejected(get_shared_run, dataset):
    with pytest.raises(ConfigurationError, match="models"):
        predict([], dataset)
    with pytest.raises(ConfigurationError, match="fp8"):
        predict(open_models([get_shared_run("prior")]), dataset, "fp8")


@pytest.mark.slow
def test_classes_may_be_renamed_but_not_reordered(train_run, dataset):
    def rename_first_steps(*names):
        steps = Level(classes=names + dataset.vocabulary.step.classes[len(names) :])
        vocabulary = dataset.vocabulary.model_copy(update={"step": steps})
        return replace_card(dataset, vocabulary=vocabulary)

    original = rename_first_steps("Access", "Resect")
    swapped = rename_first_steps("resect", "Access")
    original_run = train_run("prior", "original", data=original, level="step")
    swapped_run = train_run("prior", "swapped", data=swapped, level="step")
    for use_with_other_order in (
        lambda: predict(open_models([original_run]), swapped),
        lambda: predict(open_models([original_run, swapped_run]), dataset),
        lambda: lls48.evaluate(original_run, swapped),
        lambda: lls48.evaluate(predict(open_models([original_run]), dataset), swapped),
    ):
        with pytest.raises(lls48.InputError, match=r"Access|resect"):
            use_with_other_order()
    renamed = rename_first_steps("Entry", "Resect")
    assert lls48.evaluate(original_run, renamed).metrics["step_accuracy"].mean
