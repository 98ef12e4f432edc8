"""The `lls48 leaderboard` commands."""

__lazy_modules__ = [
    "lls48.datasets",
    "lls48.metrics.registry",
    "lls48.utils.serialization",
    "lls48.utils.server_address",
    "lls48.utils.text",
    "lls48_leaderboard.board",
    "lls48_leaderboard.client",
    "lls48_leaderboard.participant_package",
    "lls48_leaderboard.rescoring",
    "lls48_leaderboard.schema",
    "lls48_leaderboard.server",
    "lls48_leaderboard.site",
    "lls48_leaderboard.submissions",
    "lls48_leaderboard.teams",
]

from pathlib import Path
from typing import Annotated

import typer

from lls48.cli import options
from lls48.datasets import open_dataset
from lls48.errors import ConfigurationError
from lls48.metrics.registry import get_metric_title
from lls48.utils.serialization import translate_validation_errors
from lls48.utils.server_address import ServerAddress
from lls48.utils.text import format_count
from lls48_leaderboard.board import Board, TrackSpec
from lls48_leaderboard.client import upload_submission
from lls48_leaderboard.participant_package import write_participant_package
from lls48_leaderboard.rescoring import rescore_track
from lls48_leaderboard.schema import BoardConfig, SubmissionMetadata
from lls48_leaderboard.server import create_app, run_server
from lls48_leaderboard.site import build_site
from lls48_leaderboard.submissions import submit_to_board
from lls48_leaderboard.teams import issue_token

app = typer.Typer(no_args_is_help=True, help="Rank submissions, and publish or serve the ranking.")

BoardDirectory = Annotated[Path, typer.Argument(metavar="BOARD", help="The board's directory.")]
LabelDirectory = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", help="The dataset that has the labels.")
]
TrackName = Annotated[
    str | None,
    typer.Option(
        "--track", metavar="NAME", help="A prefix of the track's name, if the board has several."
    ),
]


@app.command("init")
def create_board(
    board_directory: BoardDirectory,
    data_directory: LabelDirectory = None,
    split: options.Split = None,
    title: Annotated[str, typer.Option(help="The title of the site.")] = "Leaderboard",
    is_sealed: Annotated[
        bool,
        typer.Option("--sealed", help="Keep the labels secret, and publish only rounded scores."),
    ] = False,
    daily_quota: Annotated[
        int, typer.Option("--quota", metavar="N", help="Accepted uploads per team and UTC day.")
    ] = 5,
    max_megabytes: Annotated[
        int, typer.Option(metavar="N", help="The size limit of a submitted file.")
    ] = 256,
) -> None:
    """Create a board."""
    with translate_validation_errors("An option", ConfigurationError):
        config = BoardConfig(
            title=title, is_sealed=is_sealed, daily_quota=daily_quota, max_megabytes=max_megabytes
        )
    track_spec = None
    if data_directory or split or is_sealed:
        track_spec = TrackSpec.from_dataset(open_dataset(data_directory), split)
    board = Board.create(board_directory, config)
    track_text = f", with the track {board.add_track(track_spec).name}" if track_spec else ""
    print(f"Created the {'sealed' if is_sealed else 'open'} board {board_directory}{track_text}.")


