"""Validation and extraction of ZIP archives."""

import re
import stat
import zipfile

import pytest

from lls48.download.archives import install_archive
from lls48.errors import FileFormatError


def write_archive(directory, member):
    """Write an archive that has one valid member before `member`."""
    path = directory / "archive.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("valid.txt", "content")
        archive.writestr(member, "content")
    return path


@pytest.mark.parametrize(
    "name",
    [
        "../outside",
        "data/../../outside",
        "..\\outside",
        "{tmp_path}/outside",
        ".lls48/x",
        "Compact/x",
    ],
)
def test_unsafe_member_path_prevents_all_writes(tmp_path, root, name):
    name = name.format(tmp_path=tmp_path)
    path = write_archive(tmp_path, name)
    with pytest.raises(FileFormatError, match=re.escape(repr(name))):
        install_archive(path, path.name, root)
    assert list(tmp_path.iterdir()) == [path]


def test_symbolic_link_member_is_rejected(tmp_path, root):
    member = zipfile.ZipInfo("data/link")
    member.external_attr = stat.S_IFLNK << 16
    with pytest.raises(FileFormatError, match="data/link"):
        install_archive(write_archive(tmp_path, member), "archive.zip", root)


def test_file_that_is_not_a_zip_archive_is_rejected(tmp_path, root):
    path = tmp_path / "download.part"
    path.write_text("<html>Not found</html>")
    with pytest.raises(FileFormatError, match=r"archive\.zip"):
        install_archive(path, "archive.zip", root)
