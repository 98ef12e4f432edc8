"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    Path | None,
    typer.Option(
        "--data",
        metavar="DIR",
        help="The dataset directory. Default: $LLS48_DATA, then the default of `download`.",
    ),
]
Split = Annotated[
    str | None,
    typer.Option(
        "--split",
        metavar="NAME",
        help="The dataset split. Default: the first cross-validation, otherwise the first split.",
    ),
]
ClassNames = Annotated[
    Path | None,
    typer.Option(
        "--names",
        metavar="FILE",
        help="Class names for steps and tasks: a CSV with the columns level, number and name. "
        "Default: names.csv in the dataset directory.",
    ),
]
LabelFps = Annotated[
    float | None,
    typer.Option(
        "--label-fps",
        metavar="N",
        help="The frame rate of the frame numbers in Cholec80 label files. Default: inferred.",
    ),
]
Fps = Annotated[
    float | None,
    typer.Option(
        "--fps",
        metavar="N",
        help="The frame rate of the frame numbers in per-video prediction files. "
        "Default: inferred.",
    ),
]
FirstFrame = Annotated[
    int | None,
    typer.Option(
        "--first-frame",
        metavar="0|1",
        help="The number of the first frame in per-video prediction files. Default: inferred.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON to standard output.")]
Sizes = Annotated[
    list[str] | None,
    typer.Option(
        "--size",
        metavar="N|HxW",
        help="The frame size in pixels. Repeat the option for several sizes. Default: 224.",
    ),
]
Filter = Annotated[
    str,
    typer.Option(
        "--filter",
        metavar="bilinear|area",
        help="The interpolation filter for resizing. The released weights expect bilinear; "
        "area applies antialiasing.",
    ),
]
Preset = Annotated[
    str,
    typer.Option(
        "--preset",
        metavar="paper|cpu|tiny",
        help="The hyperparameter preset: the published recipe, a smaller one for a CPU, or a "
        "minimal one for tests.",
    ),
]
Folds = Annotated[
    list[int] | None,
    typer.Option(
        "--fold",
        metavar="K",
        help="A fold index, starting at 0. Repeat the option for several folds. Default: all.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a setting of the preset. Repeat the option for several settings.",
    ),
]
Source = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="URL|DIR",
        help="The URL of a mirror, or a directory of manually downloaded files.",
    ),
]
Checksums = Annotated[
    Path | None,
    typer.Option(
        "--checksums",
        metavar="FILE",
        help="The source's SHA256SUMS file, which replaces the pinned checksums.",
    ),
]
Port = Annotated[
    int, typer.Option("--port", min=1, max=65535, metavar="N", help="The TCP port to listen on.")
]
Host = Annotated[
    str,
    typer.Option(
        "--host",
        metavar="ADDRESS",
        help="The address to listen on. Any address other than loopback requires --url.",
    ),
]
PublicUrl = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="https://NAME", help="The public URL of the server's TLS reverse proxy."
    ),
]
