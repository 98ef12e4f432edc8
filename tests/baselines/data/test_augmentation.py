import cv2
import numpy as np
import pytest
import torch

from lls48.frames.resize import ResizeSpec
from lls48_baselines.data import image_loader
from lls48_baselines.data.augmentation.batched import BatchAugmentation
from lls48_baselines.data.augmentation.opencv import augment_image
from lls48_baselines.data.augmentation.parameters import SAMPLERS, AugmentationParameters
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.image_loader import ImageLoader
from lls48_baselines.engine.stage_runner import StageRunner


def augment_randomly(image, policy, rng):
    return augment_image(image, SAMPLERS[policy](*image.shape[:2], rng))


def compare_with_opencv(images, policy, parameters, device):
    """Return the absolute differences between the tensor implementation and OpenCV."""
    expected = np.stack(list(map(augment_image, images, parameters)))
    module = BatchAugmentation(policy, ResizeSpec(*images.shape[1:3])).to(device)
    actual = module(
        torch.from_numpy(images).to(device), module.encode_parameters(parameters).to(device)
    )
    assert actual.dtype == torch.uint8
    return np.abs(actual.cpu().numpy().astype(int) - expected)


def test_curconmix_policy_has_the_published_probabilities_and_strengths():
    rng = np.random.default_rng(0)
    gray = np.full((48, 48, 3), 128, np.uint8)
    images = [augment_randomly(gray, "curconmix", rng) for _ in range(600)]
    variances = np.array([image[..., 0].var() for image in images])
    noise_variances = variances[variances > 0]
    assert len(noise_variances) == pytest.approx(300, abs=45)
    assert noise_variances.min() == pytest.approx(10, abs=2)
    assert noise_variances.max() == pytest.approx(50, abs=5)
    assert max(abs(int(image.max()) - 128) for image in images if not image[..., 0].var()) == 5
    left_half = gray * (np.arange(48) < 24)[None, :, None].astype(np.uint8)
    is_flipped = [augment_randomly(left_half, "curconmix", rng)[24, 36, 0] > 64 for _ in range(600)]
    assert np.mean(is_flipped) == pytest.approx(0.5, abs=0.07)


def test_rendezvous_rotation_keeps_the_whole_frame():
    rng = np.random.default_rng(0)
    white = np.full((40, 70, 3), 255, np.uint8)
    for _ in range(20):
        mask = augment_randomly(white, "rendezvous", rng)[..., 0] > 0
        assert mask.shape == (40, 70)
        assert mask.mean() > 0.4
        assert all(edge.any() for edge in (mask[:2], mask[-2:], mask[:, :2], mask[:, -2:]))


@pytest.mark.parametrize("policy", SAMPLERS)
def test_batched_augmentation_matches_opencv(policy, device):
    rng = np.random.default_rng(0)
    coarse_images = rng.integers(30, 220, (64, 9, 13, 3), np.uint8)
    images = np.stack([cv2.resize(image, (88, 56)) for image in coarse_images])
    images[0, ..., 1] = 77  # Autocontrast must leave a constant channel unchanged.
    parameters = [SAMPLERS[policy](56, 88, rng) for _ in images]
    parameters[0].autocontrast = policy == "rendezvous"
    differences = compare_with_opencv(images, policy, parameters, device)
    assert differences.mean((1, 2, 3)).max() < 0.6
    assert differences.max() <= 8  # One step of OpenCV's 8-bit hue, in a saturated color.


@pytest.mark.parametrize("shift", [(5, -5, 5), (-5, 5, -5), (0, 0, 0)])
def test_batched_hsv_shift_equals_opencv_over_the_color_cube(shift, device):
    levels = np.arange(0, 256, 5, dtype=np.uint8)
    image = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(1, 52, -1, 3)
    parameters = [AugmentationParameters(hsv_shift=np.array(shift, float))]
    differences = compare_with_opencv(image, "selfd", parameters, device)
    assert (differences <= 1).mean() > 0.99


@pytest.mark.parametrize("window_length", [1, 3])
def test_image_loader_gives_the_same_batch_on_every_device(
    dataset, window_length, device, monkeypatch
):
    monkeypatch.setattr(image_loader, "BATCHED_DEVICE_TYPES", {device.type})
    frames = FrameSequence(dataset.select(dataset.cases[:2]), (40, 64), window_length)
    rows = np.array([5, 7, 21])
    loader = ImageLoader(frames, "curconmix", device)
    batch = loader.load(rows, np.random.default_rng(1))
    batch = loader.transform({name: tensor.to(device) for name, tensor in batch.items()})
    expected = frames.load_images(rows, np.random.default_rng(1), "curconmix")
    assert list(batch) == ["images"]
    assert (batch["images"].cpu().float() - expected).abs().mean() < 0.6
    assert not expected.equal(frames.load_images(rows))
    if window_length > 1:  # Row 5 starts a clip, so its window repeats one frame.
        assert batch["images"][0, 0].equal(batch["images"][0, 2])


@pytest.mark.parametrize(
    ("method", "settings"),
    [("curconmix", {}), ("curconmix", {"pretrain.feature_mixup": 0}), ("terl", {}), ("rit", {})],
)
@pytest.mark.slow
@pytest.mark.skipif(torch.accelerator.is_available(), reason="runs both implementations on a CPU")
def test_stages_get_the_same_batches_from_either_implementation(
    method, settings, train_run, dataset, monkeypatch
):
    batches = []

    def record_batch(runner, lesson):
        rows = np.arange(min(4, lesson.schedule.batch))
        batches[-1].append(lesson.transform(lesson.load_batch(rows, np.random.default_rng(0))))
        return lesson.objective.model.state_dict()

    monkeypatch.setattr(StageRunner, "fit", record_batch)
    for name, device_types in (("opencv", set()), ("tensors", {"cpu"})):
        batches.append([])
        monkeypatch.setattr(image_loader, "BATCHED_DEVICE_TYPES", device_types)
        train_run(method, name, settings, data=dataset.select(dataset.cases[:3]))
    assert batches[0]
    for expected, actual in zip(*batches, strict=True):
        assert actual.keys() == expected.keys()
        for name, tensor in actual.items():
            assert (tensor.float() - expected[name].float()).abs().mean() < 0.6, name
