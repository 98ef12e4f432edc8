"""Asset lists, checksum files and the validation of download requests."""

import pytest

from lls48.download import assets
from lls48.download.plan import plan_download
from lls48.errors import ConfigurationError, FileFormatError

SHA256 = "0" * 64


def test_pinned_checksums_equal_the_publishers(external_data):
    expected_checksums = {}
    for path in (external_data / "data/lls48").glob("*sha256sums.txt"):
        expected_checksums |= assets.read_checksums(path)
    files = [file for asset in assets.ASSET_NAMES for file in assets.list_asset_files(asset)]
    assert {file.name: file.sha256 for file in files} == expected_checksums


def test_dataset_starts_with_the_publishers_metadata_archive():
    assert assets.list_asset_files("lls48")[0].location == (
        "https://github.com/yongyong98/CurConMix-TMI/releases/download/lls48-v1.0.0/"
        "lls48-metadata.zip"
    )


def test_model_assets_are_those_with_spatial_weights():
    for asset in assets.ASSET_NAMES:
        has_spatial_weights = any(
            "-spatial-" in file.name for file in assets.list_asset_files(asset)
        )
        assert (asset in assets.MODEL_ASSET_NAMES) == has_spatial_weights


@pytest.mark.parametrize(
    ("line", "offending_value"),
    [(f"{SHA256[1:]}  lls48-images.zip", "lls48-images"), (f"{SHA256}  ../a.zip", r"\.\./a\.zip")],
)
def test_malformed_checksum_line_is_not_skipped(tmp_path, line, offending_value):
    path = tmp_path / "SHA256SUMS"
    path.write_text(f"{SHA256}  lls48-metadata.zip\n{line}\n")
    with pytest.raises(FileFormatError, match=offending_value):
        assets.read_checksums(path)


@pytest.mark.parametrize(
    ("asset", "expected_text"), [("CholecT50", "CAMMA-public/cholect50"), ("lls49", "'lls49'")]
)
def test_unavailable_asset_is_rejected(asset, expected_text):
    with pytest.raises(ConfigurationError, match=expected_text):
        plan_download(asset)


@pytest.mark.parametrize(
    ("arguments", "expected_option"),
    [
        ({"labels_only": True, "compact": True}, "--labels-only"),
        ({"sizes": [64]}, "--size"),
        ({"resize_filter": "area"}, "--filter"),
        ({"asset": "lls48-spatial-b224", "compact": True}, "--compact"),
        ({"checksums": "SHA256SUMS"}, "--from"),
        ({"source": "no-such-directory"}, "--from"),
    ],
)
def test_conflicting_arguments_are_rejected(arguments, expected_option):
    with pytest.raises(ConfigurationError) as error_info:
        plan_download(**arguments)
    assert expected_option in error_info.value.hint
