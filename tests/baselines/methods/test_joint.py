from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

import lls48
from lls48 import InputError
from lls48.schema import Actions, Vocabulary
from lls48_baselines import open_models, predict, train
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.data.output_spec import Target
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.inference import explanation
from lls48_baselines.methods.joint.postprocessor import PostprocessConfig, Postprocessor
from lls48_baselines.methods.joint.stages import MultiTaskLoss
from lls48_baselines.training.experiment import Experiment
from tests.support.methods import FrameLayout, create_model_stages
from tests.support.training import get_stage_names, hash_stage_outputs, read_json_file


def replace_column(dataset, name, values):
    column = pa.array(values, dataset.table[name].type)
    column_index = dataset.table.column_names.index(name)
    return replace(dataset, table=dataset.table.set_column(column_index, name, column))


def remove_labels(dataset, level, remove_mask):
    rows = zip(dataset.get_column(level), remove_mask, strict=True)
    return replace_column(dataset, level, [None if remove else label for label, remove in rows])


def test_triplet_score_is_a_geometric_mean_of_components_discounted_by_context():
    triplets = [{"instrument": i, "verb": 0, "target": 1 - i, "null": False} for i in range(2)]
    actions = Actions(instruments=["a", "b"], verbs=["v"], targets=["s", "t"], triplets=triplets)
    vocabulary = Vocabulary(actions=actions, phase={"classes": ["only"]})
    target = Target(vocabulary, auxiliary_levels=("phase",))
    postprocessor = Postprocessor(target, PostprocessConfig(), causal=False)
    for buffer in postprocessor.buffers():
        buffer.fill_(1)
    postprocessor.context[:] = torch.tensor([0.5, 0.25])
    probabilities = torch.tensor([[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.5]], dtype=torch.float64)
    products = [
        0.1 * 0.3 * 0.5**0.5 * 0.7**0.5 * 0.5**0.75,
        0.2 * 0.4 * 0.5**0.5 * 0.6**0.5 * 0.25**0.75,
    ]
    scores = postprocessor(probabilities.logit(), FrameLayout(1))[0, :2].sigmoid()
    np.testing.assert_allclose(scores, np.array(products) ** (1 / 3))


def test_rare_triplet_can_score_near_one_in_its_likeliest_context(dataset):
    labels = FrameLabels(dataset, "triplet", ("step",))
    assert labels.multi_hot.mean(0).min() < 0.05
    frames = FrameSequence(dataset, None)
    postprocessor = Postprocessor(labels.target, PostprocessConfig(evidence=1), causal=False)
    postprocessor.fit(labels, frames)
    logits = torch.full((len(frames), labels.target.total_output_count), 30.0)
    logits[:, labels.target.outputs :] *= labels.level_labels[1].build_targets()
    scores = postprocessor(logits, frames)[:, : labels.target.num_classes].sigmoid()
    assert (scores.amax(0) > 0.99).all()


def test_multi_task_loss_ignores_unlabeled_levels(dataset):
    target = Target(dataset.vocabulary, "triplet", ("step",))
    logits = torch.zeros(2, target.total_output_count, requires_grad=True)
    targets = torch.zeros_like(logits)
    targets[1, -1] = 1
    label_mask = torch.tensor([[True, False], [False, True]])
    objective = MultiTaskLoss(lambda inputs: {"logits": inputs}, target, input_key="logits")
    losses = objective({"logits": logits, "targets": targets, "label_mask": label_mask}, epoch=0)
    sum(losses.values()).backward()
    has_gradient = [gradient.any(1).tolist() for _, gradient in target.split_outputs(logits.grad)]
    assert has_gradient == label_mask.T.tolist()


def test_joint_rejects_a_level_without_training_labels(dataset):
    dataset = remove_labels(dataset, "step", dataset.get_test_fold_indices() != 0)
    with pytest.raises(InputError, match="step"):
        create_model_stages("joint", dataset)


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [False, True])
def test_joint_learns_every_level_in_one_run(dataset, tmp_path, frozen):
    settings = {"frozen": frozen, "validation_cases": 2}
    result = train("joint", dataset, tmp_path / "run", preset="tiny", settings=settings, folds=[0])
    prior_result = train("prior", dataset, tmp_path / "prior", folds=[0])
    assert result.metrics["ap_ivt"].mean > 1.5 * prior_result.metrics["ap_ivt"].mean
    assert result.metrics["step_accuracy"].mean > 0.4
    assert "task_accuracy" in result.metrics
    predictions = predict(open_models([tmp_path / "run"]), dataset)
    assert lls48.evaluate(predictions, dataset).metrics == result.metrics


