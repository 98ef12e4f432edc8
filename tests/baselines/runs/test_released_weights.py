"""The converter of the authors' checkpoints, on generated files and on their real layouts."""

import json
import pickle
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file
from timm.models import swin_transformer
from torch import nn
from torch.nn import functional

import lls48
from lls48.datasets.catalog import CHOLECT45, load_lls48_actions
from lls48.errors import ConfigurationError, FileFormatError
from lls48_baselines import open_models
from lls48_baselines.runs.leakage import describe_unchecked_cases
from lls48_baselines.runs.released_checkpoints import (
    EncoderMetadata,
    MrttMetadata,
    convert_encoder,
    convert_mrtt,
)
from tests.support.download_server import serve_directory, write_checksums
from tests.support.training import read_scores, replace_card

SWIN_NAME = "swin_miniature_patch4_window7_224"
NUM_FEATURES = 64
LLS48_OUTPUT_COUNT = 266
STRIDES = (2, 3)


@timm.models.register_model
def swin_miniature_patch4_window7_224(pretrained=False, **options):
    options.pop("pretrained_cfg", None)
    return swin_transformer._create_swin_transformer(
        "swin_tiny_patch4_window7_224",
        pretrained,
        embed_dim=8,
        depths=(2, 2, 2, 2),
        num_heads=(1, 2, 4, 8),
        **options,
    )


class ReferenceEncoder(nn.Module):
    """A frame model with the authors' attribute names."""

    def __init__(self, output_count):
        super().__init__()
        self.model = timm.create_model(SWIN_NAME, num_classes=0)
        self.head = nn.Linear(NUM_FEATURES, output_count)

    def forward(self, images):
        mean = torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN)
        std = torch.tensor(timm.data.IMAGENET_DEFAULT_STD)
        features = self.model(((images / 255 - mean) / std).permute(0, 3, 1, 2))
        return {"features": features, "logits": self.head(features)}

    def get_timm_0_5_4_state_dict(self):
        """That version downsampled at the end of each stage, and stored two derived buffers."""
        state_dict = {
            "model.layers.0.blocks.1.attn_mask": torch.zeros(64, 49, 49),
            "model.layers.0.blocks.0.attn.relative_position_index": torch.zeros(49, 49),
        }
        for key, tensor in self.state_dict().items():
            key = re.sub(r"(\d)(?=\.downsample)", lambda match: str(int(match[1]) - 1), key)
            state_dict[key] = tensor
        return state_dict


class ReferenceMrtt(nn.Module):
    """The paper's temporal model with the authors' attribute names, for one video."""

    def __init__(self):
        super().__init__()
        self.fusion_logit = nn.Parameter(torch.randn(()))
        self.ks_logits = nn.Parameter(torch.randn(len(STRIDES)))
        self.spatial_norm = nn.LayerNorm(NUM_FEATURES)
        self.spatial_head = nn.Linear(NUM_FEATURES, LLS48_OUTPUT_COUNT)
        self.temporal_paths = nn.ModuleList(self._build_path() for _ in STRIDES)

    def _build_path(self):
        angles = torch.arange(32)[:, None] / 10_000 ** (
            torch.arange(0, NUM_FEATURES, 2) / NUM_FEATURES
        )
        positional_encoding = nn.Module()
        positional_encoding.pe = nn.Buffer(torch.dstack([angles.sin(), angles.cos()]).flatten(1))
        layer = nn.TransformerEncoderLayer(NUM_FEATURES, 2, 16, batch_first=True, norm_first=True)
        encoder = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False)
        return nn.ModuleDict(
            {
                "temporal": nn.ModuleDict({"pos": positional_encoding, "encoder": encoder}),
                "classifier": nn.Linear(NUM_FEATURES, LLS48_OUTPUT_COUNT),
            }
        )

    def forward(self, features):
        temporal_logits = 0
        weights = self.ks_logits.softmax(0)
        for stride, weight, path in zip(STRIDES, weights, self.temporal_paths, strict=True):
            windows = functional.avg_pool1d(features.T, stride, ceil_mode=True).T
            windows = path.temporal.encoder(windows + path.temporal.pos.pe[: len(windows)])
            logits = path.classifier(windows).repeat_interleave(stride, 0)[: len(features)]
            temporal_logits = temporal_logits + weight * logits
        beta = self.fusion_logit.sigmoid()
        return beta * self.spatial_head(self.spatial_norm(features)) + (1 - beta) * temporal_logits


