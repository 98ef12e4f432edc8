import pytest
import torch

from lls48.errors import ConfigurationError
from lls48_baselines.nn.gru import GruStage
from lls48_baselines.nn.mrtt import Mrtt, MrttConfig
from lls48_baselines.nn.tcn import PyramidTcn, PyramidTcnConfig, TcnConfig, build_causal_tcn
from tests.support.training import count_parameters


def test_causal_tcn_has_the_expected_receptive_field():
    config = TcnConfig(stages=2, layers=4, width=32)
    model = build_causal_tcn(4, 7, config, is_single_label=True).eval()
    features = torch.randn(1, 80, 4, requires_grad=True)
    model(features)[0, -1, 0].backward()
    assert features.grad[0].any(dim=1).sum() == 1 + 2 * 2 * (2**4 - 1)


def test_pyramid_tcn_sums_its_stages_from_the_top():
    model = PyramidTcn(4, 3, PyramidTcnConfig(layers=(1, 2, 1), width=5)).eval()
    features = torch.randn(1, 9, 4)
    first_output = model.parts[0](model.entry(features.mT))
    second_output = model.parts[1](first_output)
    top_output = model.parts[2](second_output)
    total = top_output + model.lateral(second_output) + model.lateral(first_output)
    torch.testing.assert_close(model(features), model.head(total.mT))


def test_mrtt_has_the_published_parameter_count():
    with torch.device("meta"):
        assert count_parameters(Mrtt(1024, 266, MrttConfig())) == 76_691_500


def test_mrtt_has_no_length_limit():
    model = Mrtt(4, 2, MrttConfig(strides=(1,), layers=1, heads=1, feed_forward=4)).eval()
    assert model(torch.randn(1, 4200, 4)).isfinite().all()


def test_mrtt_rejects_heads_that_do_not_divide_the_features():
    with pytest.raises(ConfigurationError, match="heads=3"):
        Mrtt(8, 2, MrttConfig(heads=3))


@pytest.mark.parametrize(
    ("video_count", "frame_count", "num_layers"), [(1, 1, 1), (1, 300, 2), (3, 11, 3)]
)
def test_gru_cpu_training_path_matches_pytorch(video_count, frame_count, num_layers):
    model = GruStage(
        input_size=6, hidden_size=5, num_classes=4, num_layers=num_layers, use_relu=False
    )
    features = torch.randn(video_count, frame_count, 6, requires_grad=True)
    logits = model(features)
    expected_logits = model.head(model.gru(features)[0])
    torch.testing.assert_close(logits, expected_logits)

    inputs = [features, *model.parameters()]
    output_gradient = torch.randn_like(logits)
    gradients = torch.autograd.grad(logits, inputs, output_gradient)
    expected_gradients = torch.autograd.grad(expected_logits, inputs, output_gradient)
    torch.testing.assert_close(gradients, expected_gradients, atol=1e-4, rtol=1e-4)


def test_gru_in_evaluation_mode_uses_pytorch_alone():
    model = GruStage(input_size=6, hidden_size=5, num_classes=4, num_layers=2, use_relu=False)
    features = torch.randn(1, 20, 6)
    assert torch.equal(model.eval()(features), model.head(model.gru(features)[0]))
