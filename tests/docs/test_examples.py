"""The examples in the contributor guides run."""

import re
from pathlib import Path

import pytest

import lls48
from lls48.datasets import registry
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.review import queues
from tests.support.review_project import ProjectDriver

GUIDE_DIRECTORY = Path(__file__).parents[2] / "docs/contributing"


def read_python_example(file_name):
    guide = (GUIDE_DIRECTORY / file_name).read_text("utf-8")
    return re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]


def test_reader_example_opens_and_scores_a_dataset(tmp_path, monkeypatch):
    namespace = {}
    exec(read_python_example("adding-a-dataset-reader.md"), namespace)
    monkeypatch.setattr(registry, "READERS", (*registry.READERS, namespace["READER"]))
    (tmp_path / "timeline.csv").write_text(
        "video,second,phase\nop2,1,Resection\nop2,0,Access\nop1,0,Access\n"
    )

    dataset = lls48.open_dataset(tmp_path)
    result = lls48.evaluate(lls48.Predictions(["op2/0", "op2/1"], phase=[0, 1]), dataset)

    assert dataset.frame_ids == ["op1/0", "op2/0", "op2/1"]
    assert result.metrics["phase_accuracy"].mean == 1


@pytest.mark.slow
def test_queue_example_selects_clips_without_triplets(dataset, tmp_path):
    queue = eval(read_python_example("adding-a-review-queue.md"), dict(vars(queues)))
    project = create_project(tmp_path / "project", dataset)
    driver = ProjectDriver(project)

    def count_clips():
        with project.begin_read() as db:
            return queues.count_queue_clips(db, driver.users["rae"], queue)

    driver.decide("ann", 1, triplet=[0])
    initial_count = count_clips()
    driver.decide("ann", 1, triplet=[])
    assert count_clips() == initial_count + 1
