"""The demo's review project, with one account for each role."""

import secrets
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.roles import CLI_USER, ROLES
from lls48_annotation_app.exchange.create_project import create_project, relocate_dataset
from lls48_annotation_app.exchange.import_predictions import import_predictions
from lls48_annotation_app.storage.project import DATABASE_FILE, Project
from lls48_annotation_app.storage.users import load_users

DEMO_BLIND_FRACTION = 0.1


def create_demo_project(directory: Path, dataset: Dataset, predictions_path: Path) -> str:
    """Create the demo project, or update an existing one and keep its decisions.

    Args:
        directory: The project directory.
        dataset: The demo dataset.
        predictions_path: A prediction file, which is imported as suggestions.

    Returns:
        The new password of all accounts, each of which is named after its role.
    """
    if (directory / DATABASE_FILE).exists():
        project = Project(directory)
    else:
        project = create_project(directory, dataset, blind_fraction=DEMO_BLIND_FRACTION)
    relocate_dataset(project, dataset)
    import_predictions(project, predictions_path)
    with project.begin_read() as db:
        existing_names = {user.name for user in load_users(db).values()}
    password = secrets.token_hex(6)
    for role in ROLES:
        if role in existing_names:
            accounts.set_password(project, CLI_USER, name=role, password=password)
        else:
            accounts.add_user(project, CLI_USER, name=role, role=role, password=password)
    return password
