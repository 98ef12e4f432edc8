import pytest
import torch

from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.feature_map_model import FeatureMapHeadConfig, FeatureMapModel
from lls48_baselines.nn.grad_cam import compute_grad_cam

BACKBONES = ["test_resnet", "test_convnext", "test_vit"]
SWIN = pytest.param("swin_s3_tiny_224", marks=pytest.mark.slow)


@pytest.fixture(scope="module", params=[*BACKBONES, SWIN])
def model(request):
    backbone = BackboneSpec(name=request.param, size=224 if "swin" in request.param else 64)
    model = FeatureMapModel(backbone, 2, FeatureMapHeadConfig(width=8))
    torch.nn.init.ones_(model.head.out.weight)
    # A large bias keeps every activation, and so every contribution to a logit, positive.
    torch.nn.init.constant_(model.head.hidden[0].bias, 10)
    return model


def generate_image(model):
    size = model.maps.encoder.backbone.size
    return torch.randint(256, (size, size, 3), dtype=torch.uint8)


def test_every_trainable_parameter_gets_a_gradient(model):
    """Distributed training fails on a parameter that has none."""
    model.train()(generate_image(model)[None])["logits"].sum().backward()
    assert all(p.grad is not None for p in model.parameters() if p.requires_grad)


def test_grad_cam_sums_to_the_logit(model):
    image = generate_image(model)
    with torch.no_grad():
        expected = model.eval()(image[None])["logits"][0, 0] - model.head.out.bias[0]
    total = compute_grad_cam(model, image, [0]).sum()
    assert total.item() == pytest.approx(expected.item(), rel=1e-4)
