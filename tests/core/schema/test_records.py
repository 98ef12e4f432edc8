"""The rules that the schema's records implement."""

import pytest

from lls48.schema import Provenance
from lls48.schema.base import is_safe_relative_path


def test_non_null_mask_excludes_the_null_triplets(dataset):
    assert dataset.actions.non_null_mask.tolist() == [True] * 10 + [False] * 2


@pytest.mark.parametrize(
    ("member_values", "expected"),
    [([True, True], True), ([True, None], None), ([True, False], False), ([None, False], False)],
)
def test_ensemble_is_causal_only_if_every_member_is(member_values, expected):
    members = [Provenance(causal=value) for value in member_values]
    assert Provenance.from_ensemble(members).causal is expected


def test_safe_relative_path_stays_below_its_directory_on_every_platform():
    assert is_safe_relative_path("VID01/frame.1.png")
    for path in ("", ".", "/a", "C:a", "a/../b", "a\\..\\b", "a/.. /b", "a\0"):
        assert not is_safe_relative_path(path), path
