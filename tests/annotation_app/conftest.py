"""Review projects with the accounts of `DEFAULT_ROLES`, and one server that tests share.

The synthetic dataset has 30 clips of 5 frames, 3 in each of 10 cases.
"""

import shutil
from contextlib import closing
from dataclasses import replace

import cv2
import pyarrow as pa
import pytest
from argon2 import PasswordHasher

import lls48
from lls48_annotation_app.auth import passwords
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.storage.database import open_database
from lls48_annotation_app.storage.project import Project, load_settings
from tests.support.review_project import ProjectDriver
from tests.support.server import ServerProcess


@pytest.fixture(scope="session", autouse=True)
def cheap_password_hashes():
    with pytest.MonkeyPatch.context() as patch:
        hasher = PasswordHasher(time_cost=1, memory_cost=64, parallelism=1)
        patch.setattr(passwords, "PASSWORD_HASHER", hasher)
        yield


@pytest.fixture(scope="session")
def unlabeled_dataset(synthetic_directory):
    dataset = lls48.open_dataset(synthetic_directory)
    table = dataset.table
    for level in dataset.vocabulary.levels:
        null_column = pa.nulls(len(table), table[level].type)
        table = table.set_column(table.column_names.index(level), level, null_column)
    return replace(dataset, table=table)


@pytest.fixture(scope="session")
def template_directory(synthetic_directory, unlabeled_dataset, tmp_path_factory):
    """Three projects for tests to copy: `labeled`, `unlabeled` and `blind`."""
    directory = tmp_path_factory.mktemp("review_templates")
    ProjectDriver(create_project(directory / "labeled", lls48.open_dataset(synthetic_directory)))
    ProjectDriver(create_project(directory / "unlabeled", unlabeled_dataset, blind_fraction=0))
    ProjectDriver(create_project(directory / "blind", unlabeled_dataset, blind_fraction=1))
    return directory


def copy_project(source_directory, parent_directory):
    directory = shutil.copytree(source_directory, parent_directory / source_directory.name)
    return ProjectDriver(Project(directory), roles={})


@pytest.fixture
def driver(template_directory, tmp_path):
    """A project in which every clip is labeled and awaits review."""
    return copy_project(template_directory / "labeled", tmp_path)


@pytest.fixture
def unlabeled_driver(template_directory, tmp_path):
    """A project in which every clip awaits one annotation."""
    return copy_project(template_directory / "unlabeled", tmp_path)


@pytest.fixture
def blind_driver(template_directory, tmp_path):
    """A project in which every clip awaits two blind annotations."""
    return copy_project(template_directory / "blind", tmp_path)


@pytest.fixture(scope="session")
def shared_server(synthetic_directory, tmp_path_factory):
    """A server that is not yet started, and its project. The last clip has 1080p frames."""
    directory = tmp_path_factory.mktemp("review_server")
    dataset = lls48.open_dataset(shutil.copytree(synthetic_directory, directory / "data"))
    for image_path in dataset.images.paths[-5:]:
        path = dataset.images.root / image_path
        cv2.imwrite(path, cv2.resize(cv2.imread(path), (1920, 1080)))
    project = create_project(directory / "project", dataset)
    server = ServerProcess("review", "serve", project.directory)
    yield server, project
    server.kill()


@pytest.fixture
def serve_template(shared_server, template_directory):
    """Return a function that resets the shared server's project to a template, and serves it.

    The function returns the server and a driver of its project. Restarting the server for each
    test would cost several CPU seconds.
    """
    server, project = shared_server

    def reset_project(template_name):
        with project.begin_read() as db:
            settings = load_settings(db)
        template_path = Project(template_directory / template_name).database_path
        with (
            closing(open_database(template_path)) as template,
            closing(open_database(project.database_path)) as db,
        ):
            template.backup(db)
            query = "UPDATE project SET id = ?, image_root = ?"
            db.execute(query, (settings.id, settings.image_root))
        if not server.is_running:
            server.start()
        return server, ProjectDriver(project, roles={})

    return reset_project
