import numpy as np
import pytest

from lls48.errors import InputError
from lls48.frames.image_io import decode_image
from lls48.video.extraction import SIGNATURE_FILE, extract_frames
from tests.support.videos import needs_ffmpeg, write_filtered_video

# By the equations of BT.709, these limited-range YCbCr values are this RGB color.
RED_FILTER = "lutyuv=y=79:u=113:v=198"
RED_RGB = (199, 39, 42)


def write_version_1_signature(frame_directory, video_path):
    status = video_path.stat()
    frame_directory.mkdir(parents=True)
    (frame_directory / SIGNATURE_FILE).write_text(f"{status.st_size} {status.st_mtime_ns} 1")


@needs_ffmpeg
def test_outdated_frames_are_extracted_again_with_current_rendering(tmp_path):
    graph = f"color=s=48x36:r=25:d=1,{RED_FILTER},setsar=4/3"
    tag_options = ["-vf", "setparams=colorspace=bt709"]
    video_path = write_filtered_video(tmp_path / "video01.mp4", graph, *tag_options)
    write_version_1_signature(tmp_path / "cache/video01", video_path)
    extract_frames({video_path: 1}, 25, tmp_path / "cache")
    frame = decode_image((tmp_path / "cache/video01/000000.jpg").read_bytes(), "frame")
    assert frame.shape == (36, 64, 3)
    np.testing.assert_allclose(frame.mean((0, 1)), RED_RGB, atol=3)


def test_outdated_frames_without_their_video_are_rejected(tmp_path):
    video_path = tmp_path / "video01.mp4"
    video_path.touch()
    write_version_1_signature(tmp_path / "cache/video02", video_path)
    with pytest.raises(InputError, match=r"video02\.mp4"):
        extract_frames({video_path: 1}, 25, tmp_path / "cache")
