"""How `cut_clips` treats a dataset that was edited, or that lls48 0.1 created."""

import json
import shutil
from functools import partial

import numpy as np
import pytest

import lls48
from lls48.clipping.pipeline import cut_clips
from lls48.clipping.writer import check_extendable
from lls48.datasets.plain import read_privacy_flags
from lls48.errors import FileFormatError, OutputExistsError
from lls48.video.out_of_body import NOT_TISSUE_REASON
from tests.support.videos import (
    needs_ffmpeg,
    read_frame_indices,
    write_concatenated_video,
    write_filtered_video,
    write_video,
)

pytestmark = needs_ffmpeg

cut_frames_only = partial(cut_clips, should_write_playable=False)


def downgrade_to_version_0_1(root):
    """Remove the state and the flags that lls48 0.1 did not record."""
    (root / ".clips/rendering-version").unlink()
    for path in root.glob(".clips/*/*.json"):
        manifest = json.loads(path.read_text())
        del manifest["is_playable_screened"], manifest["discontinuity_count"]
        path.write_text(json.dumps(manifest | {"flags": []}))
    (root / "flags.csv").unlink()


@pytest.mark.slow
def test_dataset_keeps_its_original_rendering_version(tmp_path, caplog):
    graph = "color=s=960x720:r=2:d=1,lutyuv=y=79:u=113:v=198,setsar=4/3"
    video_path = write_filtered_video(tmp_path / "in.mp4", graph, "-preset", "ultrafast")
    root = tmp_path / "out"
    cut_frames_only([video_path], root, clip_seconds=1)
    frame = lls48.open_dataset(root).images[0]
    assert frame.shape == (720, 1280, 3)
    np.testing.assert_allclose(frame[0, 0], (199, 39, 42), atol=3)  # BT.709
    assert "in.mp4" not in caplog.text

    downgrade_to_version_0_1(root)
    shutil.rmtree(root / "images")
    cut_frames_only([video_path], root, clip_seconds=1)
    assert "in.mp4" in caplog.text
    frame = lls48.open_dataset(root).images[0]
    assert frame.shape == (720, 960, 3)
    np.testing.assert_allclose(frame[0, 0], (185, 22, 43), atol=3)  # BT.601


@pytest.mark.slow
def test_frame_only_in_the_playable_clip_is_flagged_in_new_and_old_datasets(tmp_path):
    graph = (
        "color=0x963c3c:s=64x64:r=10:d=2,drawbox=w=32:h=64:c=0xc85a50:t=fill,"
        "hue=h=180:enable='between(t,1.4,1.6)'"
    )
    video_path = write_filtered_video(tmp_path / "in.mp4", graph)
    root = tmp_path / "out"
    cut_clips([video_path], root, clip_seconds=2)
    assert read_privacy_flags(root) == {"VID01/01_001": NOT_TISSUE_REASON}

    downgrade_to_version_0_1(root)
    cut_clips([video_path], root, clip_seconds=2)
    assert read_privacy_flags(root) == {"VID01/01_001": NOT_TISSUE_REASON}


@pytest.mark.slow
def test_adjacent_clips_form_one_segment_across_a_timestamp_restart(tmp_path):
    video_path = write_concatenated_video(tmp_path / "in.ts", 25, "25")
    root = tmp_path / "out"
    cut_frames_only([video_path], root, interval_seconds=1, clip_seconds=1)
    assert read_frame_indices(root) == [0, 25]
    assert lls48.open_dataset(root).get_group_slices("segment") == [slice(0, 2)]

    # lls48 0.1 wrote a segment for each clip, and could take a clip from the wrong span.
    downgrade_to_version_0_1(root)
    (root / "frames.csv").write_text(
        "image,case,segment,time\n"
        "VID01/01_001/frame_00001.png,VID01,VID01/01_001,0\n"
        "VID01/01_002/frame_00001.png,VID01,VID01/01_002,1\n"
    )
    manifest_path = root / ".clips/VID01/01_002.json"
    manifest = json.loads(manifest_path.read_text())
    manifest["frames"][0]["sha256"] = "0" * 64
    manifest_path.write_text(json.dumps(manifest))
    (error,) = cut_frames_only([video_path], root, interval_seconds=1, clip_seconds=1).errors
    assert isinstance(error, OutputExistsError)
    assert "VID01/01_002" in str(error)
    assert lls48.open_dataset(root).get_group_slices("segment") == [slice(0, 2)]


@pytest.mark.slow
def test_rerun_preserves_edited_tables_and_images(tmp_path):
    root = tmp_path / "out"
    first_path = write_video(tmp_path / "first.mp4", 6, "2")
    cut_frames_only([first_path], root, clip_seconds=3)
    # As a spreadsheet saves it, with a new column, a renamed case and a deleted row.
    edited_table = (
        "Image;Case;Segment;Time;My Notes\r\n"
        'VID01/01_001/frame_00001.png;liver;VID01/01_001;0;"출혈; 007"\r\n'
        "VID01/01_001/frame_00003.png;liver;VID01/01_001;2;\r\n"
    ).encode("cp949")
    (root / "frames.csv").write_bytes(edited_table)
    (root / "flags.csv").write_text("segment,reason,checked by\nVID01/01_001,a face,Han\n")
    edited_image_path = root / "images/VID01/01_001/frame_00001.png"
    edited_image_path.write_bytes(b"blurred")
    (root / "images/VID01/01_001/frame_00003.png").unlink()

    second_path = write_video(tmp_path / "second.mp4", 7, "2")
    assert not cut_frames_only([first_path, second_path], root, clip_seconds=3).errors
    added_rows = "".join(
        f"VID02/02_001/frame_0000{second + 1}.png;VID02;VID02/02_001;{second};\r\n"
        for second in range(3)
    )
    assert (root / "frames.csv").read_bytes() == edited_table + added_rows.encode()
    flag_row = (root / "flags.csv").read_text().splitlines()[1]
    assert flag_row.startswith('VID01/01_001,"a face, and ')
    assert flag_row.endswith(",Han")
    assert edited_image_path.read_bytes() == b"blurred"


def test_table_with_an_unclosed_quote_is_rejected(tmp_path):
    (tmp_path / "frames.csv").write_text('image,notes\na.png,"5 cm\nb.png,\n')
    with pytest.raises(FileFormatError, match=r"frames\.csv"):
        check_extendable(tmp_path)
