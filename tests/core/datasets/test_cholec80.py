"""The Cholec80 reader. `test_frame_rates.py` covers the inference of frame rates."""

import json
import shutil

import numpy as np
import pytest

import lls48
from lls48.datasets.catalog import CHOLEC80
from lls48.datasets.cholec80 import read_tools
from lls48.datasets.parsing.conventions import ConventionError
from lls48.errors import InputError
from tests.support.dataset_files import write_empty_files
from tests.support.videos import decode_frame_index, needs_ffmpeg, write_video


def write_labels(root, video_number=41, frame_count=101):
    """Write a phase file at 25 fps, in which the phase changes from 0 to 2 at frame 60."""
    path = root / f"phase_annotations/video{video_number:02d}-phase.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        f"{number}\t{'Preparation' if number < 60 else 'ClippingCutting'}\n"
        for number in range(frame_count)
    ]
    path.write_text("Frame\tPhase\n" + "".join(lines))
    (root / "numbering.json").write_text(json.dumps({"label_fps": 25}))


def test_phases_match_an_independent_resampling_of_the_official_file(external_data, tmp_path):
    directory = external_data / "data/cholec80"
    shutil.copy(directory / "official-format/video41-phase.txt", tmp_path)
    expected_phases = np.loadtxt(directory / "relaxed-real/gt-phase/video41-phase.txt", int)[:, 1]
    np.testing.assert_array_equal(lls48.open_dataset(tmp_path).labels("phase"), expected_phases)


def test_read_tools_matches_the_official_file(external_data, tmp_path):
    official_path = external_data / "data/cholec80/official-format/video80-tool.txt"
    write_labels(tmp_path, video_number=41)
    write_labels(tmp_path, video_number=80, frame_count=25 * 1724 + 1)
    (tmp_path / "tool_annotations").mkdir()
    shutil.copy(official_path, tmp_path / "tool_annotations")
    tools = read_tools(lls48.open_dataset(tmp_path))
    # Video 41 has five frames and no tool file. The tool file ends one second before the phases.
    np.testing.assert_array_equal(tools[5:-1], np.loadtxt(official_path, skiprows=1)[:, 1:])
    assert (tools[:5] == -1).all()
    assert (tools[-1] == -1).all()


def test_cholect45_folds_split_tests_every_fold_on_the_other_videos():
    folds = CHOLEC80.splits["cholect45-folds"].get_fold_cases()
    sizes = [(len(fold.train), len(fold.validation), len(fold.test)) for fold in folds]
    assert sizes == [(36, 9, 35)] * 5
    assert folds[3].test[:4] == ("video03", "video07", "video09", "video11")


@pytest.mark.parametrize(
    ("file_names", "images_per_second"),
    [
        pytest.param([f"{number:06d}.png" for number in range(5)], 1, id="seconds from 0"),
        pytest.param([f"video41_{number:06d}.png" for number in range(1, 6)], 1, id="from 1"),
        pytest.param([f"{number}.jpg" for number in range(0, 101, 25)], 1, id="every 25th frame"),
        pytest.param([f"video41_{number:06d}.png" for number in range(1, 102)], 25, id="25 fps"),
    ],
)
def test_images_are_matched_to_seconds(tmp_path, file_names, images_per_second):
    write_labels(tmp_path)
    write_empty_files(tmp_path / "frames/video41", file_names)
    expected_paths = [f"video41/{name}" for name in file_names[::images_per_second]]
    assert lls48.open_dataset(tmp_path).get_column("image") == expected_paths


def test_images_at_an_unusual_rate_require_image_fps(tmp_path):
    write_labels(tmp_path)
    write_empty_files(tmp_path / "frames/video41", [f"{number}.png" for number in range(41)])
    dataset = lls48.open_dataset(tmp_path)
    with pytest.raises(ConventionError, match=r"0 to 40 .* 5 seconds .* 10 fps.*image_fps"):
        dataset.images[0]
    (tmp_path / "numbering.json").write_text(json.dumps({"label_fps": 25, "image_fps": 10}))
    image_paths = lls48.open_dataset(tmp_path).get_column("image")
    assert image_paths[:2] == ["video41/0.png", "video41/10.png"]


@needs_ffmpeg
@pytest.mark.slow
def test_frames_are_extracted_from_videos_on_first_access(tmp_path, cli):
    root = tmp_path / "100% cholec"
    video_path = root / "videos/video41.mp4"
    write_labels(root)
    write_video(video_path, 100)
    images = lls48.open_dataset(root).images
    assert [decode_frame_index(images[row]) for row in range(5)] == [0, 25, 50, 75, 75]
    cli("prepare", "--data", root, "--size", 32)

    video_path.unlink()
    write_video(video_path, 60)
    assert video_path.name in cli("prepare", "--data", root, ok=False).error


@pytest.mark.parametrize(
    "text",
    [
        "0.0 0\n2.5e+01 0\n50 0\n75 2\n100 2",
        "\ufeffMy model\r\nFrame;Phase\r\n\r\n0;preparation\r\n"
        "25;0\r\n50;0\r\n100;2\r\n75;Clipping Cutting",
        "\tFrame\tPhase\n0\t0\t0\n1\t25\t0\n2\t50\t0\n3\t75\t2\n4\t100\t2",
        "Frame\t\tPhase\n0\t0\n25\t0\n50\t0\n75\t2\n100\t2",
        "Second  Phase\n0 0\n1 0\n# checked\n2 0\n3 Clipping Cutting\n4 2",
        "phase,score,frame\n0,.9,0\n0,.8,25\nPreparation,.6,50\n2,.5,75\n2,.7,100",
    ],
    ids=["floats", "title", "pandas index", "aligned tabs", "seconds", "extra column"],
)
def test_phase_file_variant_is_parsed(tmp_path, text):
    prediction_directory = tmp_path / "predictions"
    prediction_directory.mkdir()
    (prediction_directory / "video41-phase.txt").write_text(text, "utf-8")
    write_labels(tmp_path / "data")
    result = lls48.evaluate(prediction_directory, lls48.open_dataset(tmp_path / "data"))
    assert result.metrics["phase_accuracy"].mean == 1
    assert not result.official


@pytest.mark.parametrize(
    "row", ["n/a\tPreparation", "n/a\t0", "\t0", "1,075\t3", "1.075\t3", "0\t7"]
)
@pytest.mark.parametrize("header", ["Frame\tPhase\n", ""])
def test_invalid_first_row_is_not_skipped_as_a_title(tmp_path, header, row):
    (tmp_path / "video41-phase.txt").write_text(f"{header}{row}\n25\tPreparation\n")
    with pytest.raises(InputError, match="video41-phase"):
        lls48.open_dataset(tmp_path)
