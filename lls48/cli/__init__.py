"""The command line. Each command parses its options, calls one library function, and prints.

A command's module lists its library imports in `__lazy_modules__`, so that `--help` is fast.
"""

__lazy_modules__ = ["lls48.cli.logging_setup", "lls48.utils.storage_errors"]

import sys
from typing import Annotated

import typer

from lls48.cli.commands import LazyCommandGroup
from lls48.cli.logging_setup import log_to_stderr
from lls48.errors import InputError
from lls48.utils.storage_errors import describe_os_error
from lls48.version import __version__

app = typer.Typer(
    cls=LazyCommandGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(__version__)
        raise typer.Exit


@app.callback()
def _set_up_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Datasets, baselines and evaluation for surgical workflow recognition."""
    context.with_resource(log_to_stderr())


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and raise `SystemExit` with its exit status or its error message.

    Args:
        arguments: The command and its options. The default is `sys.argv[1:]`.
    """
    try:
        app(arguments, prog_name="lls48")
    except InputError as error:
        sys.exit(f"Error: {error} {error.hint}".rstrip())
    except OSError as error:
        sys.exit(f"Error: {describe_os_error(error)}")
