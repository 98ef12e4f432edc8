import pytest
import torch

from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.x3d import WINDOW_LENGTH, X3d
from tests.support.training import count_parameters, read_scores


def test_x3d_has_the_published_parameter_counts():
    with torch.device("meta"):
        model = FrameModel(BackboneSpec(name="x3d-m", size=224), num_outputs=7)
    block_counts = [count_parameters(block) for block in model.encoder.network.blocks]
    assert block_counts == [816, 15_370, 73_248, 569_256, 1_347_440, 1_788_144 - 2049 * 400]
    assert count_parameters(model) == 2_989_017


def test_x3d_window_repeats_the_first_frame_of_its_clip(dataset):
    video = dataset.select(["VID01"])
    (window,) = FrameSequence(video, 32, WINDOW_LENGTH).load_images([7])
    clip_frames = FrameSequence(video, 32).load_images([5, 6, 7])
    assert torch.equal(window, clip_frames[[0] * 14 + [1, 2]])


@pytest.mark.slow
def test_x3d_trains_from_a_checkpoint_in_the_published_layout(train_run, dataset, tmp_path):
    state_dict = X3d().state_dict() | {"blocks.5.proj.weight": torch.zeros(400, 2048)}
    assert state_dict.keys() >= {
        "blocks.0.conv.conv_xy.weight",
        "blocks.2.res_blocks.0.branch1_norm.weight",
        "blocks.3.res_blocks.10.branch2.norm_b.1.block.2.bias",
        "blocks.5.pool.post_conv.weight",
    }
    weights_path = tmp_path / "X3D_M.pyth"
    torch.save({"model_state": state_dict, "cfg": "text"}, weights_path)
    settings = {
        "backbone": "x3d-m",
        "weights": str(weights_path),
        "size": 32,
        "train.batch": 2,
        "train.epochs": 1,
        "precision": "fp32",
    }
    two_videos = dataset.select(["VID01", "VID02"])
    run_directory = train_run("finetune", settings=settings, data=two_videos, level="step")
    assert read_scores(run_directory).shape == (15, 5)
