"""The shared objectives, against direct calculation."""

import pytest
import torch
from torch import nn

from lls48_baselines.nn.mrtt import Mrtt, MrttConfig
from lls48_baselines.nn.multi_stage import MultiStageModel
from lls48_baselines.stages.frame import ClassificationLoss
from lls48_baselines.stages.mrtt import MaskedBceLoss
from lls48_baselines.stages.multi_stage import DoubleSoftmaxLoss, MultiStageLoss


def compute_bce(logits, targets):
    return -(targets * logits.sigmoid().log() + (1 - targets) * (-logits).sigmoid().log())


def test_classification_loss_mixes_images_and_targets_equally():
    images = torch.randn(3, 5)
    targets = torch.rand(3, 5)
    permutation = torch.tensor([2, 0, 1])
    batch = {
        "images": images,
        "targets": targets,
        "mixup_indices": permutation,
        "mixup_lambda": torch.tensor(0.3),
    }
    mixed_images = 0.3 * images + 0.7 * images[permutation]
    mixed_targets = 0.3 * targets + 0.7 * targets[permutation]
    expected = compute_bce(mixed_images, mixed_targets).sum() / 3
    losses = ClassificationLoss(lambda inputs: {"logits": inputs})(batch, epoch=0)
    assert losses["labels"] == pytest.approx(expected.item(), rel=1e-5)


@torch.no_grad()
def test_masked_bce_loss_of_a_padded_batch_equals_that_of_separate_videos():
    model = Mrtt(8, 3, MrttConfig(feed_forward=8)).eval()
    features = torch.randn(3, 23, 8)
    targets = torch.rand(3, 23, 3)
    valid_mask = torch.arange(23) < torch.tensor([[23], [9], [1]])
    videos = zip(features, valid_mask, strict=True)
    expected_logits = torch.cat([model(video[mask][None])[0] for video, mask in videos])
    logits = model(features, valid_mask)[valid_mask]
    torch.testing.assert_close(logits, expected_logits, atol=1e-5, rtol=0)

    batch = {"features": features, "targets": targets, "valid_mask": valid_mask}
    expected_loss = compute_bce(expected_logits, targets[valid_mask]).mean().item()
    assert MaskedBceLoss(model)(batch, epoch=0)["bce"] == pytest.approx(expected_loss, rel=1e-5)


def test_multi_stage_loss_averages_the_stages():
    model = MultiStageModel([nn.Identity(), nn.Identity()], is_single_label=True)
    logits = torch.tensor([2.0, 0, -1])
    batch = {"features": logits[None, None], "targets": torch.eye(3)[None, :1]}
    expected = -(logits.log_softmax(0)[0] + logits.softmax(0).log_softmax(0)[0]) / 2
    losses = MultiStageLoss(model, is_single_label=True)(batch, epoch=0)
    torch.testing.assert_close(losses["labels"], expected)


def test_double_softmax_loss_treats_probabilities_as_logits():
    model = MultiStageModel([nn.Identity()], is_single_label=True)
    logits = torch.tensor([2.0, 0, -1])
    batch = {"features": logits[None, None], "targets": torch.eye(3)[None, :1]}
    losses = DoubleSoftmaxLoss(model, is_single_label=True)(batch, epoch=0)
    torch.testing.assert_close(losses["labels"], -logits.softmax(0).log_softmax(0)[0])
