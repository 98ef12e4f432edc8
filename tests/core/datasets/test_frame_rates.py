"""Inference of the frame rates of phase files, tool files and extracted images."""

import json
import re
import shutil

import numpy as np
import pytest

import lls48
from lls48.datasets.catalog import CHOLEC80_PHASES, CHOLEC80_TOOLS
from lls48.datasets.cholec80 import read_tools
from lls48.datasets.parsing.conventions import ConventionError
from lls48.errors import ConfigurationError
from tests.support.dataset_files import write_empty_files
from tests.support.files import write_rows
from tests.support.videos import decode_frame_index, needs_ffmpeg, write_video

PHASES = np.repeat(range(7), [20, 300, 40, 250, 30, 60, 40])
"""One phase for each of the 740 seconds of video 78. Video 3 has no published duration."""


def write_phase_file(path, phases=PHASES, *, fps=25, step=25, first_frame=0):
    """Write every `step`-th frame of a video at `fps`, given one phase for each second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    offsets = range(0, (len(phases) - 1) * fps + 1, step)
    lines = [f"{first_frame + offset}\t{phases[offset // fps]}\n" for offset in offsets]
    path.write_text("".join(lines))


def write_empty_images(directory, frame_numbers):
    write_empty_files(directory, [f"{number}.jpg" for number in frame_numbers])


@pytest.fixture
def video78(tmp_path):
    """A dataset of video 78, labeled with `PHASES`."""
    write_phase_file(tmp_path / "labels/video78-phase.txt")
    return lls48.open_dataset(tmp_path / "labels")


@pytest.mark.parametrize(
    ("fps", "step", "first_frame"),
    [(1, 1, 0), (1, 1, 1), (5, 1, 0), (25, 1, 0), (25, 5, 0), (25, 25, 1)],
)
def test_labels_and_predictions_are_resampled_to_1_fps(video78, tmp_path, fps, step, first_frame):
    directory = tmp_path / "variant"
    write_phase_file(directory / "video78-phase.txt", fps=fps, step=step, first_frame=first_frame)
    assert lls48.open_dataset(directory).labels("phase").tolist() == PHASES.tolist()
    result = lls48.evaluate(directory, video78)
    assert result.protocol.frames == 740
    assert result.metrics["phase_accuracy"].mean == 1


def test_step_that_does_not_divide_the_rate_loses_no_second(tmp_path):
    write_phase_file(tmp_path / "video78-phase.txt", fps=25, step=2)
    assert lls48.open_dataset(tmp_path).get_column("time")[:739] == list(range(739))


def test_unusual_rate_requires_label_fps_and_fps_options(cli, tmp_path):
    directory = tmp_path / "data"
    write_phase_file(directory / "video78-phase.txt", fps=10, step=1)
    command = ["evaluate", directory, "--data", directory, "--json"]
    error = cli(*command, ok=False).error
    assert "10 fps" in error
    assert "--label-fps" in error
    assert "--fps" in cli(*command, "--label-fps", 10, ok=False).error
    assert cli(*command, "--label-fps", 10, "--fps", 10).json()["protocol"]["frames"] == 740


def test_ambiguous_rate_requires_numbering_file(tmp_path):
    write_phase_file(tmp_path / "video03-phase.txt", fps=1, step=1)
    with pytest.raises(ConventionError, match=r"739 seconds.* 30 .*numbering\.json"):
        lls48.open_dataset(tmp_path)
    (tmp_path / "numbering.json").write_text(json.dumps({"label_fps": 1}))
    assert len(lls48.open_dataset(tmp_path)) == 740


def test_milliseconds_are_not_read_as_frames(tmp_path):
    write_phase_file(tmp_path / "video03-phase.txt", fps=1000, step=1000)
    with pytest.raises(ConventionError, match="739,000"):
        lls48.open_dataset(tmp_path)
    assert len(lls48.open_dataset(tmp_path, label_fps=1000)) == 740


def test_label_fps_must_match_the_published_duration(tmp_path):
    write_phase_file(tmp_path / "video78-phase.txt", fps=1, step=1)
    with pytest.raises(ConventionError, match=r"label_fps=25 .* 1 fps"):
        lls48.open_dataset(tmp_path, label_fps=25)


def test_label_fps_must_be_in_range(video78):
    with pytest.raises(ConfigurationError, match="label_fps=0"):
        lls48.open_dataset(video78.root, label_fps=0)


def test_rate_propagates_only_to_a_video_of_similar_duration(tmp_path):
    write_phase_file(tmp_path / "video78-phase.txt", fps=1, step=1)
    write_phase_file(tmp_path / "video03-phase.txt", fps=1, step=1)
    assert len(lls48.open_dataset(tmp_path)) == 2 * 740
    write_phase_file(tmp_path / "video03-phase.txt", fps=25, step=1)
    with pytest.raises(ConventionError, match="video03"):
        lls48.open_dataset(tmp_path)


def test_official_format_needs_no_published_duration(tmp_path):
    for video, second_count in {"video03": 30, "video07": 41, "video09": 52}.items():
        write_phase_file(tmp_path / f"{video}-phase.txt", PHASES[:second_count], step=1)
    assert len(lls48.open_dataset(tmp_path)) == 30 + 41 + 52


@pytest.mark.parametrize(
    ("label_fps", "image_numbers"),
    [(25, range(12)), (1, range(276)), (5, range(0, 276, 25))],
)
def test_label_rate_is_inferred_from_images(tmp_path, label_fps, image_numbers):
    write_phase_file(tmp_path / "video03-phase.txt", PHASES[:12], fps=label_fps, step=1)
    write_empty_images(tmp_path / "frames/video03", image_numbers)
    assert len(lls48.open_dataset(tmp_path)) == 12


def test_seconds_header_sets_the_rate_and_minus_one_is_a_missing_label(tmp_path):
    (tmp_path / "video03-phase.txt").write_text("Second,Phase\n0,0\n1,-1\n2,1\n")
    assert lls48.open_dataset(tmp_path).labelled("phase").tolist() == [True, False, True]


@needs_ffmpeg
@pytest.mark.slow
def test_label_rate_is_inferred_from_the_video_duration(tmp_path):
    phases = [0, 0, 1, 1, 2]
    write_phase_file(tmp_path / "video03-phase.txt", phases, fps=1, step=1)
    write_video(tmp_path / "videos/video03.mp4", 125)
    dataset = lls48.open_dataset(tmp_path)
    assert dataset.labels("phase").tolist() == phases
    assert decode_frame_index(dataset.images[4]) == 100


@needs_ffmpeg
@pytest.mark.slow
def test_verify_reports_a_video_that_is_longer_than_its_labels(cli, tmp_path):
    root = tmp_path / "data"
    write_phase_file(root / "video03-phase.txt", [0, 1])
    write_video(root / "videos/video03.mp4", 125)
    (problem,) = cli("verify", "--data", root, "--json", ok=False).json()["problems"]
    assert problem["path"] == "videos/video03.mp4"
    assert problem["fault"] == "mismatched"
    assert re.findall(r"\d+", problem["detail"]) == ["5", "2"]


def test_sparse_images_filter_the_dataset_but_not_the_scored_labels(tmp_path):
    root = tmp_path / "data"
    write_phase_file(root / "video78-phase.txt", step=1)
    write_empty_images(root / "Frames/Video78", range(0, 18476, 100))
    dataset = lls48.open_dataset(root)
    assert dataset.get_column("image")[:2] == ["Video78/0.jpg", "Video78/100.jpg"]
    assert dataset.labels("phase").tolist() == PHASES[::4].tolist()
    assert re.findall(r"\d+", dataset.unofficial_reason) == ["185", "740"]
    sparse_predictions = lls48.Predictions(dataset.frame_ids, phase=PHASES[::4])
    assert lls48.evaluate(sparse_predictions, dataset).protocol.frames == 185
    assert lls48.evaluate(root, dataset).protocol.frames == 740


@pytest.mark.parametrize("image_numbers", [range(185), range(0, 740, 25)])
def test_unknown_image_rate_blocks_image_access_but_not_scoring(tmp_path, image_numbers):
    write_phase_file(tmp_path / "video78-phase.txt")
    write_empty_images(tmp_path / "frames/video78", image_numbers)
    dataset = lls48.open_dataset(tmp_path)
    assert lls48.evaluate(tmp_path, dataset).protocol.frames == 740
    with pytest.raises(ConventionError, match="image_fps"):
        dataset.images[0]


def test_missing_first_image_does_not_shift_the_others(tmp_path):
    for video, first_image_number in {"video03": 0, "video07": 1}.items():
        write_phase_file(tmp_path / f"{video}-phase.txt", PHASES[:6])
        write_empty_images(tmp_path / "frames" / video, range(first_image_number, 6))
    image_paths = lls48.open_dataset(tmp_path).select("video07").get_column("image")
    assert image_paths[:2] == ["video07/000000.png", "video07/1.jpg"]


def test_tool_file_may_be_numbered_in_seconds(video78):
    grasper_presence = [second % 2 for second in range(739)]
    rows = [[second, value, 0, 0, 0, 0, 0, 0] for second, value in enumerate(grasper_presence)]
    path = video78.root / "tool_annotations/video78-tool.txt"
    path.parent.mkdir()
    write_rows(path, [["Frame", *CHOLEC80_TOOLS], *rows], delimiter="\t")
    assert read_tools(video78)[:, 0].tolist() == [*grasper_presence, -1]


def test_short_prediction_file_that_starts_at_one_requires_first_frame(video78, tmp_path):
    directory = tmp_path / "predictions"
    write_phase_file(directory / "78.txt", PHASES[:-1], fps=1, step=1, first_frame=1)
    with pytest.raises(ConventionError, match=r"78\.txt") as error_info:
        lls48.evaluate(directory, video78)
    assert "--first-frame" in error_info.value.hint
    result = lls48.evaluate(directory, video78, first_frame=1)
    assert result.protocol.frames == 739
    assert result.metrics["phase_accuracy"].mean == 1


def test_tf_cholec80_phase_order_requires_renumbering(tmp_path):
    tf_cholec80_order = np.array([0, 1, 2, 3, 6, 5, 4])
    write_phase_file(tmp_path / "video78-phase.txt", tf_cholec80_order[PHASES])
    with pytest.raises(ConventionError, match="4:6,6:4"):
        lls48.open_dataset(tmp_path)
    (tmp_path / "numbering.json").write_text(json.dumps({"phases": "4:6,6:4"}))
    assert lls48.open_dataset(tmp_path).labels("phase").tolist() == PHASES.tolist()


def test_published_predictions_at_5_fps_are_resampled(external_data, tmp_path):
    label_path = external_data / "data/cholec80/relaxed-real/gt-phase/video78-phase.txt"
    shutil.copy(label_path, tmp_path)
    directory = external_data / "data/label-formats/cholec80-predictions-5fps"
    predicted_names = np.loadtxt(directory / "78_pred.txt", str, skiprows=1)[::5, 1]
    true_names = np.array(CHOLEC80_PHASES)[np.loadtxt(label_path, int)[:, 1]]
    result = lls48.evaluate(directory, lls48.open_dataset(tmp_path))
    expected_accuracy = (predicted_names == true_names).mean()
    assert result.metrics["phase_accuracy"].mean == pytest.approx(expected_accuracy)
