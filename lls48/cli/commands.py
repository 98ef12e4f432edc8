"""The registry of commands. A command's module is imported only when the command is needed."""

import inspect
from collections import UserDict
from importlib import import_module
from typing import Any, override

import typer
from typer.core import TyperCommand, TyperGroup

COMMAND_NAMES = (
    "demo",
    "download",
    "verify",
    "info",
    "prepare",
    "convert",
    "template",
    "evaluate",
    "compare",
    "methods",
    "train",
    "predict",
    "explain",
    "reproduce",
    "clips",
    "review",
    "leaderboard",
)
"""In the order of `--help`. `lls48.cli.NAME` defines the function `NAME`, or a Typer `app`."""


class LazyCommandGroup(TyperGroup):
    """The root command, whose subcommands are `COMMAND_NAMES`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _LazyCommands(dict.fromkeys(COMMAND_NAMES))

    @override
    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)

    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands without building their options, which the list does not show."""
        summaries = [TyperCommand(name, help=_get_command_help(name)) for name in COMMAND_NAMES]
        TyperGroup(commands=summaries).format_commands(ctx, formatter)


class _LazyCommands(UserDict[str, Any]):
    @override
    def __getitem__(self, name: str) -> Any:
        if self.data[name] is None:
            self.data[name] = _load_command(name)
        return self.data[name]


def _import_definition(name: str) -> Any:
    """Return the function of a command, or the Typer app of a group of commands."""
    module = import_module(f"lls48.cli.{name}")
    return module.app if hasattr(module, "app") else getattr(module, name)


def _get_command_help(name: str) -> str | None:
    definition = _import_definition(name)
    if isinstance(definition, typer.Typer):
        return definition.info.help
    return inspect.getdoc(definition)


def _load_command(name: str) -> Any:
    definition = _import_definition(name)
    parent = typer.Typer(rich_markup_mode=None)
    if isinstance(definition, typer.Typer):
        parent.add_typer(definition, name=name)
    else:
        parent.command(name)(definition)
    return typer.main.get_group(parent).commands[name]
