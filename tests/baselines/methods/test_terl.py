import copy
import math
from itertools import chain

import pytest
import torch
from torch.nn.functional import normalize

from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.methods.terl.tail_contrast import (
    TailContrastConfig,
    TailContrastLoss,
    asymmetric_loss,
)
from lls48_baselines.nn.frame_model import FrameModel
from tests.support.methods import TINY_BACKBONE, get_paper_settings

OUTPUT_COUNT = 25
TRIPLET_COUNT = 12
HEAD_CLASS = 0


@pytest.fixture
def objective(dataset):
    model = FrameModel(TINY_BACKBONE, OUTPUT_COUNT)
    config = TailContrastConfig(queue=4, head_share=0.15)
    return TailContrastLoss(model, FrameLabels(dataset), config).eval()


def generate_batch(tail_classes):
    """Return a batch whose rows have the head class and their entry of `tail_classes`."""
    images, key_images = torch.rand(2, len(tail_classes), 48, 48, 3) * 255
    targets = torch.zeros(len(tail_classes), OUTPUT_COUNT)
    for row, classes in enumerate(tail_classes):
        targets[row, [HEAD_CLASS, *classes]] = 1
    return {"images": images, "key_images": key_images, "targets": targets}


def test_asymmetric_loss_weights_negatives_by_their_squared_probability():
    logits = torch.tensor([[0.8, 0.4]]).logit()
    expected = -1000 * (math.log(0.8) + 0.4**2 * math.log(0.6)) / 2
    assert asymmetric_loss(logits, torch.tensor([[1.0, 0.0]])) == pytest.approx(expected)


def test_losses_on_pooled_features_equal_those_on_feature_maps(objective):
    model = objective.model
    objective.queue_labels = torch.tensor([9, 8, -1, 7])
    queue = objective.queue.clone()
    batch = generate_batch([[9]])
    losses = objective(batch, epoch=1)

    def project_feature_map(images):
        """Concatenate class 9's activation map with the feature map, as the paper does."""
        encoder = model.encoder
        feature_map = encoder.network.forward_features(encoder.normalize(images)).movedim(1, -1)
        activation_map = model.head(feature_map)[..., 9:10]
        return objective.projection(torch.cat([feature_map, activation_map], -1))

    query_map = project_feature_map(batch["images"])
    (query,) = normalize(query_map.mean((1, 2)))
    keys = normalize(project_feature_map(batch["key_images"]).mean((1, 2)))
    log_probabilities = (torch.cat([keys, queue]) @ query / 0.07).log_softmax(0)
    torch.testing.assert_close(losses["contrast"], -log_probabilities[:2].mean(), atol=1e-4, rtol=0)
    tail_logits = model.head(query_map).mean((1, 2))[:, :TRIPLET_COUNT]
    expected_tail_loss = asymmetric_loss(tail_logits, torch.eye(TRIPLET_COUNT)[9:10])
    torch.testing.assert_close(losses["tail"], expected_tail_loss)
    assert objective.queue_labels.tolist() == [8, -1, 7, 9]


@pytest.mark.parametrize("tail_classes", [[[9], [], [7, 8]], [[], [], []]])
def test_padding_changes_neither_the_losses_nor_the_queue(objective, tail_classes):
    batch = generate_batch(tail_classes)
    losses = []
    for max_tail_labels in (2, 5):
        padded_objective = copy.deepcopy(objective)
        padded_objective.max_tail_labels = max_tail_labels
        losses.append(padded_objective(batch, epoch=1))
        expected_labels = [-1, -1, -1, -1, *chain(*tail_classes)][-4:]
        assert padded_objective.queue_labels.tolist() == expected_labels
    torch.testing.assert_close(*losses)
    assert (losses[0]["contrast"] == 0) == (not any(tail_classes))


@pytest.mark.parametrize(
    ("backbone", "expected"),
    [
        ("swin-b-224", 0.5),
        ("swin-b-384", 0.25),
        ("swin_base_patch4_window12_384.ms_in22k", 0.25),
        ("levit_384", 0.5),  # The number is its embedding dimension.
    ],
)
def test_paper_preset_shortens_epochs_at_384_pixels(backbone, expected):
    assert get_paper_settings("terl", {"backbone": backbone}).train.epoch_share == expected
