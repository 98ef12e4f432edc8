import numpy as np
import pytest

from lls48.video.out_of_body import BLANK_REASON, NOT_TISSUE_REASON, detect_out_of_body


@pytest.mark.parametrize(
    ("color", "expected_reason"), [((150, 60, 60), None), ((60, 120, 150), NOT_TISSUE_REASON)]
)
def test_textured_frame_is_flagged_unless_it_is_red(color, expected_reason):
    noise = np.random.default_rng(0).integers(30, size=(50, 80, 3))
    assert detect_out_of_body((noise + color).astype(np.uint8)) == expected_reason


@pytest.mark.parametrize("intensity", [0, 200])
def test_uniform_frame_is_flagged_as_blank(intensity):
    assert detect_out_of_body(np.full((9, 9, 3), intensity, np.uint8)) == BLANK_REASON
