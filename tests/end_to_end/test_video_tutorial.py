"""Run the tutorial of docs/guides/video.md with the tiny preset, labeling without a browser."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import lls48
from lls48_annotation_app.storage.project import Project
from lls48_annotation_app.storage.users import load_users
from lls48_baselines import open_models, predict
from tests.support.review_project import PASSWORD, ProjectDriver, create_authenticated_session
from tests.support.server import ServerProcess
from tests.support.videos import H264_OPTIONS, needs_ffmpeg, write_video

GUIDE_PATH = Path(__file__).parents[2] / "docs/guides/video.md"
VOCABULARY_CSV = (
    "level;name\nstep;Access\nstep;<Resection>\ntriplet;hook, cut, liver\ntriplet;clip, clip, duct"
)
RECORDING_COUNT = 5
CLIP_COUNT = 2 * RECORDING_COUNT


def read_tutorial_commands():
    """Return the `lls48` command lines of the guide's first section, without the program name."""
    tutorial = GUIDE_PATH.read_text("utf-8").split("\n## ")[1]
    return re.findall(r"^lls48 (.*)", tutorial, re.MULTILINE)


def hide_first_clip_and_label_the_rest(project_directory):
    driver = ProjectDriver(Project(project_directory), {})
    with driver.project.begin_read() as database:
        driver.users = {user.name: user for user in load_users(database).values()}
    with ServerProcess("review", "serve", project_directory) as server:
        session = create_authenticated_session(server.url, "Han")
        view = session.post(f"{server.url}/review/open", json={}).json()
        assert view["queue"]["name"] == "flagged"
        assert "out of body" in view["clip"]["reasons"][0]
        assert session.get(f"{server.url}/videos/1").headers["content-type"] == "video/mp4"
        driver.decide("Han", 1, "hide")
        assert session.get(f"{server.url}/videos/1").status_code == 404
    for clip_id in range(2, CLIP_COUNT + 1):
        for user_name in ("Han", "Lee", "Park"):
            driver.decide(user_name, clip_id, step=clip_id % 2, triplet=[clip_id % 2])


@needs_ffmpeg
@pytest.mark.slow
def test_tutorial_turns_recordings_into_a_model_and_a_timeline(cli, tmp_path, monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.chdir(tmp_path)
    # Different frame rates give different frames, so that no recording is a duplicate.
    for frame_rate in range(2, 2 + RECORDING_COUNT):
        path = tmp_path / f"recordings/{frame_rate}.mp4"
        write_video(path, 100 * frame_rate, str(frame_rate), *H264_OPTIONS)
    write_video(tmp_path / "new-operation.mp4", 1400, "7", *H264_OPTIONS)
    Path("classes.csv").write_text(VOCABULARY_CSV)

    for command in read_tutorial_commands():
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\n"))
        if command.startswith("review serve"):
            hide_first_clip_and_label_the_rest("liver")
        else:
            cli(*shlex.split(command.replace("--preset cpu", "--preset tiny")))

    predictions = pd.read_parquet("new.parquet").set_index("frame_id")
    expected_ids = [f"recording/{second:06d}" for second in (0, 4, 90, 184)]
    assert list(predictions.index[[0, 4, 5, -1]]) == expected_ids
    timeline_html = Path("new.html").read_text("utf-8")
    assert "For research only" in timeline_html
    # The page has no file name, unescaped class name or image.
    for excluded_text in ("new-operation", "<Resection>", "base64"):
        assert excluded_text not in timeline_html

    # The same recording gives the same scores if it is first converted to a dataset.
    cli("clips", "new-operation.mp4", "--out", "new-clips", "--frames-only")
    expected = predict(open_models(["model"]), lls48.open_dataset("new-clips"))
    np.testing.assert_allclose(predictions, np.hstack([expected.triplet, expected.step]), atol=1e-9)
