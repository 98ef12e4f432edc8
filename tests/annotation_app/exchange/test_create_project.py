import numpy as np
import pytest

import lls48
from lls48.errors import ConfigurationError
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.exchange.import_vocabulary import read_vocabulary
from lls48_annotation_app.storage.frames import find_video_file
from tests.support.review_project import ProjectDriver


def test_unlabeled_dataset_has_ten_percent_blind_clips_by_default(unlabeled_dataset, tmp_path):
    driver = ProjectDriver(create_project(tmp_path / "project", unlabeled_dataset))
    for clip_id in driver.list_queue("ann", "label"):
        driver.decide("ann", clip_id, step=0, task=0, triplet=[])
    assert driver.list_queue("ann", "label") == []
    assert len(driver.list_queue("bo", "label")) == 3


def test_continuous_videos_are_split_into_five_frame_clips(external_data, tmp_path):
    dataset = lls48.open_dataset(external_data / "data/cholect50-sample")
    with create_project(tmp_path / "project", dataset).begin_read() as db:
        frame_counts = db.fetch_column("SELECT count(*) FROM frames GROUP BY clip_id")
    assert max(frame_counts) == np.median(frame_counts) == 5
    assert sum(frame_counts) == 2916


def test_vocabulary_that_would_lose_labels_is_rejected(dataset, tmp_path):
    path = tmp_path / "classes.csv"
    path.write_text('level,name\ntriplet,"grasper, retract, liver"\n')
    with pytest.raises(ConfigurationError, match="step"):
        create_project(tmp_path / "project", dataset, read_vocabulary(path))
    assert not (tmp_path / "project").exists()


def test_adjacent_clips_keep_separate_privacy_flags_and_video_files(tmp_path):
    root = tmp_path / "data"
    (root / "clips/VID01").mkdir(parents=True)
    rows = ["image,case,segment,time"]
    for index in range(3):
        (root / f"clips/VID01/01_00{index + 1}.mp4").touch()
        rows.append(f"VID01/01_00{index + 1}/frame_00001.png,VID01,VID01,{index}")
    (root / "frames.csv").write_text("\n".join(rows))
    (root / "flags.csv").write_text("segment,reason\nVID01/01_002,blank\n")
    (root / "dataset.json").write_text('{"name": "Clips", "vocabulary": {}}')

    project = create_project(tmp_path / "project", lls48.open_dataset(root), blind_fraction=0)
    driver = ProjectDriver(project)
    assert driver.list_queue("ann", "flagged") == [2]
    driver.decide("sam", 2, "hide", comment="out of body")
    privacy_flags = [driver.load_clip(clip_id).privacy_flag for clip_id in (1, 2, 3)]
    assert privacy_flags == [None, "blank", None]
    with project.begin_read() as db:
        paths = [find_video_file(db, clip_id) for clip_id in (1, 2, 3)]
    assert [path and path.name for path in paths] == ["01_001.mp4", None, "01_003.mp4"]
