import pytest
import torch
from torch.nn import functional

from lls48_baselines.methods.rendezvous.attention import (
    KEY_DIM,
    GuidedAttention,
    MixedAttentionLayer,
    TemporalAttention,
)
from lls48_baselines.methods.rendezvous.network import DecoderConfig, Rendezvous
from tests.support.methods import TINY_BACKBONE, get_paper_settings
from tests.support.training import read_json_file

HEAD_SIZES = [6, 2, 3, 4]


def test_rdv_schedule_warms_up_and_then_decays():
    schedule = get_paper_settings("rdv").train
    backbone_rates = [schedule.rates(epoch)[0] for epoch in (0, 3, 9, 10, 12)]
    assert backbone_rates == pytest.approx([0.01, 0.04, 0.1, 0.1, 0.1 * 0.99**2])


@pytest.mark.parametrize("is_temporal", [False, True])
def test_parameter_groups_hold_every_parameter_once_in_order(is_temporal):
    model = Rendezvous(TINY_BACKBONE, HEAD_SIZES, DecoderConfig(layers=1), is_temporal=is_temporal)
    grouped_ids = [id(parameter) for group in model.get_parameter_groups() for parameter in group]
    assert grouped_ids == [id(parameter) for parameter in model.parameters()]


@pytest.mark.parametrize("over_positions", [False, True])
def test_guided_attention_equals_a_direct_calculation(over_positions):
    block = GuidedAttention(8, 3, 5, over_positions=over_positions).eval()
    features = torch.randn(1, 8, 2, 4)
    instrument_cams = torch.randn(1, 3, 2, 4)
    context = block.context(features)
    query = block.query(context)[0].flatten(1)
    key = block.key(context)[0].flatten(1)
    guide_query = block.guide_query(instrument_cams)[0].flatten(1)
    guide_key = block.guide_key(instrument_cams)[0].flatten(1)
    if over_positions:
        scores = (key.T @ query) * (guide_key.T @ guide_query)
    else:
        scores = (key @ query.T) * (guide_key @ guide_query.T)
    attention = (scores / 2).exp() / (scores / 2).exp().sum(0)
    values = context[0].flatten(1)
    attended = values @ attention if over_positions else attention @ values
    expected = block.out(context + block.beta * attended.view(context.shape))
    torch.testing.assert_close(block(features, instrument_cams), expected)


def test_mixed_attention_normalizes_across_its_four_heads():
    layer = MixedAttentionLayer(HEAD_SIZES, layer_norm_size=None, is_last=False).eval()
    sources = [torch.randn(1, size, 2, 2) for size in HEAD_SIZES]
    triplet_cams, *component_cams = sources
    query = layer.query(triplet_cams.mean((2, 3)))[0]
    weights = [
        torch.outer(key(source.mean((2, 3)))[0], query).div(KEY_DIM**0.5).exp()
        for key, source in zip(layer.keys, sources, strict=True)
    ]
    heads = [
        weight / sum(weights) @ value(source)[0].flatten(1)
        for weight, value, source in zip(weights, layer.values, sources, strict=True)
    ]
    merged = layer.merge(torch.cat(heads).view(1, 4 * KEY_DIM, 2, 2))
    hidden = layer.norms[0](functional.elu(triplet_cams) + merged)
    expected = layer.norms[1](hidden + layer.feed_forward(hidden))
    torch.testing.assert_close(layer(triplet_cams, component_cams), expected)


def test_temporal_attention_replaces_only_the_last_frame():
    block = TemporalAttention(3).eval()
    cams = torch.randn(4, 3, 2, 2)
    gate_weight = block.gate[0].weight[0] / (1 + block.gate[1].eps) ** 0.5
    gated_sum = sum(torch.sigmoid(gate_weight @ frame.mean((1, 2))) * frame for frame in cams)
    torch.testing.assert_close(block(cams[None])[0], torch.stack([*cams[:3], gated_sum]))


@pytest.mark.slow
def test_rdv_trains_with_layer_norms_another_backbone_and_no_class_weights(train_run):
    settings = {"class_weights": "none", "backbone": "test_convnext", "decoder.norm": "layer"}
    manifest = read_json_file(train_run("rdv", settings=settings))
    assert manifest["settings"]["class_weights"] == "none"
