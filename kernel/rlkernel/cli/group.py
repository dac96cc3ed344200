"""The root command: plugins' commands loaded on demand, and errors turned into exit codes."""

import ast
import contextlib
import importlib.machinery
import importlib.metadata
import io
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import click

from rlkernel.console.escaping import printable
from rlkernel.discovery import catalogue
from rlkernel.errors import InputError, Interrupted, RunError


class RootGroup(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # Redirected output is UTF-8, like every file that we read. Windows would use a code page.
        if isinstance(sys.stdout, io.TextIOWrapper):
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *sorted(_installed().keys() - self.commands.keys())]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in _installed() or catalogue.hint("commands", cmd_name)
        if cmd_name in self.commands or not known:
            return self.commands.get(cmd_name)
        from rlkernel.discovery import registry

        entry = registry.entry_point("commands", cmd_name)
        return cast(click.Command, registry.load_entry_point(entry))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, command.get_short_help_str(70)) for name, command in self.commands.items()]
        rows += [(name, _summary(entry)) for name, entry in sorted(_installed().items())]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _plain_warnings():
                return super().invoke(ctx)
        except InputError as error:
            message, code = f"Error: {error}", 2
        except RunError as error:
            message, code = f"Error: {error}", 1
        except KeyboardInterrupt as error:
            message, code = str(error) if isinstance(error, Interrupted) else "Interrupted.", 130
        click.echo(printable(message, lines=True), err=True)
        raise click.exceptions.Exit(code)


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each of Python's warnings once, as one line, without its file or source."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := " ".join(click.unstyle(str(message)).split())) not in shown:
            shown.add(text)
            with contextlib.suppress(OSError):  # A closed pipe must not end a run.
                print(printable(f"Warning: {text}"), file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _installed() -> dict[str, importlib.metadata.EntryPoint]:
    return {e.name: e for e in importlib.metadata.entry_points(group="rlkernel.commands")}


def _summary(entry: importlib.metadata.EntryPoint) -> str:
    """The first line of a command's docstring, read from its source so that nothing is imported."""
    folders, source = None, ""
    for part in entry.module.split("."):
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
        if spec is None or spec.origin is None:
            return ""
        folders, source = list(spec.submodule_search_locations or ()), spec.origin
    try:
        statements = ast.parse(Path(source).read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return ""
    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and statement.name == entry.attr:
            return (ast.get_docstring(statement) or "").partition("\n")[0]
    return ""
