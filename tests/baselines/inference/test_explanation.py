import shutil

import pytest
import torch

from lls48.errors import ConfigurationError, DataLeakageError, LimitExceededError
from lls48_baselines import open_models
from lls48_baselines.inference.explanation import draw_grad_cam, load_dataset_frame
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.grad_cam import compute_grad_cam


@pytest.mark.parametrize(
    "name", ["test_resnet", pytest.param("swin_tiny_patch4_window7_224", marks=pytest.mark.slow)]
)
def test_grad_cam_equals_the_class_activation_map_under_average_pooling(name):
    model = FrameModel(BackboneSpec(name=name, size=224), 3).eval()
    image = torch.rand(224, 224, 3) * 255
    feature_map = model.encoder.network.forward_features(model.encoder.normalize(image[None]))[0]
    channels_last = feature_map.permute(1, 2, 0) if name == "test_resnet" else feature_map
    expected = (channels_last @ model.head.weight[[2, 0]].T).permute(2, 0, 1).relu() / 49
    assert expected.any()
    torch.testing.assert_close(compute_grad_cam(model, image, [2, 0]), expected.detach())


def test_grad_cam_is_nonzero_for_a_backbone_with_a_class_token():
    model = FrameModel(BackboneSpec(name="test_vit", size=64), 8)
    heatmaps = compute_grad_cam(model, torch.rand(64, 64, 3) * 255, range(8))
    assert heatmaps.shape == (8, 4, 4)
    assert heatmaps.any()


@pytest.mark.slow
def test_explain_draws_a_dataset_frame_or_an_image_file(cli, get_shared_run, dataset, tmp_path):
    command = ["explain", get_shared_run("curconmix-plus")]
    figure_path = tmp_path / "figure.svg"
    options = ["--data", dataset.root, "--out", figure_path]
    cli(*command, dataset.frame_ids[0], "--triplet", "Hook,dissect,duct", "--triplet", 4, *options)
    assert "hook, dissect, duct" in figure_path.read_text()
    assert "clipper, clip, vein" in figure_path.read_text()
    image_path = dataset.root / dataset.images.paths[0]
    cli(*command, image_path, *options)
    assert image_path.name in figure_path.read_text()


def test_explain_never_replaces_its_input_image(cli, dataset, tmp_path):
    image_path = shutil.copy(dataset.root / dataset.images.paths[0], tmp_path)
    assert image_path in cli("explain", "run", image_path, "--out", image_path, ok=False).error


def test_invalid_triplets_are_rejected(get_shared_run, dataset):
    (model,) = open_models([get_shared_run("finetune", folds=(0, 1))])
    frame = load_dataset_frame(model, dataset, dataset.frame_ids[0])
    with pytest.raises(ConfigurationError, match="'12'"):
        draw_grad_cam(model, frame, ["12"])
    with pytest.raises(LimitExceededError, match="12"):
        draw_grad_cam(model, frame, ["0"] * 12)


def test_frame_of_a_training_case_is_rejected(get_shared_run, dataset):
    (model,) = open_models([get_shared_run("finetune", folds=(0, 1))])
    with pytest.raises(DataLeakageError, match="VID03"):
        load_dataset_frame(model, dataset, dataset.select(["VID03"]).frame_ids[0])


def test_model_without_images_is_rejected(get_shared_run, dataset):
    (model,) = open_models([get_shared_run("prior")])
    with pytest.raises(ConfigurationError, match="prior"):
        load_dataset_frame(model, dataset, dataset.frame_ids[0])