@pytest.fixture(scope="module")
def reference_encoder():
    torch.manual_seed(0)
    return ReferenceEncoder(LLS48_OUTPUT_COUNT).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def reference_mrtt():
    torch.manual_seed(0)
    return ReferenceMrtt().eval().requires_grad_(False)


def save_checkpoint(path, state_dict, **metadata):
    defaults = {"dataset": "lls48", "fold": 0, "num_classes": LLS48_OUTPUT_COUNT}
    torch.save({"meta": defaults | metadata, "model": state_dict}, path)
    return path


def save_encoder(path, state_dict, **metadata):
    return save_checkpoint(path, state_dict, model_name=SWIN_NAME, input_resolution=224, **metadata)


@pytest.fixture
def release_directory(tmp_path):
    directory = tmp_path / "release"
    directory.mkdir()
    return directory


@pytest.fixture
def encoder_path(reference_encoder, release_directory):
    state_dict = reference_encoder.get_timm_0_5_4_state_dict()
    return save_encoder(release_directory / "lls48-spatial-b224-fold0.pth", state_dict)


@pytest.fixture
def mrtt_path(reference_mrtt, release_directory):
    return save_checkpoint(
        release_directory / "lls48-mrtt-b224-fold0.pth",
        reference_mrtt.state_dict(),
        embed_dim=NUM_FEATURES,
        ks=list(STRIDES),
        temporal_cfg={"nhead": 2, "num_layers": 1, "dim_feedforward": 16},
    )


def load_predictor(*paths):
    (model,) = open_models(paths)
    return model.folds[0].load_predictor()


@pytest.mark.parametrize("layout", ["get_timm_0_5_4_state_dict", "state_dict"])
def test_converted_encoder_matches_the_reference(reference_encoder, tmp_path, layout):
    path = save_encoder(tmp_path / "encoder.pth", getattr(reference_encoder, layout)())
    images = torch.randint(256, (1, 224, 224, 3), dtype=torch.uint8)
    outputs = load_predictor(path).frame_model.eval()(images)
    torch.testing.assert_close(outputs, reference_encoder(images), atol=1e-4, rtol=0)


def test_converted_mrtt_matches_the_reference(reference_mrtt, encoder_path, mrtt_path):
    mrtt = load_predictor(mrtt_path, encoder_path).temporal_model.eval()
    for frame_count in (1, 7, 24):
        features = torch.randn(frame_count, NUM_FEATURES)
        logits = mrtt(features[None])[0]
        torch.testing.assert_close(logits, reference_mrtt(features), atol=1e-4, rtol=0)


def test_checkpoint_with_a_missing_tensor_is_rejected(reference_encoder, tmp_path):
    state_dict = reference_encoder.get_timm_0_5_4_state_dict()
    del state_dict["model.norm.bias"]
    with pytest.raises(FileFormatError, match=r"norm\.bias"):
        load_predictor(save_encoder(tmp_path / "encoder.pth", state_dict))


@pytest.mark.parametrize(
    ("metadata", "error_class", "expected_text"),
    [
        ({"fold": 5}, FileFormatError, "fold=5"),
        ({"fold": "first"}, FileFormatError, "fold"),
        ({"num_classes": 131}, FileFormatError, "131"),
        ({"dataset": "other"}, ConfigurationError, "other"),
    ],
)
def test_invalid_metadata_is_rejected(tmp_path, metadata, error_class, expected_text):
    with pytest.raises(error_class, match=expected_text):
        open_models([save_encoder(tmp_path / "encoder.pth", {}, **metadata)])


