"""The `lls48 clips` command."""

__lazy_modules__ = ["lls48.clipping.pipeline", "lls48.utils.text"]

import sys
from pathlib import Path
from typing import Annotated

import typer

from lls48.clipping.pipeline import cut_clips
from lls48.utils.text import format_count


def clips(
    videos: Annotated[
        list[Path], typer.Argument(metavar="VIDEO...", help="Video files, or directories of them.")
    ],
    output_directory: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="A new directory, or a dataset to add clips to."),
    ],
    interval_seconds: Annotated[
        int,
        typer.Option("--every", metavar="SECONDS", help="Interval between the starts of clips."),
    ] = 90,
    clip_seconds: Annotated[
        int,
        typer.Option(
            "--length", metavar="SECONDS", help="Length of a clip, at one frame per second."
        ),
    ] = 5,
    should_join: Annotated[
        bool, typer.Option("--join", help="Concatenate the videos, in order, as one procedure.")
    ] = False,
    is_frames_only: Annotated[
        bool, typer.Option("--frames-only", help="Write no playable MP4 clips.")
    ] = False,
    key_path: Annotated[
        Path | None,
        typer.Option(
            "--key",
            metavar="FILE",
            help="The file that maps pseudonyms to recordings. Default: DIR.key.json.",
        ),
    ] = None,
    scores_path: Annotated[
        Path | None,
        typer.Option(
            "--scores", metavar="FILE", help="A table of an out-of-body detector's scores."
        ),
    ] = None,
) -> None:
    """Sample clips from raw video into an unlabeled dataset. Rerun to resume."""
    result = cut_clips(
        videos,
        output_directory,
        interval_seconds=interval_seconds,
        clip_seconds=clip_seconds,
        should_join=should_join,
        should_write_playable=not is_frames_only,
        key_path=key_path,
        scores_path=scores_path,
    )
    print(
        f"{output_directory} has {format_count(result.clip_count, 'clip')} of "
        f"{format_count(result.procedure_count, 'procedure')}."
    )
    print(
        f"{result.flagged_clip_count:,} may be blank or out of body. The check misses some, "
        "so a person must review every clip."
    )
    print(f"Keep {result.key_path} private: it maps each procedure to its recordings.")
    print(f"Next: lls48 review init PROJECT --data {output_directory} --vocabulary FILE")
    if result.errors:
        sys.exit("\n".join(f"Error: {error} {error.hint}".rstrip() for error in result.errors))
