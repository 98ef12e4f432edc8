import numpy as np
import pytest

from lls48.video.ffmpeg_process import has_component
from lls48.video.recording import Recording
from lls48.video.sampling import sample_frames
from tests.support.videos import needs_ffmpeg, write_filtered_video

pytestmark = needs_ffmpeg


def decode_first_frame(path):
    spans = Recording.open(path).spans
    return sample_frames(spans, start_time=0, interval=1, count=1, transform=np.copy)[0].value


@pytest.mark.slow
def test_interlaced_frame_shows_one_field(tmp_path):
    # Alternate rows are white and black, and swap in each frame.
    graph = "color=s=64x64:r=25:d=0.2,geq=lum='if(mod(Y+N,2),16,235)':cb=128:cr=128"
    path = write_filtered_video(
        tmp_path / "in.mp4", graph, "-vf", "setfield=tff", "-flags", "+ildct"
    )
    assert decode_first_frame(path).min() > 240


@pytest.mark.slow
@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_gray_card_is_converted_to_its_sdr_level(tmp_path, transfer):
    if not has_component("filters", "zscale"):
        pytest.skip("ffmpeg lacks zscale")
    # ITU-R BT.2408: a gray card is 26 cd/m² at 38% in both systems, and white is 203 cd/m².
    graph = f"color=s=64x64:d=0.1,lutyuv=y={round(16 + 219 * 0.38)}:u=128:v=128"
    tags = f"setparams=color_trc={transfer}:color_primaries=bt2020:colorspace=bt2020nc"
    frame = decode_first_frame(write_filtered_video(tmp_path / "in.mp4", graph, "-vf", tags))
    np.testing.assert_allclose(frame, 255 * (26 / 203) ** (1 / 2.4), atol=4)