def test_mrtt_without_an_encoder_is_rejected(mrtt_path):
    with pytest.raises(ConfigurationError, match=mrtt_path.stem):
        open_models([mrtt_path])


def test_mrtt_of_another_backbone_is_rejected(encoder_path, mrtt_path):
    encoder_path.rename(encoder_path.with_name("lls48-spatial-b384-fold0.pth"))
    with pytest.raises(ConfigurationError, match=r"b224.*b384"):
        open_models([mrtt_path.parent])


def test_checkpoint_cannot_run_code(release_directory):
    class DeleteDirectory:
        def __reduce__(self):
            return shutil.rmtree, (str(release_directory),)

    path = release_directory / "pickle.pth"
    path.write_bytes(pickle.dumps(DeleteDirectory(), protocol=2))
    with pytest.raises(FileFormatError, match=path.name):
        open_models([path])
    assert path.exists()


def test_dataset_with_other_triplets_is_rejected(encoder_path, dataset):
    with pytest.raises(ConfigurationError, match="195"):
        open_models([encoder_path])[0].check_compatible(dataset)


@pytest.fixture
def cholect45_model(tmp_path):
    """Its only fold held out VID74 and VID01, and trained on VID75."""
    path = save_encoder(tmp_path / "cholec.pth", {}, dataset="cholect45", fold=4, num_classes=131)
    return open_models([path])[0]


def create_cholec_copy(dataset, case_names=("VID74", "VID75"), **card_fields):
    """Return two cases whose frame ids are those of VID74 and VID75 in CholecT50."""
    table = dataset.select(dataset.cases[:2]).table
    columns = {
        "case": [case for case in case_names for _ in range(15)],
        "frame_id": [f"{video}/{row:06}" for video in ("VID74", "VID75") for row in range(15)],
    }
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, [values])
    return replace_card(replace(dataset, table=table), **{"name": "CholecT50"} | card_fields)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"name": "Mine", "citation": CHOLECT45.citation},
        {"case_names": ("VID74", "Patient 1")},
        {"case_names": ("VID74", "VID01")},
    ],
    ids=["cholect50", "renamed-dataset", "renamed-case", "renamed-as-held-out-case"],
)
def test_cholect45_weights_recognize_their_training_video(cholect45_model, dataset, options):
    copy = create_cholec_copy(dataset, **options)
    assert cholect45_model.find_held_out_cases(copy) == {4: ["VID74"]}
    assert describe_unchecked_cases(cholect45_model.folds[4].training_cases, copy) is None


def test_unrelated_dataset_with_cholec_case_names_is_predicted_with_a_note(
    cholect45_model, dataset
):
    unrelated = create_cholec_copy(dataset, name="Mine", citation="")
    assert cholect45_model.find_held_out_cases(unrelated) == {4: unrelated.cases}
    assert "VID75" in describe_unchecked_cases(cholect45_model.folds[4].training_cases, unrelated)


def write_lls48_copy(source_directory, output_directory, images):
    """Write LLS48's cases VID04 and VID10 with `images` as the frames of each."""
    shutil.rmtree(source_directory / "manifests")
    dataset = lls48.open_dataset(source_directory).select(["VID04", "VID10"])
    dataset = dataset.where(np.arange(len(dataset)) % 15 < len(images))
    for image_name, image in zip(dataset.get_column("image"), [*images, *images], strict=True):
        cv2.imwrite(source_directory / "data" / image_name, image[..., ::-1])
    vocabulary = dataset.vocabulary.model_copy(update={"actions": load_lls48_actions()})
    lls48.write_dataset(
        replace_card(dataset, name="LLS48", vocabulary=vocabulary), output_directory
    )


