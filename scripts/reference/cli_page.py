"""The reference of every command and option."""

import inspect
from collections.abc import Iterator

import typer
from typer.core import TyperGroup

import lls48.cli
from scripts.reference.markdown import format_page, format_table


def iter_command_contexts(parent: typer.Context | None = None) -> Iterator[typer.Context]:
    """Yield the context of `lls48` and of every subcommand, depth first."""
    if parent is None:
        parent = typer.Context(typer.main.get_command(lls48.cli.app), info_name="lls48")
    yield parent
    if isinstance(parent.command, TyperGroup):
        for name in parent.command.list_commands(parent):
            command = parent.command.get_command(parent, name)
            assert command is not None
            yield from iter_command_contexts(typer.Context(command, parent=parent, info_name=name))


def render_command(context: typer.Context) -> Iterator[str]:
    """Yield the Markdown blocks of one command."""
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path}"
    yield inspect.cleandoc(command.help or "")
    yield f"```text\n{usage}\n```"
    help_records = filter(None, (param.get_help_record(context) for param in command.params))
    rows = [[f"`{name}`", description.replace("<", "&lt;")] for name, description in help_records]
    if rows:
        yield format_table(["Argument or option", "Description"], rows)
    if isinstance(command, TyperGroup):
        anchor_prefix = context.command_path.replace(" ", "-")
        names = command.list_commands(context)
        yield "Commands: " + ", ".join(f"[`{name}`](#{anchor_prefix}-{name})" for name in names)


def render_cli_page() -> str:
    """Render every command and option from Typer's command tree."""
    blocks = ["Every command also takes `--help`. `python -m lls48` is equivalent to `lls48`."]
    for context in iter_command_contexts():
        blocks.extend(render_command(context))
    return format_page("Command-line reference", blocks)
