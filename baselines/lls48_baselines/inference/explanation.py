"""Draw Grad-CAM heatmaps of where in a frame a model finds each triplet."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from lls48.data.dataset import Dataset
from lls48.datasets.parsing.class_lookup import ClassLookup
from lls48.errors import ConfigurationError, DataLeakageError, LimitExceededError
from lls48.frames.image_io import RgbImage, decode_image, resize_image
from lls48.frames.resize import FrameSize, ResizeSpec
from lls48.reporting.plots import use_literal_text
from lls48.schema import Actions, Vocabulary
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.nn.feature_map_model import FeatureMapModel
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.grad_cam import compute_grad_cam
from lls48_baselines.recipe import HasFrameModel
from lls48_baselines.runs.trained_model import TrainedModel

DEFAULT_TRIPLET_COUNT = 3
MAX_TRIPLET_COUNT = 11
MAX_COLUMN_COUNT = 4
PANEL_WIDTH_INCHES = 4
TITLE_WIDTH_CHARACTERS = 48


@dataclass(frozen=True, kw_only=True)
class GradCamInput:
    """A frame to explain.

    Attributes:
        title: The frame's id or file name.
        image: The frame at its original size.
        resized_image: The frame at the model's input size.
        fold_indices: The folds to average, none of which was trained on the frame's case.
        actions: The vocabulary that names the triplets.
        true_triplets: The class indices of the frame's labels, if it has any.
    """

    title: str
    image: RgbImage
    resized_image: RgbImage
    fold_indices: list[int]
    actions: Actions
    true_triplets: Sequence[int] | None = None


def load_image_file(model: TrainedModel, path: Path) -> GradCamInput:
    """Load an image file, to be explained by all folds of `model`."""
    image = decode_image(path.read_bytes(), path)
    return GradCamInput(
        title=path.name,
        image=image,
        resized_image=resize_image(image, ResizeSpec.from_size(_get_input_size(model))),
        fold_indices=list(model.folds),
        actions=model.target.actions,
    )


def load_dataset_frame(model: TrainedModel, dataset: Dataset, frame_id: str) -> GradCamInput:
    """Load a dataset's frame, to be explained by the folds of `model` that held out its case.

    Raises:
        DataLeakageError: If every fold was trained on the case.
    """
    case_name = dataset.get_column("case")[dataset.get_row_index(frame_id)]
    case = dataset.select([case_name])
    row = case.get_row_index(frame_id)
    frames = FrameSequence(case, _get_input_size(model))
    model.check_compatible(case)
    fold_indices = [index for index, cases in model.find_held_out_cases(case).items() if cases]
    if not fold_indices:
        raise DataLeakageError(
            f"{model.name} was trained on {case_name}. Choose a frame of a held-out case."
        )
    actions = case.vocabulary.actions
    return GradCamInput(
        title=frame_id,
        image=case.images[row],
        resized_image=frames.open_images()[row],
        fold_indices=fold_indices,
        actions=actions or model.target.actions,
        true_triplets=case.get_column("triplet")[row] if actions else None,
    )


@use_literal_text
def draw_grad_cam(model: TrainedModel, frame: GradCamInput, triplets: Sequence[str] = ()) -> Figure:
    """Draw the frame, and a Grad-CAM heatmap of the frame model for each triplet.

    Args:
        model: A model that predicts triplets from one image, with one backbone.
        frame: The result of `load_image_file` or `load_dataset_frame`.
        triplets: Class numbers or names. The default is the three most probable triplets.

    Raises:
        InputError: If a triplet is unknown, there are too many, or the model is unsuitable.
    """
    class_names = frame.actions.names()
    class_indices = _parse_triplets(frame.actions, triplets)
    networks = [_load_frame_model(model, fold_index) for fold_index in frame.fold_indices]
    image = torch.tensor(frame.resized_image)
    with torch.no_grad():
        logits = torch.cat([network(image[None])["logits"] for network in networks])
    probabilities = logits.sigmoid().mean(0)[: len(class_names)]
    if not class_indices:
        class_indices = probabilities.argsort(descending=True)[:DEFAULT_TRIPLET_COUNT].tolist()
    fold_heatmaps = [compute_grad_cam(network, image, class_indices) for network in networks]

    panel_titles = []
    for class_index in class_indices:
        class_name = textwrap.fill(class_names[class_index], TITLE_WIDTH_CHARACTERS)
        title = f"{class_name}\n{probabilities[class_index]:.0%}"
        if frame.true_triplets is not None:
            title += ", labelled" if class_index in frame.true_triplets else ", not labelled"
        panel_titles.append(title)
    figure = _draw_panels(frame, torch.stack(fold_heatmaps).mean(0), panel_titles)
    figure.suptitle(f"{model.name}, fold {', '.join(map(str, frame.fold_indices))}")
    return figure


def _draw_panels(frame: GradCamInput, heatmaps: Tensor, titles: Sequence[str]) -> Figure:
    """Draw the plain image, then the image under each of the `[count, height, width]` heatmaps."""
    height, width = frame.image.shape[:2]
    extent = (0, width, height, 0)
    panel_count = len(heatmaps) + 1
    column_count = min(panel_count, MAX_COLUMN_COUNT)
    row_count = len(heatmaps) // MAX_COLUMN_COUNT + 1
    row_inches = PANEL_WIDTH_INCHES * height / width + 0.6
    figure_size = (PANEL_WIDTH_INCHES * column_count, row_count * row_inches + 0.4)
    figure = Figure(figure_size, layout="constrained")
    panels = [
        figure.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)
    ]
    for axes, title in zip(panels, [frame.title, *titles], strict=True):
        axes.imshow(frame.image, extent=extent)
        axes.set_axis_off()
        axes.set_title(title, size=10)
    for axes, heatmap in zip(panels[1:], heatmaps.numpy(), strict=True):
        normalized = heatmap / max(heatmap.max(), np.finfo(np.float32).tiny)
        overlay = axes.imshow(
            normalized, "jet", vmin=0, vmax=1, alpha=0.45, extent=extent, interpolation="bicubic"
        )
    colorbar = figure.colorbar(overlay, ax=panels, shrink=0.6, pad=0.01, label="Evidence")
    colorbar.set_ticks([0, 1], labels=["none", "most"])
    return figure


def _get_input_size(model: TrainedModel) -> FrameSize:
    if model.size is None or model.window_length > 1 or model.target.level != "triplet":
        raise ConfigurationError(
            f"Grad-CAM needs a model that predicts triplets from one image, unlike {model.name}."
        )
    return model.size


def _load_frame_model(model: TrainedModel, fold_index: int) -> FrameModel | FeatureMapModel:
    predictor = model.folds[fold_index].load_predictor()
    frame_model = predictor.frame_model if isinstance(predictor, HasFrameModel) else None
    if not isinstance(frame_model, FrameModel | FeatureMapModel):
        raise ConfigurationError(
            f"Grad-CAM needs a model with one backbone and a linear head, unlike {model.name}."
        )
    return frame_model.eval()


def _parse_triplets(actions: Actions, triplets: Sequence[str]) -> list[int]:
    if len(triplets) > MAX_TRIPLET_COUNT:
        raise LimitExceededError(
            f"One figure shows at most {MAX_TRIPLET_COUNT} triplets, not {len(triplets)}."
        )
    lookup = ClassLookup(Vocabulary(actions=actions), "triplet")
    class_indices = []
    for triplet in triplets:
        try:
            class_indices.append(lookup.parse_class(triplet))
        except KeyError:
            raise ConfigurationError(
                f"Unknown triplet {triplet!r}. Give a number from 0 to "
                f"{len(actions.triplets) - 1}, or a name such as {actions.names()[0]!r}."
            ) from None
    return class_indices
