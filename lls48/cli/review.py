"""The `lls48 review` commands."""

__lazy_modules__ = [
    "lls48.datasets",
    "lls48.utils.server_address",
    "lls48.utils.text",
    "lls48_annotation_app.auth",
    "lls48_annotation_app.domain.clip_state",
    "lls48_annotation_app.domain.roles",
    "lls48_annotation_app.exchange.backup",
    "lls48_annotation_app.exchange.create_project",
    "lls48_annotation_app.exchange.export_release",
    "lls48_annotation_app.exchange.import_predictions",
    "lls48_annotation_app.exchange.import_vocabulary",
    "lls48_annotation_app.exchange.release_changes",
    "lls48_annotation_app.server",
    "lls48_annotation_app.storage.clips",
    "lls48_annotation_app.storage.project",
]

import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.cli.extras import require_extra
from lls48.datasets import open_dataset
from lls48.errors import InputError
from lls48.utils.server_address import ServerAddress
from lls48.utils.text import format_count
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.clip_state import STATUS_TITLES
from lls48_annotation_app.domain.roles import CLI_USER, parse_role
from lls48_annotation_app.exchange.backup import create_backup, restore_backup
from lls48_annotation_app.exchange.create_project import create_project, relocate_dataset
from lls48_annotation_app.exchange.export_release import export_release
from lls48_annotation_app.exchange.import_predictions import import_predictions
from lls48_annotation_app.exchange.import_vocabulary import read_vocabulary
from lls48_annotation_app.exchange.release_changes import get_hidden_clip_warnings
from lls48_annotation_app.server import serve_project
from lls48_annotation_app.storage.clips import count_clips_by_status
from lls48_annotation_app.storage.project import Project

app = typer.Typer(no_args_is_help=True, help="Label, review and release clips in a browser.")

ProjectDirectory = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project directory.")]
NewProjectDirectory = Annotated[
    Path, typer.Argument(metavar="PROJECT", help="A new or empty directory for the project.")
]
UserName = Annotated[str, typer.Argument(metavar="NAME", help="The account's login name.")]


@app.command("init")
def run_init(
    directory: NewProjectDirectory,
    data: options.Data = None,
    names: options.ClassNames = None,
    vocabulary_path: Annotated[
        Path | None,
        typer.Option(
            "--vocabulary",
            metavar="FILE",
            help="Classes that replace the dataset's: a table, a JSON file or another dataset.",
        ),
    ] = None,
    blind_fraction: Annotated[
        float | None,
        typer.Option(
            "--blind",
            metavar="SHARE",
            help="The fraction of clips that two raters label independently. "
            "Default: 0.1 for a dataset without labels, otherwise 0.",
        ),
    ] = None,
) -> None:
    """Create a review project from a dataset, with or without labels."""
    require_extra("app")
    dataset = open_dataset(data, names)
    vocabulary = read_vocabulary(vocabulary_path) if vocabulary_path else None
    project = create_project(directory, dataset, vocabulary, blind_fraction)
    if not vocabulary and not dataset.vocabulary.levels:
        print("Without --vocabulary there are no steps or tasks, and triplets must be proposed.")
    with project.begin_read() as db:
        status_counts = count_clips_by_status(db)
    summary = ", ".join(
        f"{STATUS_TITLES[status].lower()} {count:,}" for status, count in status_counts.items()
    )
    print(f"Created {directory} with {format_count(status_counts.total(), 'clip')}: {summary}.")
    if status_counts["blind"]:
        print("A blind clip takes three people: two label it, and a reviewer finalises it.")
    print(f"Next: lls48 review add-user {directory} NAME --role administrator")


@app.command("add-user")
def run_add_user(
    directory: ProjectDirectory,
    name: UserName,
    role: Annotated[
        str,
        typer.Option(
            metavar="annotator|reviewer|administrator",
            help="Each role has the permissions of the earlier ones.",
        ),
    ] = "annotator",
) -> None:
    """Create an account. The password is prompted for, or read from standard input."""
    require_extra("app")
    project = Project(directory)
    user = accounts.add_user(project, CLI_USER, name, parse_role(role), _read_new_password())
    print(f"Added {user.name} as {user.role}. `lls48 review serve {directory}` starts the app.")


@app.command("set-password")
def run_set_password(directory: ProjectDirectory, name: UserName) -> None:
    """Reset an account's password, and revoke its sessions.

    The password is prompted for, or read from standard input.
    """
    require_extra("app")
    accounts.set_password(Project(directory), CLI_USER, name, _read_new_password())
    print(f"{name} has a new password.")


@app.command("suggest")
def run_suggest(
    directory: ProjectDirectory,
    file: Annotated[Path, typer.Argument(help="A prediction file, as Parquet or CSV.")],
) -> None:
    """Import a model's predictions as suggestions, and queue the probable label errors."""
    require_extra("app")
    clip_count = import_predictions(Project(directory), file)
    print(f"Imported suggestions for {format_count(clip_count, 'clip')}.")


@app.command("serve")
def run_serve(
    directory: ProjectDirectory,
    port: options.Port = 8501,
    host: options.Host = "127.0.0.1",
    url: options.PublicUrl = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The dataset's directory, if it has moved.")
    ] = None,
) -> None:
    """Run the review app's web server."""
    require_extra("app")
    project = Project(directory)
    address = ServerAddress(host, port, url)
    if data:
        relocate_dataset(project, open_dataset(data))
    message = f"The review app is at {address.url}. Ctrl+C stops it."
    serve_project(project, address, on_listening=lambda: print(message, flush=True))


@app.command("export")
def run_export(
    directory: ProjectDirectory,
    output_directory: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            help="A new or empty output directory. Default: PROJECT/releases/NUMBER.",
        ),
    ] = None,
    labels_only: Annotated[bool, typer.Option("--labels-only", help="Copy no images.")] = False,
) -> None:
    """Export the final clips as a numbered release in the plain layout."""
    require_extra("app")
    project = Project(directory)
    release_directory, notes = export_release(
        project, CLI_USER, output_directory, include_images=not labels_only
    )
    clip_count = format_count(notes.clip_count, "clip")
    print(f"Release {notes.number} has {clip_count}: {release_directory}")
    print(
        f"{notes.added_count:,} added, {notes.changed_count:,} changed and "
        f"{notes.withdrawn_count:,} withdrawn; {notes.excluded_count:,} excluded as unfinished or "
        "out of body."
    )
    with project.begin_read() as db:
        for warning in get_hidden_clip_warnings(db):
            print(warning)


@app.command("backup")
def run_backup(
    directory: ProjectDirectory,
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="FILE", help="The output file. Default: a new one in PROJECT/backups."
        ),
    ] = None,
) -> None:
    """Copy the labels, history and accounts to one file. The server may be running."""
    require_extra("app")
    print(f"Backed up to {create_backup(Project(directory), output_path)}")


@app.command("restore")
def run_restore(
    directory: NewProjectDirectory,
    file: Annotated[Path, typer.Argument(help="A file that `lls48 review backup` wrote.")],
) -> None:
    """Create a project from a backup, migrating it if an older version wrote it."""
    require_extra("app")
    restore_backup(file, directory)
    print(f"Restored {directory}. Every user must sign in again.")


def _read_new_password() -> str:
    """Read a password. It is never an option, which the shell history and `ps` would expose."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass("Password: ")
    if password != getpass.getpass("Confirm password: "):
        raise InputError("The password and its confirmation differ.")
    return password
