"""The public API: ``python -m tools.public_api`` lists it.

That is the hooks, the commands, each package's ``__all__``, and of a class's members those that the
manual shows. Config keys and components are in the manual's reference.
"""

import functools
import importlib
import inspect
import re
from pathlib import Path

import click

import rlkernel
from rlkernel import hookspecs
from rlkernel.cli import main
from rlkernel.discovery.hooks import HOOKS

ROOT = Path(__file__).parents[1]
PLUGINS = sorted(path.name for path in ROOT.glob("plugins/*/rlkernel_*"))
MODULES = [
    "rlkernel",
    "rlkernel.cli",
    "rlkernel.hub",
    "rlkernel.testing",
    "rlkernel.torch",
    *PLUGINS,
]
MANUAL = [
    "README.md",
    "docs/**/*.md",
    "examples/**/*.md",
    "examples/**/*.py",
    "kernel/**/*.tmpl",
    "plugins/**/*.tmpl",
]


def installed():
    ours = {module.replace("_", "-") for module in MODULES}
    return [each for each in rlkernel.plugins() if each.package in ours]


@functools.cache
def shown():
    """The words in the code of the manual, the examples and the templates."""
    files = [file for pattern in MANUAL for file in ROOT.glob(pattern)]
    texts = {file: file.read_text("utf-8") for file in files}
    code = (
        " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S)) if file.suffix == ".md" else text
        for file, text in texts.items()
    )
    return {word for text in code for word in re.findall(r"\w+", text)}


def exported():
    for name in MODULES:
        module = importlib.import_module(name)
        yield from ((f"{name}.{each}", getattr(module, each)) for each in module.__all__)


def lines():
    for name, thing in exported():
        yield from _python(name, thing)
    yield from (f"hook {name}{_signature(getattr(hookspecs, name))}" for name in HOOKS)
    yield from _command("rlkernel", main)


def _python(name, thing):
    """A class's line has the fields and properties that are shown, and each method has a line."""
    if not isinstance(thing, type):
        yield name + (_signature(thing) if inspect.isfunction(thing) else "")
        return
    ours = [base for base in thing.__mro__ if base.__module__.startswith("rlkernel")]
    members = {key: None for base in ours for key in inspect.get_annotations(base)}
    members |= {key: value for base in reversed(ours) for key, value in vars(base).items()}
    public = {
        key: getattr(member, "__func__", member)
        for key, member in sorted(members.items())
        if key[0] != "_" and (key in shown() or thing is rlkernel.RunDirectory)
    }
    methods = {key: member for key, member in public.items() if inspect.isfunction(member)}
    fields = ", ".join(key for key in public if key not in methods)
    yield f"{name}: {fields}" if fields else name
    yield from (f"{name}.{key}{_signature(method)}" for key, method in methods.items())


def _signature(function):
    """Names, order, kinds and plain defaults. Annotations may be widened freely."""
    plain = (bool, int, float, str, type(None))
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.default
            if each.default is each.empty or type(each.default) in plain
            else ...,
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "…")


def _command(words, command):
    arguments = [p.name.upper() for p in command.params if isinstance(p, click.Argument)]
    options = [each for each in command.params if isinstance(each, click.Option)]
    yield " ".join(
        ["$", words, *arguments, *(f for o in options for f in o.opts + o.secondary_opts)]
    )
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _command(f"{words} {name}", command.get_command(context, name))


if __name__ == "__main__":
    print("\n".join(lines()))