@pytest.mark.slow
def test_predict_downloads_and_converts_weights_once(
    cli, reference_encoder, reference_mrtt, encoder_path, mrtt_path, dataset_copy, tmp_path
):
    images = torch.randint(256, (2, 224, 224, 3), dtype=torch.uint8)
    write_lls48_copy(dataset_copy, tmp_path / "default-data", images.numpy())
    write_checksums(encoder_path.parent)
    outputs = reference_encoder(images)
    expected_logits = {
        "lls48-spatial-b224": outputs["logits"],
        "lls48-curconmix-plus-b224": reference_mrtt(outputs["features"]),
    }
    with serve_directory(encoder_path.parent) as mirror:
        for name, logits in expected_logits.items():
            output_path = tmp_path / f"{name}.parquet"
            outcome = cli("predict", name, "--out", output_path, *mirror.options)
            assert "VID04" in outcome.out  # A training case of fold 0, which is omitted.
            scores = read_scores(output_path)
            assert [frame_id[:5] for frame_id in scores.index] == ["VID10", "VID10"]
            np.testing.assert_allclose(scores, logits[:, :195].sigmoid(), atol=1e-4)
        assert [len(requests) for requests in mirror.requests.values()] == [1, 1]


@pytest.fixture
def checkpoints_directory(external_data):
    return external_data / "data/checkpoints"


@torch.no_grad()
def test_miniature_checkpoints_match_the_outputs_of_the_authors_code(checkpoints_directory):
    predictor = load_predictor(
        checkpoints_directory / "mini-mrtt.pth", checkpoints_directory / "mini-spatial.pth"
    )
    expected = load_file(checkpoints_directory / "mini-spatial-expected.safetensors")
    for name, output in predictor.frame_model.eval()(expected["images"]).items():
        torch.testing.assert_close(output, expected[name], atol=1e-4, rtol=0)
    expected = load_file(checkpoints_directory / "mini-mrtt-expected.safetensors")
    for frame_count in (1, 5, 23, 200):
        logits = predictor.temporal_model.eval()(expected[f"features_{frame_count}"][None])[0]
        torch.testing.assert_close(logits, expected[f"logits_{frame_count}"], atol=1e-4, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "architecture", "size", "output_count"),
    [
        ("lls48-spatial-b224", "swin_base_patch4_window7_224", 224, 266),
        ("lls48-spatial-b384", "swin_base_patch4_window12_384", 384, 266),
        ("cholect45-spatial-l224", "swin_large_patch4_window7_224", 224, 131),
        ("lls48-mrtt-b224", None, None, 266),
    ],
)
def test_full_size_layout_uses_every_tensor_once(
    checkpoints_directory, name, architecture, size, output_count
):
    shapes = json.loads((checkpoints_directory / "tensor-names.json").read_text())[name]
    # Each tensor has a distinct constant value, which identifies it after the conversion.
    state_dict = {key: torch.rand(()).expand(shape) for key, shape in shapes.items()}
    common = {"dataset": "lls48", "fold": 0, "num_classes": output_count}
    if architecture:
        metadata = EncoderMetadata(**common, model_name=architecture, input_resolution=size)
        model = convert_encoder(metadata, state_dict)
    else:
        config = {"nhead": 4, "num_layers": 3, "dim_feedforward": 2048}
        metadata = MrttMetadata(**common, embed_dim=1024, ks=(4, 5, 6), temporal_cfg=config)
        model = convert_mrtt(metadata, state_dict)
    derived_suffixes = ("relative_position_index", "attn_mask", "pos.pe")
    expected = [tensor for key, tensor in state_dict.items() if not key.endswith(derived_suffixes)]
    assert list_first_values(model.parameters()) == list_first_values(expected)


def list_first_values(tensors):
    return sorted(tensor[(0,) * tensor.ndim].item() for tensor in tensors)
