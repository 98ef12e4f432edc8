import os

import pytest

from lls48_annotation_app.domain.errors import ProjectInUseError
from lls48_annotation_app.storage import server_lease
from lls48_annotation_app.storage.project import Project


def test_lease_excludes_other_hosts_until_it_expires(driver, monkeypatch):
    directory = driver.project.directory
    lease_path = directory / server_lease.LEASE_FILE
    with server_lease.hold_lease(directory):
        Project(directory)
        monkeypatch.setattr(server_lease, "get_host_id", lambda: "another host")
        with pytest.raises(ProjectInUseError):
            Project(directory)
        os.utime(lease_path, (0, 0))
        Project(directory)
    assert not lease_path.exists()
