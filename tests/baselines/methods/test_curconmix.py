import math
from dataclasses import replace

import pytest
import torch
from torch.nn.functional import normalize

from lls48.data.columns import build_multi_label_column
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.methods.curconmix.hard_pair_mining import compute_label_groups
from lls48_baselines.methods.curconmix.pretraining import HardPairContrastiveLoss, PretrainSchedule
from tests.support.methods import get_paper_settings


@torch.no_grad()
def test_hard_pair_loss_equals_equation_10_with_mixup_before_the_projection():
    encoder = torch.nn.Identity()
    encoder.num_features = 6
    bank = torch.randn(4, 6)
    anchor_features = torch.randn(1, 6)
    config = PretrainSchedule(negatives=1, hidden=16, embedding=5)
    objective = HardPairContrastiveLoss(encoder, config, bank).eval()
    batch = {
        "images": anchor_features,
        "rows": torch.tensor([0]),
        "pairs": torch.tensor([[[2, 1, 3], [1, 2, 3], [1, 0, 0]]]),
        "mixup_lambdas": torch.tensor([[0.25]]),
    }
    features = torch.stack([anchor_features[0], bank[1], (bank[2] + 3 * bank[3]) / 4])
    anchor, positive, negative = normalize(objective.projection(features))
    expected = math.log(1 + math.exp((anchor @ negative - anchor @ positive) / 0.1))
    assert objective(batch, epoch=1)["contrast"] == pytest.approx(expected, rel=1e-4)
    assert objective(batch, epoch=0)["contrast"] != pytest.approx(expected, rel=1e-4)
    # In this epoch the negatives are the anchor itself, which means that it has none.
    assert objective(batch, epoch=2)["contrast"] == 0


def test_label_groups_of_a_component_pair_compare_sets_and_not_pairings(dataset):
    # Grasper on liver with hook on ligament; the same with the targets swapped; two idle frames.
    column = build_multi_label_column([[0, 3], [1, 2], [], []])
    table = dataset.table.slice(0, 4).drop_columns("triplet").append_column("triplet", column)
    labels = FrameLabels(replace(dataset, table=table))
    assert labels.build_targets()[0].nonzero().ravel().tolist() == [0, 3, 12, 13, 16, 17, 20, 22]
    groups = compute_label_groups(labels, "it")
    assert groups[0] == groups[1] != groups[2] == groups[3]
    assert len(set(compute_label_groups(labels, "ivt"))) == 3


@pytest.mark.parametrize(
    ("dataset_name", "overrides", "expected_pathway_count"),
    [
        ("LLS48", {}, 3),
        ("LLS48", {"backbone": "swin-l"}, 4),
        ("LLS48", {"backbone": "swin_large_patch4_window12_384.ms_in22k"}, 4),
        ("CholecT45", {"backbone": "swin-b-384"}, 4),
        ("CholecT45", {"backbone": "swin-l"}, 3),
    ],
)
def test_paper_preset_selects_pathways_by_dataset_and_backbone(
    dataset_name, overrides, expected_pathway_count
):
    settings = get_paper_settings("curconmix-plus", overrides, dataset_name)
    assert len(settings.mrtt.strides) == expected_pathway_count
