import numpy as np

from lls48 import Predictions
from lls48.evaluation.ensemble import average_predictions, concatenate_seed_runs
from lls48.schema import Provenance


def test_average_predictions_aligns_shared_frames_and_keeps_every_level():
    first = Predictions(["a", "b", "c"], np.array([[0.1], [0.2], [0.3]]))
    second = Predictions(["c", "a"], np.array([[0.5], [0.7]]), step=np.eye(2))
    mean = average_predictions([first, second])
    assert mean.frame_ids == ["a", "c"]
    np.testing.assert_allclose(mean.triplet, [[0.4], [0.4]])
    np.testing.assert_array_equal(mean.step, [[0, 1], [1, 0]])


def test_concatenate_seed_runs_names_each_seed_and_fold():
    predictions = Predictions(
        ["a", "a"], np.eye(2), runs=["fold 0", "fold 1"], provenance=Provenance(seed=0)
    )
    combined = concatenate_seed_runs([predictions, predictions])
    assert combined.runs == ["seed 0 fold 0", "seed 0 fold 1", "seed 1 fold 0", "seed 1 fold 1"]
    assert set(combined.fold_models.values()) == {"fold 0", "fold 1"}
    assert combined.provenance.seed is None
