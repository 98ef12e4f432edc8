import numpy as np
import pytest

from lls48.errors import FileFormatError
from lls48.video.recording import Recording
from lls48.video.sampling import sample_frames
from tests.support.videos import (
    decode_frame_index,
    needs_ffmpeg,
    write_concatenated_video,
    write_filtered_video,
)

pytestmark = needs_ffmpeg


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extension", "second_part_options"),
    [("mpg", ["-output_ts_offset", "500"]), ("mp4", ["-c:v", "mpeg4"])],
)
def test_concatenated_file_is_sampled_to_its_end(tmp_path, extension, second_part_options):
    path = write_concatenated_video(tmp_path / f"in.{extension}", 75, "25", *second_part_options)
    recording = Recording.open(path)
    assert recording.duration == pytest.approx(6)
    samples = sample_frames(
        recording.spans, start_time=0, interval=1, count=9, transform=decode_frame_index
    )
    assert [sample.value for sample in samples] == [0, 25, 50, 75, 100, 125]


@pytest.mark.slow
def test_corrupt_frames_raise_and_are_not_replaced_by_later_frames(tmp_path):
    path = write_filtered_video(
        tmp_path / "in.ts", "testsrc=s=160x90:r=10:d=9", "-g", "1", "-q:v", "2"
    )
    content = bytearray(path.read_bytes())
    third_length = len(content) // 3
    content[third_length : 2 * third_length] = bytes(third_length)
    path.write_bytes(content)
    spans = Recording.open(path).spans
    with pytest.raises(FileFormatError, match=r"in\.ts\D+[34]\b"):
        sample_frames(spans, start_time=0, interval=1, count=9, transform=np.copy)
