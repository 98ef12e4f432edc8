import re

import numpy as np
import pytest

from lls48 import Predictions
from lls48.reporting.timeline import build_sections, write_timeline


@pytest.fixture
def timeline_arguments(dataset):
    # Triplets 0 and 2 are the grasper's, 1 is the hook's, and 11 is the hook's null triplet.
    scores = np.zeros((4, 12))
    scores[0, [0, 2]] = 0.3
    scores[1:3, 1] = 0.9
    scores[3, 11] = 0.8
    instrument_scores = np.zeros((4, len(dataset.actions.instruments)))
    instrument_scores[:2, 0] = (0.5, 0.4)
    instrument_scores[1:, 1] = 0.8
    return {
        "predictions": Predictions(list("abcd"), scores),
        "instrument_scores": instrument_scores,
        "vocabularies": {"triplet": dataset.vocabulary},
        "time_edges": np.array([0.0, 10, 20, 30, 45]),
    }


def test_lanes_hold_the_intervals_above_the_threshold(dataset, timeline_arguments):
    instrument_lanes, triplet_lanes = build_sections(**timeline_arguments).values()
    assert {lane.name: lane.intervals for lane in instrument_lanes} == {
        "grasper": [[0, 10]],
        "hook": [[10, 35]],
    }
    assert {lane.name: lane.intervals for lane in triplet_lanes} == {
        dataset.actions.names()[1]: [[10, 20]]
    }


def test_timeline_without_thumbnails_has_a_time_axis(timeline_arguments, tmp_path):
    write_timeline(tmp_path / "page.html", **timeline_arguments, thumbnails=[])
    page = (tmp_path / "page.html").read_text()
    assert re.search("Instruments.*grasper.*hook", page, re.DOTALL)
    assert re.findall("<figcaption>(.*?)<", page) == ["0:00:00", "0:00:12", "0:00:24", "0:00:36"]
    assert "<img" not in page
    assert "withheld" not in page
