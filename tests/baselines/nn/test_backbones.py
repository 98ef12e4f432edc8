import pytest
import torch

from lls48.errors import ConfigurationError, FileFormatError
from lls48_baselines.nn.backbones import BackboneSettings, BackboneSpec, get_backbone_info
from lls48_baselines.nn.frame_model import FrameModel


@pytest.mark.parametrize(
    ("name", "architecture", "input_size"),
    [
        ("SWIN-L", "swin_large_patch4_window7_224", 224),
        ("swin-b-384", "swin_base_patch4_window12_384", 384),
        ("resnet18.a1_in1k", "resnet18", 224),
        ("X3D-M", "x3d-m", 224),
    ],
)
def test_backbone_info_resolves_aliases_and_tags(name, architecture, input_size):
    info = get_backbone_info(name)
    assert (info.architecture, info.input_size) == (architecture, input_size)


@pytest.mark.parametrize("name", ["resnet1", "resnet18.unknown_tag"])
def test_backbone_info_rejects_an_unknown_name(name):
    with pytest.raises(ConfigurationError, match=name):
        get_backbone_info(name)


def test_frozen_stages_get_no_gradient():
    model = FrameModel(BackboneSpec(name="test_resnet", size=32, frozen_stages=2), num_outputs=2)
    model(torch.rand(2, 32, 32, 3))["logits"].sum().backward()
    parameters = dict(model.encoder.network.named_parameters())
    trained_modules = {key.split(".")[0] for key, p in parameters.items() if p.grad is not None}
    frozen_modules = {key.split(".")[0] for key, p in parameters.items() if p.grad is None}
    assert frozen_modules == {"conv1", "bn1", "layer1"}
    assert trained_modules == {"layer2", "layer3", "layer4"}


def test_frozen_stages_must_leave_a_stage_to_train():
    with pytest.raises(ConfigurationError, match="frozen_stages=5"):
        BackboneSpec(name="test_resnet", size=32, frozen_stages=5).build()


@pytest.mark.parametrize(("weights", "expected"), [("pretrained", 2), ("random", 0)])
def test_frozen_stages_apply_only_to_trained_weights(weights, expected):
    settings = BackboneSettings(backbone="test_resnet", weights=weights, frozen_stages=2)
    assert settings.encoder().frozen_stages == expected


def test_build_rejects_a_missing_weights_file(tmp_path):
    backbone = BackboneSpec(name="test_resnet", size=32, weights=str(tmp_path / "missing.pt"))
    with pytest.raises(ConfigurationError, match=r"missing\.pt"):
        backbone.build()


def test_build_rejects_a_corrupt_weights_file(tmp_path):
    path = tmp_path / "corrupt.safetensors"
    path.write_bytes(b"not tensors")
    with pytest.raises(FileFormatError, match=r"corrupt\.safetensors"):
        BackboneSpec(name="test_resnet", size=32, weights=str(path)).build()