@app.command("submit")
def submit_file(
    board_location: Annotated[
        str, typer.Argument(metavar="BOARD", help="A board's directory, or its server's URL.")
    ],
    prediction_path: Annotated[
        Path, typer.Argument(metavar="FILE", help="A prediction file, or a run's directory.")
    ],
    name: Annotated[str, typer.Option(help="The method's name in the ranking.")],
    team: Annotated[
        str | None, typer.Option(help="The team's name. A server takes it from the token instead.")
    ] = None,
    links: Annotated[
        list[str] | None,
        typer.Option("--link", metavar="URL", help="A paper or code; repeat for up to five."),
    ] = None,
    is_causal: Annotated[
        bool | None,
        typer.Option(
            "--causal/--offline",
            help="Whether the model uses no future frames. Default: as recorded in the file.",
        ),
    ] = None,
    is_ensemble: Annotated[
        bool | None,
        typer.Option("--ensemble/--single", help="Whether the scores combine several models."),
    ] = None,
    extra_data: Annotated[
        str | None, typer.Option(metavar="TEXT|none", help="Training data other than the dataset.")
    ] = None,
    selection_rule: Annotated[
        str | None,
        typer.Option(
            "--selection",
            metavar="TEXT",
            help="How the checkpoint was selected. Default: as recorded in the file.",
        ),
    ] = None,
    data_directory: LabelDirectory = None,
    split: options.Split = None,
    track_name: TrackName = None,
    token: Annotated[
        str,
        typer.Option(
            envvar="LLS48_TOKEN", show_default=False, help="The team's token for a server."
        ),
    ] = "",
    as_json: options.Json = False,
) -> None:
    """Validate, score and store a prediction file."""
    with translate_validation_errors("An option", ConfigurationError):
        metadata = SubmissionMetadata(
            name=name,
            team=team,
            links=tuple(links or ()),
            is_causal=is_causal,
            is_ensemble=is_ensemble,
            extra_data=extra_data,
            selection_rule=selection_rule,
        )
    if board_location.startswith(("http://", "https://")):
        response = upload_submission(board_location, token, prediction_path, metadata, track_name)
    else:
        response = submit_to_board(
            Board(board_location),
            prediction_path,
            metadata,
            track_name=track_name,
            data_directory=data_directory,
            split=split,
        )
    if as_json:
        print(response.model_dump_json(indent=1))
        return
    if response.is_new:
        print(f"Accepted {response.name}.")
    else:
        print(f"This file is already on the board as {response.name}, with its original metadata.")
    for summary in response.ranks:
        percent = "undefined" if summary.score is None else round(100 * summary.score, 2)
        title = get_metric_title(summary.metric)
        print(f"{title} {percent}: rank {summary.rank} of {summary.entry_count}")


@app.command("build")
def build_static_site(
    board_directory: BoardDirectory,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="A new directory, or an earlier build.")
    ],
) -> None:
    """Write the board as a static site."""
    index_path = build_site(Board(board_directory), output_directory)
    print(f"Open {index_path.resolve().as_uri()}")


@app.command("serve")
def serve_board(
    board_directory: BoardDirectory,
    port: options.Port = 8000,
    host: options.Host = "127.0.0.1",
    public_url: options.PublicUrl = None,
) -> None:
    """Serve the site, with a form and an endpoint for uploads."""
    board = Board(board_directory)
    address = ServerAddress(host, port, public_url)
    server_app = create_app(board, address)
    with address.create_listener() as listener:
        print(f"The board is at {address.url}. Ctrl+C stops it.", flush=True)
        run_server(server_app, listener)


@app.command("add-team")
def add_team(
    board_directory: BoardDirectory,
    team: Annotated[str, typer.Argument(metavar="NAME", help="The team's name.")],
) -> None:
    """Print a team's token for uploads. Run it again to replace the token."""
    print(issue_token(Board(board_directory), team))


@app.command("package")
def write_package(
    board_directory: BoardDirectory,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="A new or empty directory.")
    ],
    data_directory: Annotated[
        Path | None,
        typer.Option(
            "--data", metavar="DIR", help="The dataset that has the images. Default: no images."
        ),
    ] = None,
    track_name: TrackName = None,
) -> None:
    """Write the dataset for participants, without its test labels."""
    track = Board(board_directory).get_track(track_name)
    image_dataset = open_dataset(data_directory) if data_directory else None
    write_participant_package(track, output_directory, image_dataset)
    image_note = "" if data_directory else " and no images (see --data)"
    print(f"Wrote {output_directory}, with a prediction template{image_note}.")


@app.command("rescore")
def rescore_board(
    board_directory: BoardDirectory,
    data_directory: LabelDirectory = None,
    track_name: TrackName = None,
) -> None:
    """Score every entry on corrected labels, and keep the old ranking."""
    board = Board(board_directory)
    dataset = open_dataset(data_directory) if data_directory else None
    result = rescore_track(board, dataset, track_name)
    submission_count = format_count(result.rescored_count, "submission")
    print(f"Rescored {submission_count} on the track {result.track.name}.")
    for failure in result.failures:
        print(f"Only on the old track: {failure}")
