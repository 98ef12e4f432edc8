import numpy as np
import pytest

from lls48 import InputError, Predictions
from lls48_annotation_app.exchange.import_predictions import import_predictions


def test_predictions_with_different_class_order_are_rejected(driver, dataset, tmp_path):
    classes = {"triplet": dataset.actions.names()[::-1]}
    path = tmp_path / "model.parquet"
    Predictions(dataset.frame_ids, dataset.labels(), classes=classes).write(path)
    with pytest.raises(InputError, match="order"):
        import_predictions(driver.project, path)
    assert driver.get_clip_view("rae", 1)["suggestion"] is None


def test_only_completely_predicted_clips_get_suggestions(driver, dataset, tmp_path):
    logits = np.full((7, len(dataset.actions.names())), -4.0)
    logits[:, 3] = 4
    path = tmp_path / "model.parquet"
    Predictions(dataset.frame_ids[:7], logits, step=np.full(7, 2)).write(path)
    assert import_predictions(driver.project, path) == 1
    assert driver.get_clip_view("rae", 1)["suggestion"] == {"step": (2,), "triplet": (3,)}
    assert driver.get_clip_view("rae", 2)["suggestion"] is None