@pytest.mark.slow
def test_folds_share_the_feature_maps_of_a_case(train_run, dataset):
    stages = hash_stage_outputs(train_run("joint", settings={"frozen": True}, folds=(0, 1)))
    assert sum(get_stage_names([stage]) == {"maps"} for stage in stages) == len(dataset.cases)


@pytest.mark.slow
def test_joint_trains_on_frames_that_are_labeled_at_any_level(train_run, dataset):
    partial_dataset = remove_labels(dataset, "triplet", np.arange(len(dataset)) % 2 == 0)
    partial_dataset = remove_labels(partial_dataset, "task", np.ones(len(dataset), bool))
    run_directory = train_run("joint", data=partial_dataset, settings={"validation_cases": 2})
    (model,) = open_models([run_directory])
    assert [target.level for target in model.target.each] == ["triplet", "step"]
    plan = Experiment.from_preset("joint", partial_dataset, "tiny").get_fold_plan(0)
    assert plan.data.train.frames.frame_ids == dataset.fold(0).train.frame_ids


@pytest.mark.slow
def test_level_without_test_labels_is_predicted_but_not_scored(train_run, dataset):
    partial_dataset = remove_labels(dataset, "task", dataset.get_test_fold_indices() == 0)
    run_directory = train_run("joint", data=partial_dataset)
    result = read_json_file(run_directory, "result.json")
    assert result["protocol"]["levels"] == ["triplet", "step"]
    assert any("task" in note for note in result["notes"])

    card = dataset.card.model_copy(update={"vocabulary": Vocabulary(actions=dataset.actions)})
    triplet_dataset = replace(dataset, card=card)
    predictions = predict(open_models([run_directory]), triplet_dataset)
    assert predictions.task is not None
    assert lls48.evaluate(predictions, triplet_dataset).protocol.levels == ("triplet",)


@pytest.mark.slow
def test_cases_without_the_finest_level_are_used_for_training_and_not_validation(
    train_run, dataset
):
    last_cases = dataset.get_split()[1].get_fold_cases()[0].train[-2:]
    remove_mask = np.isin(dataset.get_column("case"), last_cases)
    partial_dataset = remove_labels(dataset, "triplet", remove_mask)
    run_directory = train_run("joint", data=partial_dataset, settings={"validation_cases": 2})
    fold = read_json_file(run_directory)["folds"]["0"]
    assert fold["validation"]
    assert set(last_cases) <= set(fold["train"])
    assert sorted(fold["train"] + fold["validation"]) == dataset.fold(0).train.cases


@pytest.mark.slow
def test_stage_outputs_do_not_depend_on_test_labels(train_run, dataset):
    steps = np.where(dataset.get_test_fold_indices() == 0, 0, dataset.labels("step"))
    relabeled_run = train_run("joint", "relabeled", data=replace_column(dataset, "step", steps))
    assert hash_stage_outputs(relabeled_run) == hash_stage_outputs(train_run("joint"))


@pytest.mark.slow
def test_causal_setting_uses_neither_later_frames_nor_the_video_length(train_run, dataset):
    run_directory = train_run("joint", settings={"causal": True})
    assert read_json_file(run_directory)["provenance"]["causal"]
    (model,) = open_models([run_directory])
    predictor = model.folds[0].load_predictor()
    video = dataset.select(["VID01"])
    prefix = video.where(np.arange(len(video)) < 8)
    runtime = Runtime("fp32")
    video_logits = predictor.predict_logits(FrameSequence(video, model.size), runtime)
    prefix_logits = predictor.predict_logits(FrameSequence(prefix, model.size), runtime)
    np.testing.assert_allclose(video_logits[:8], prefix_logits, atol=0.01)

    # Grad-CAM accepts `joint` too. Checking that here saves a training run.
    frame = explanation.load_dataset_frame(model, video, video.frame_ids[0])
    figure = explanation.draw_grad_cam(model, frame)
    assert sum(len(axes.images) == 2 for axes in figure.axes) == 3
